//! A header means to a module what it means to the project's C sources, or else it is refused.

use crate::clang::clang;
use crate::support::{MANIFEST, Project, Run, run};

/// Runs a project whose `manifest` follows `[c] sources`.
fn try_project(files: &[(&str, &str)], manifest: &str, variables: &[(&str, &str)]) -> Run {
    let project = Project::new(files);
    project.write("src/empty.c", "typedef int nothing;\n");
    project.write("pyxc.toml", format!("{MANIFEST}[c]\nsources = [\"src/*.c\"]\n{manifest}"));
    run(project.command(&["run", "-q"]).envs(variables.to_vec()))
}

/// A struct has a field under each condition, and each is expected to hold.
#[track_caller]
fn both_see(conditions: &[&str], manifest: &str, variables: &[(&str, &str)]) {
    let field = |(number, condition)| format!("#if {condition}\nchar f{number}[{}];\n#endif\n", 1 << number);
    let fields: String = conditions.iter().enumerate().map(field).collect();
    let files = [
        ("src/f.h", &*format!("struct S {{\n{fields}char last; }};\nlong size(void);\n")),
        ("src/f.c", "#include \"f.h\"\nlong size(void) { return sizeof(struct S); }\n"),
        ("src/main.pyxc", "import \"f.h\"\ndef main(): print(size(), sizeof(S))\n"),
    ];
    assert_eq!(try_project(&files, manifest, variables).success().stdout, format!("{0} {0}\n", 1 << conditions.len()));
}

#[test]
fn the_profile_applies() {
    both_see(&["!defined __SSE4_2__", "!defined __OPTIMIZE__", "defined __PIC__ && !defined __PIE__"], "", &[]);
    both_see(&["__SSE4_2__", "__OPTIMIZE__"], "[profile.dev]\ncpu = \"x86-64-v2\"\nopt-level = 1\n", &[]);
}

#[test]
fn the_compiler_is_the_one_in_use() {
    both_see(&["__GNUC__ >= 5", "!defined __clang__", "__has_attribute(access)"], "", &[("CC", "gcc")]);
    both_see(&["__clang__", "__has_builtin(__builtin_assume)"], "", &[("CC", &clang())]);
}

#[test]
fn every_flag_applies() {
    let flags = r#"flags = ["-std=c99", "-fopenmp", "-Wp,-DA,-DB=2", "-Xpreprocessor", "-DC", "-ffast-math", "-MMD"]"#;
    let conditions = ["__STDC_VERSION__ == 199901L", "__STRICT_ANSI__", "_OPENMP", "A + B + C == 4", "__FAST_MATH__"];
    both_see(&conditions, flags, &[]);
    let variables = [("CFLAGS", "-Os -mbmi2 -g3 -Werror -pedantic-errors"), ("CPPFLAGS", "-Wp,-DD")];
    both_see(&["__OPTIMIZE_SIZE__", "__BMI2__", "D"], "", &variables);
}

#[test]
fn inline_functions_and_macros_see_the_same_flags() {
    let header = "#ifdef __OPTIMIZE__\n#define LEVEL 1\n#else\n#define LEVEL 0\n#endif\n\
        #pragma push_macro(\"LEVEL\")\n#undef LEVEL\n#pragma pop_macro(\"LEVEL\")\n\
        static inline long level(void) { return LEVEL; }\n";
    let main = "import \"f.h\"\ndef main(): print(LEVEL, level())\n";
    let project = Project::new(&[("src/f.h", header), ("src/main.pyxc", main)]);
    for (options, expected) in
        [(&["run"][..], "0 0\n"), (&["run", "--release"], "1 1\n"), (&["-O2", "src/main.pyxc"], "1 1\n")]
    {
        assert_eq!(project.pyxc(options).success().stdout, expected);
    }
}

#[test]
fn flags_that_change_layouts_apply() {
    let header = "enum E { A };\nstruct S { char a; enum E e; int b : 3; short c : 3; __WCHAR_TYPE__ w; long d; };\n\
        static inline long size(void) { return sizeof(struct S); }\n";
    let files = [("src/f.h", header), ("src/main.pyxc", "import \"f.h\"\ndef main(): print(size(), sizeof(S))\n")];
    for (flags, size) in [("-fshort-enums", 16), ("-fpack-struct=2", 20), ("-mms-bitfields", 32)] {
        assert_eq!(
            try_project(&files, "", &[("CFLAGS", flags)]).success().stdout,
            format!("{size} {size}\n"),
            "{flags}"
        );
    }
}

