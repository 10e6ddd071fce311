//! Libraries that pyxc builds for C callers.

mod support;

use support::{Project, run};

const CALLER_OUTPUT: &str = "shape-kit 7.0 1\n101 15 12 -64\n9 1\n";
const STRICT: [&str; 5] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Ibuild/dev"];

fn built() -> Project {
    let project = Project::copy_of("c/library");
    project.build(&[]).success();
    project
}

/// What `caller.c` prints when it is built with these further arguments.
fn call(project: &Project, compiler: &str, arguments: &[&str]) -> String {
    run(project.tool(compiler).args(STRICT).args(["caller.c", "-o", "caller"]).args(arguments)).success();
    run(project.tool(project.path("caller")).env("LD_LIBRARY_PATH", "build/dev")).success().stdout
}

fn global_symbols(project: &Project, arguments: &[&str]) -> Vec<String> {
    let listing = run(project.tool("nm").args(["--defined-only", "--extern-only"]).args(arguments)).success().stdout;
    listing.lines().filter_map(|line| line.split(' ').nth(2)).map(String::from).collect()
}

#[test]
fn c_and_cpp_call_the_static_and_the_shared_library() {
    let project = built();
    assert_eq!(call(&project, "cc", &["build/dev/libshape-kit.a"]), CALLER_OUTPUT);
    assert_eq!(call(&project, "cc", &["-std=c11", "-Lbuild/dev", "-lshape-kit"]), CALLER_OUTPUT);
    assert_eq!(call(&project, "cc", &["-fno-pie", "-no-pie", "-Lbuild/dev", "-lshape-kit"]), CALLER_OUTPUT);
    assert_eq!(call(&project, "c++", &["-Lbuild/dev", "-lshape-kit"]), CALLER_OUTPUT);
}

#[test]
fn a_library_exports_no_str_parameter_and_no_handle_result() {
    let project = Project::new(&[
        ("pyxc.toml", "[project]\nname = \"words\"\nversion = \"1.0.0\"\n[lib]\nkind = [\"static\"]\n"),
        ("src/more.pyxc", "struct Row:\n    cells: List[int]\nexport def row() -> Row: return Row([1])\n"),
        ("src/lib.pyxc", "export from more import row\nexport def loud(text: str) -> str: return text.upper()\n"),
    ]);
    let refusal = project.build(&[]).exits(1).says("src/lib.pyxc:2").says("take a `ptr[int8]`").says("`strdup`");
    refusal.says("src/more.pyxc:3").says("cannot let go of the `Row`");
    let sound = "import more\nexport def size(text: ptr[int8]) -> int: return len(str(text)) + len(row().cells)\n";
    project.write("src/lib.pyxc", sound);
    project.build(&[]).success();
}

#[test]
fn a_program_cannot_take_a_stale_copy_of_a_global() {
    let project = built();
    project.build(&["--release"]).success();
    project.write("copier.c", "extern long calls;\nint main(void) { return calls; }\n");
    for folder in ["-Lbuild/dev", "-Lbuild/release"] {
        run(project.tool("cc").args(["-fno-pie", "-no-pie", "copier.c", folder, "-lshape-kit"])).exits(1).says("calls");
    }
}

#[test]
fn ctypes_calls_the_optimised_shared_library() {
    let project = Project::copy_of("c/library");
    project.build(&["--release"]).success();
    let output = run(project.tool("python3").args(["caller.py", "build/release/libshape-kit.so"])).success().stdout;
    assert_eq!(output, "shape-kit 8.0 3\n101\n");
}

#[test]
fn only_the_entry_modules_exports_are_exposed() {
    let project = built();
    let exports = ["apply", "area", "calls", "delete", "make_shape", "name", "padded", "seconds"];
    assert_eq!(global_symbols(&project, &["--dynamic", "build/dev/libshape-kit.so"]), exports);
    assert_eq!(global_symbols(&project, &["build/dev/libshape-kit.a"]), exports);
}

