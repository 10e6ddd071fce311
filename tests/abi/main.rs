//! pyxc and C call each other as the System V convention says.

#[path = "../support/clang.rs"]
mod clang;
mod random;
#[path = "../support/mod.rs"]
mod support;

use std::fmt::Write;

use support::{Project, run};

/// Records of every register class, each as its keyword and the types of its fields. `R3` is the fourth of them.
/// The first member of a union is its largest.
const RECORDS: [&str; 30] = [
    "struct int8",
    "struct int8[3]",
    "struct float32",
    "struct float32 float32",
    "struct int32 float32",
    "struct float64",
    "struct int16 uint8 int16",
    "struct int64 int64",
    "struct int32 int32 int32",
    "struct int64 int8",
    "struct uint8[11]",
    "struct float64 float64",
    "struct float32[3]",
    "struct float32 float64",
    "struct float32[4]",
    "struct int64 float64",
    "struct int8 float32 float32",
    "struct float64 int64",
    "struct float32 float32 uint16",
    "struct R2 R4",
    "struct R3[2]",
    "struct R1[5]",
    "union float64 int64",
    "union float32[2] float64",
    "union float64[2] int32",
    "struct float32 R22",
    "struct uint8[17]",
    "struct float64[3]",
    "struct int8 R7",
    "union int32[25] float64",
];

/// How many integer and float arguments come first: registers to spare, two left, one left, and none.
const CROWDS: [(usize, usize); 6] = [(0, 0), (4, 6), (5, 0), (0, 7), (5, 8), (7, 9)];

/// Links `main.pyxc` with `other.c` in every way, and checks what each program prints.
fn assert_prints(project: &Project, expected: &str) {
    let check = || assert_eq!(run(&mut project.tool(project.path("program"))).success().stdout, expected);
    run(project.tool("gcc").args(["-O1", "-c", "other.c"])).success();
    // Cranelift, then LLVM without and with optimisation.
    for option in ["-O0", "--backend=llvm", "-O2"] {
        project.pyxc(&["--emit", "exe", option, "main.pyxc", "other.o", "-o", "program"]).success();
        check();
    }
    project.pyxc(&["--emit", "obj", "main.pyxc", "-o", "main.o"]).success();
    run(project.tool("gcc").args(["main.o", "other.o", "-Wl,--fatal-warnings", "-o", "program"])).success();
    check();
}

#[test]
fn scalars_variadic_calls_and_callbacks() {
    let project = Project::copy_of("abi");
    let source = project.read("main.pyxc");
    let expected: String = source.split_inclusive('\n').filter_map(|line| line.strip_prefix("#> ")).collect();
    assert_prints(&project, &expected);
}

/// Each side passes two records among scalars, and gets the second back. Each side checks all that it receives.
#[test]
fn records_of_every_class_in_both_directions() {
    let mut pyxc = String::from("extern def check(holds: bool, name: ptr[int8])\nextern def call_from_c()\n");
    let mut c = String::from(
        "#include <stdint.h>\n#include <stdio.h>\ntypedef float float32_t;\ntypedef double float64_t;\n\
         void check(_Bool holds, const char *name) { printf(\"%s %s\\n\", name, holds ? \"ok\" : \"WRONG\"); }\n",
    );
    let (mut pyxc_calls, mut c_calls, mut expected) = (String::new(), String::new(), String::new());
    for record in 0..RECORDS.len() {
        declare(record, &mut pyxc, &mut c);
        for crowd in CROWDS {
            let name = exchange(record, crowd, &mut pyxc, &mut c);
            writeln!(pyxc_calls, "    pyxc_calls_{name}()").unwrap();
            writeln!(c_calls, "c_calls_{name}();").unwrap();
            writeln!(expected, "{name} arguments ok\n{name} result ok").unwrap();
        }
    }
    let project = Project::empty();
    project.write("main.pyxc", format!("{pyxc}def main():\n{pyxc_calls}    call_from_c()\n"));
    project.write("other.c", format!("{c}void call_from_c(void) {{\n{c_calls}}}\n"));
    assert_prints(&project, &expected.repeat(2));
}