#[test]
fn what_libclang_sees_otherwise_is_refused_by_name() {
    let header = "struct __attribute__((scalar_storage_order(\"big-endian\"))) Wire { int n; };\n\
        struct __attribute__((aligned(32))) Model { int n; };\n\
        typedef struct { char c; int n __attribute__((copy((struct Model *)0))); } Copied;\n\
        enum { COPIED_SIZE = sizeof(Copied), FINE = 7 };\n#define TWICE (2 * sizeof(Copied))\nextern char room[COPIED_SIZE];\n\
        typedef _Decimal64 Money;\nMoney price(void);\n\
        struct Bits { int n : 3; };\nstruct Bits make(void);\n";
    let attempt = |body: &str, flags: &str| {
        let files = [("src/f.h", header), ("src/main.pyxc", &format!("import \"f.h\"\ndef main():\n    {body}\n"))];
        try_project(&files, "", &[("CC", "gcc"), ("CFLAGS", flags)])
    };
    attempt("print(sizeof(Wire))", "").exits(1).says("main.pyxc:3:").says("`Wire`").says("store `n` differently");
    attempt("print(sizeof(Copied))", "").exits(1).says("`Copied`").says("64 to the C compiler and 8 to libclang");
    attempt("print(COPIED_SIZE)", "").exits(1).says("`COPIED_SIZE` is 64");
    attempt("print(TWICE)", "").exits(1).says("`TWICE`").says("64 to the C compiler");
    attempt("print(len(room))", "").exits(1).says("`sizeof(room)` is 64");
    attempt("price()", "").exits(1).says("`Money`");
    attempt("print(sizeof(Bits))", "-funsigned-bitfields").exits(1).says("`Bits`");
    attempt("make()", "-fpcc-struct-return").exits(1).says("calling convention");
    let harmless = attempt("var wire: ptr[Wire]\n    print(wire == null, FINE, sizeof(Bits))", "");
    assert_eq!(harmless.success().stdout, "True 7 4\n");
}

#[test]
fn the_compilers_own_and_fortified_headers_can_be_read() {
    let names = ["complex", "float", "immintrin", "math", "stdatomic", "stdio", "stdlib", "string", "tgmath", "unistd"];
    let header: String = names.map(|name| format!("#include <{name}.h>\n")).concat();
    let main = "import \"f.h\" as c\ndef main():\n    var text: int8[8]\n    c.snprintf(text, 8, \"%d\", c.DBL_DIG)\n    \
        print(text, c.strlen(text), c.sqrt(c.M_PI) > 1.7, c.FLT_MAX > 1e38, c.atoi(\"3\"), sizeof(c.atomic_flag))\n";
    for compiler in ["gcc", &clang()] {
        let variables = [("CC", compiler), ("CFLAGS", "-O2 -D_GNU_SOURCE -D_FORTIFY_SOURCE=2")];
        let run = try_project(&[("src/f.h", &header), ("src/main.pyxc", main)], "", &variables);
        assert_eq!(run.success().stdout, "15 2 True True 3 1\n");
    }
}

#[test]
fn a_weak_name_is_what_a_source_or_a_module_defines() {
    let files = [
        (
            "src/f.h",
            "#define W __attribute__((weak))\nW long in_c(void);\nW long in_pyxc(void);\nW extern int level;\n",
        ),
        ("src/f.c", "#include \"f.h\"\nlong in_c(void) { return in_pyxc() - 1; }\nint level = 3;\n"),
        (
            "src/uses.pyxc",
            "import \"f.h\"\nexport def show(): print(in_c(), level, in_pyxc != null and in_pyxc() == 2)\n",
        ),
        ("src/main.pyxc", "import uses\nexport def in_pyxc() -> int: return 2\ndef main(): show()\n"),
    ];
    assert_eq!(try_project(&files, "", &[]).success().stdout, "1 3 True\n");
}

#[test]
fn a_librarys_header_keeps_the_alignment_of_a_typedef() {
    let api = "import \"f.h\"\nexport struct Body:\n    mass: int8\n    loose: loose_int\n    position: vec4\n    flag: flag\n\
        export def size(_body: ptr[Body]) -> int: return sizeof(Body)\n";
    let project = Project::new(&[
        ("pyxc.toml", &format!("{MANIFEST}[lib]\nkind = [\"static\"]\nentry = \"src/api.pyxc\"\n")),
        (
            "src/f.h",
            "typedef float vec4[4] __attribute__((aligned(16)));\ntypedef int loose_int __attribute__((aligned(1)));\n\
            typedef volatile int flag;\n",
        ),
        ("src/api.pyxc", api),
        (
            "caller.c",
            "#include \"app.h\"\nint main(void) { return size(0) + sizeof(Body) + __builtin_offsetof(Body, loose); }\n",
        ),
    ]);
    project.pyxc(&["build"]).success();
    run(project.tool("cc").args(["-Werror", "caller.c", "-Ibuild/dev", "build/dev/libapp.a"])).success();
    run(&mut project.tool(project.path("a.out"))).exits(48 + 48 + 1);
}