#[test]
fn the_header_follows_edits_and_is_restored() {
    let project = built();
    let header = project.read("build/dev/shape-kit.h");
    assert!(header.contains("double area(Size size);"), "{header}");
    project.write("build/dev/shape-kit.h", "");
    project.build(&[]).success();
    assert_eq!(project.read("build/dev/shape-kit.h"), header);

    project.replace("src/api.pyxc", "LIMIT = -64", "LIMIT = 8");
    project.build(&[]).success();
    assert_eq!(call(&project, "cc", &["build/dev/libshape-kit.a"]), CALLER_OUTPUT.replace("-64", "8"));
}

#[test]
fn the_header_is_valid_whatever_the_names_and_types() {
    let project = Project::copy_of("c/library");
    let api = r#"
struct Hidden:
    secret: int
struct Pair[A, B]:
    first: A
    second: B
export class Nothing:
    def ignored(): pass
export union register:
    static: int
    static_: float
export struct Grid:
    Grid: ptr[Grid]
    rows: ptr[Cell[2]]
    none: Nothing
    handlers: ptr[def(ptr[Hidden]) -> ptr[def() -> bool]][2]
export struct Cell:
    pair: Pair[int8, float32]
export type Row = Cell[2]
export const width = 1.5
export const TEXT = "a \"quote\" ??/ */ \n é"
export const LEAST: int = -9223372036854775808
export const MOST: uint64 = 18446744073709551615
export var table: int32[2][3]
export def Cell_at(grid: Grid, width: int, Cell: register) -> Cell: return grid.rows[0][width]
export def first_of(numbers: int32[3]) -> int32: return numbers[0]
export def pair_of(n: int32) -> int32[2]: return [n, n + 1]
export def grid_size() -> int: return sizeof(Grid)
"#;
    project.write("src/api.pyxc", api);
    project.build(&[]).success();
    let shows = r#"printf("%d %.1f %s %d %d\n", grid_size() == sizeof(Grid), width, TEXT, LEAST < 0 && MOST > 0, pair_of(1).items[1]);"#;
    project.write("caller.c", format!("#include <stdio.h>\n#include \"shape-kit.h\"\nint main(void) {{ {shows} }}\n"));
    for compiler in ["cc", "c++"] {
        assert_eq!(call(&project, compiler, &["build/dev/libshape-kit.a"]), "1 1.5 a \"quote\" ??/ */ \n é 1 2\n");
    }
}

#[test]
fn a_pyxc_program_imports_the_generated_header() {
    let project = built();
    project.write(
        "user.pyxc",
        "import \"build/dev/shape-kit.h\"\n\nprint(int(area(make_shape(3, 3).size)), Kind_Oblong, calls)\n",
    );
    assert_eq!(project.pyxc(&["-Lbuild/dev", "-lshape-kit", "user.pyxc"]).success().stdout, "9 5 101\n");
}

#[test]
fn a_global_that_the_entry_passes_on_is_the_same_variable_in_c() {
    let state = "export var count: int = 1\nexport var hidden: int = 2\nexport def bump(): count += 1\n";
    let project = Project::new(&[
        (
            "pyxc.toml",
            "[project]\nname = \"tally\"\n[lib]\nkind = [\"static\", \"shared\"]\nentry = \"src/api.pyxc\"\n",
        ),
        ("src/api.pyxc", "export from middle import *\n"),
        ("src/middle.pyxc", "export from state import count as total, bump\n"),
        ("src/state.pyxc", state),
        (
            "caller.c",
            "#include \"tally.h\"\n#include <stdio.h>\nint main(void) { total += 10; bump(); printf(\"%ld\", total); }\n",
        ),
    ]);
    for (edit, options) in [("", &[][..]), ("var first: int = 7\n", &[]), ("", &["-O2"])] {
        project.write("src/state.pyxc", format!("{edit}{state}"));
        project.build(options).success();
        assert_eq!(global_symbols(&project, &["--dynamic", "build/dev/libtally.so"]), ["bump", "total"]);
        assert_eq!(call(&project, "cc", &["build/dev/libtally.a"]), "12");
        assert_eq!(call(&project, "cc", &["-fPIC", "-Lbuild/dev", "-ltally"]), "12");
    }
}