/// Each field's element type, and its length if it is an array.
fn fields(record: usize) -> impl Iterator<Item = (&'static str, Option<usize>)> {
    RECORDS[record].split(' ').skip(1).map(|ty| match ty.trim_end_matches(']').split_once('[') {
        Some((element, length)) => (element, length.parse().ok()),
        None => (ty, None),
    })
}

fn declare(record: usize, pyxc: &mut String, c: &mut String) {
    let keyword = RECORDS[record].split(' ').next().unwrap();
    writeln!(pyxc, "{keyword} R{record}:").unwrap();
    writeln!(c, "typedef {keyword} {{").unwrap();
    for (index, (element, length)) in fields(record).enumerate() {
        let length = length.map_or(String::new(), |length| format!("[{length}]"));
        writeln!(pyxc, "    f{index}: {element}{length}").unwrap();
        writeln!(c, "{element}_t f{index}{length};").unwrap();
    }
    writeln!(c, "}} R{record}_t;").unwrap();
}

/// The scalars of a record at `path`, which both languages spell alike.
fn scalars(record: usize, path: &str) -> Vec<String> {
    let count = if RECORDS[record].starts_with("union") { 1 } else { usize::MAX };
    let mut found = Vec::new();
    for (index, (element, length)) in fields(record).enumerate().take(count) {
        let paths = match length {
            Some(length) => (0..length).map(|at| format!("{path}.f{index}[{at}]")).collect(),
            None => vec![format!("{path}.f{index}")],
        };
        match element.strip_prefix('R') {
            Some(inner) => found.extend(paths.iter().flat_map(|path| scalars(inner.parse().unwrap(), path))),
            None => found.extend(paths),
        }
    }
    found
}

/// Writes a callee in each language and a caller of it in the other, and gives the name that they share.
fn exchange(record: usize, (integers, floats): (usize, usize), pyxc: &mut String, c: &mut String) -> String {
    let (name, ty) = (format!("r{record}_{integers}_{floats}"), format!("R{record}"));
    let mut parameters: Vec<_> = (0..integers).map(|index| (format!("i{index}"), "int64")).collect();
    parameters.extend((0..floats).map(|index| (format!("d{index}"), "float64")));
    let rest =
        [("first", ty.as_str()), ("short_one", "int16"), ("narrow", "float32"), ("second", &ty), ("last", "int64")];
    parameters.extend(rest.map(|(name, ty)| (name.to_owned(), ty)));

    // Every scalar that is passed holds its own number.
    let places =
        parameters.iter().flat_map(|(name, its)| if *its == ty { scalars(record, name) } else { vec![name.clone()] });
    let numbered: Vec<_> = places.zip(1..).collect();
    let each = |form: &dyn Fn(&str, &str) -> String, separator: &str| {
        parameters.iter().map(|(name, ty)| form(name, ty)).collect::<Vec<_>>().join(separator)
    };
    let holds = |prefix: &str| {
        let wanted = numbered.iter().filter(|(place, _)| place.starts_with(prefix));
        wanted.map(|(place, number)| format!("{place} == {number}")).collect::<Vec<_>>().join(" && ")
    };
    let body = |callee: &str, separator: &str| {
        let fill = numbered.iter().map(|(place, number)| format!("{place} = {number}"));
        let call = format!("first = {callee}_{name}({})", each(&|name, _| name.to_owned(), ", "));
        let check = format!("check({}, \"{name} result\")", holds("second").replace("second", "first"));
        fill.chain([call, check]).collect::<Vec<_>>().join(separator)
    };
    let check = format!("check({}, \"{name} arguments\")", holds(""));

    let list = each(&|name, ty| format!("{name}: {ty}"), ", ");
    writeln!(pyxc, "extern def c_{name}({list}) -> {ty}").unwrap();
    writeln!(pyxc, "def pyxc_{name}({list}) -> {ty}:\n    {check}\n    return second").unwrap();
    writeln!(pyxc, "def pyxc_calls_{name}():\n    var {list}\n    {}", body("c", "\n    ")).unwrap();
    let list = each(&|name, ty| format!("{ty}_t {name}"), ", ");
    writeln!(c, "{ty}_t pyxc_{name}({list});\n{ty}_t c_{name}({list}) {{ {check}; return second; }}").unwrap();
    writeln!(c, "static void c_calls_{name}(void) {{ {}; {}; }}", list.replace(',', ";"), body("pyxc", "; ")).unwrap();
    name
}
