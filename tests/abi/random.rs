//! Random records of a header, passed both ways between pyxc and each C compiler.
//!
//! `ABI_COUNT` sets how many programs are tried, and `ABI_SEED` the first.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::{Project, run, setting};

const RECORDS_PER_PROGRAM: usize = 60;
const INTEGERS: [(&str, u32); 5] = [("char", 8), ("unsigned char", 8), ("short", 16), ("int", 32), ("long", 64)];

/// Records on which compilers differ, or which are easily got wrong, each with its scalars. `@` is its name.
const KNOWN: [(&str, &[&str]); 10] = [
    ("typedef struct { char c; struct __attribute__((packed)) { int x; } inner; } @;", &[".c", ".inner.x"]),
    (
        "typedef struct __attribute__((packed)) { int c; struct { int a; } __attribute__((aligned(8))) inner; } @;",
        &[".c", ".inner.a"],
    ),
    ("typedef struct { float f; int :32; } @;", &[".f"]),
    ("typedef struct { long :64; long b; } @;", &[".b"]),
    ("typedef struct { long a, b, c; } @ __attribute__((aligned(32)));", &[".a", ".c"]),
    ("typedef struct { float f; int rest[]; } @;", &[".f"]),
    ("typedef struct { float f; int none[0]; } @;", &[".f"]),
    ("typedef struct { long n; union { char :0; } none; float f; } @;", &[".n", ".f"]),
    ("typedef struct { long :64; } @;", &[]),
    ("typedef struct { long :64; long :64; long :64; } @;", &[]),
];

/// A type or a field, and what can be stored in it.
#[derive(Clone, Default)]
struct Shape {
    text: String,
    /// The path to each scalar, which both languages spell alike, with how many values it surely holds.
    scalars: Vec<(String, usize)>,
}

struct Generator {
    random: Rng,
    names: usize,
    /// Cranelift leaves a module to LLVM if an argument on the stack is aligned above 8.
    suits_cranelift: bool,
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn alignment(&mut self) -> u32 {
        1 << self.random.u32(..if self.suits_cranelift { 4 } else { 6 })
    }

    fn attributes(&mut self, rarity: u32) -> String {
        let packed = if self.one_in(rarity) { " __attribute__((packed))" } else { "" };
        let align = self.one_in(2 * rarity).then(|| format!(" __attribute__((aligned({})))", self.alignment()));
        packed.to_owned() + &align.unwrap_or_default()
    }

    fn record(&mut self, depth: u32) -> Shape {
        let is_union = self.one_in(5);
        let count = if self.one_in(12) { 0 } else { self.random.usize(1..=3) };
        let fields: Vec<_> = (0..count).map(|_| self.field(depth)).collect();
        let mut text: String = fields.iter().map(|field| format!("{}; ", field.text)).collect();
        let held = if is_union { self.random.choice(&fields).into_iter().collect() } else { Vec::from_iter(&fields) };
        let scalars: Vec<_> = held.into_iter().flat_map(|field| field.scalars.clone()).collect();
        if depth == 0 && !is_union && !scalars.is_empty() && self.one_in(8) {
            write!(text, "{} rest[]; ", self.scalar()).unwrap();
        }
        Shape {
            text: format!("{}{} {{ {text}}}", if is_union { "union" } else { "struct" }, self.attributes(4)),
            scalars,
        }
    }

    fn scalar(&mut self) -> &'static str {
        self.random.choice(["char", "char", "short", "int", "long", "float", "float", "float", "double"]).unwrap()
    }

    fn field(&mut self, depth: u32) -> Shape {
        self.names += 1;
        let name = format!("f{}", self.names);
        if self.one_in(4) {
            let (ty, bits) = self.random.choice(INTEGERS).unwrap();
            let width = if self.one_in(3) { bits >> self.random.u32(..2) } else { self.random.u32(2..=bits) };
            return match self.random.u32(..5) {
                0 => Shape { text: format!("{ty} :0"), scalars: Vec::new() },
                1 | 2 => Shape { text: format!("{ty} :{width}"), scalars: Vec::new() },
                _ => Shape {
                    text: format!("{ty} {name}:{width}"),
                    scalars: vec![(format!(".{name}"), (1 << (width.min(8) - 1)) - 1)],
                },
            };
        }
        let element = match depth < 2 && self.one_in(3) {
            true if self.one_in(6) => return self.record(depth + 1),
            true => self.record(depth + 1),
            false => Shape { text: self.scalar().into(), scalars: vec![(String::new(), 127)] },
        };
        let (suffix, indices) = match self.one_in(4).then(|| self.random.usize(..4)) {
            Some(length) => (format!("[{length}]"), (0..length).map(|index| format!("[{index}]")).collect()),
            None => (String::new(), vec![String::new()]),
        };
        let within = |index: &String| {
            Vec::from_iter(element.scalars.iter().map(|(path, most)| (format!(".{name}{index}{path}"), *most)))
        };
        Shape {
            text: format!("{} {name}{suffix}{}", element.text, self.attributes(12)),
            scalars: indices.iter().flat_map(within).collect(),
        }
    }

    fn typedef(&mut self) -> Shape {
        let record = self.record(0);
        let align = self.one_in(10).then(|| format!(" __attribute__((aligned({})))", self.alignment()));
        Shape { text: format!("typedef {} @{};", record.text, align.unwrap_or_default()), ..record }
    }
}

#[derive(Default)]
struct Program {
    header: String,
    c: String,
    pyxc: String,
    calls: String,
}

impl Program {
    /// Each side passes two of the record after some integers and floats, and gets the second back.
    fn add(&mut self, name: &str, shape: &Shape, (integers, floats): (usize, usize)) {
        let mut parameters: Vec<_> = (0..integers).map(|index| (format!("i{index}"), "Long")).collect();
        parameters.extend((0..floats).map(|index| (format!("d{index}"), "Double")));
        let rest = [("first", name), ("middle", "Long"), ("second", name), ("real", "Double"), ("last", "Long")];
        parameters.extend(rest.map(|(parameter, ty)| (parameter.to_owned(), ty)));
        let (mut values, whole) = (Vec::new(), [(String::new(), 127)]);
        for (parameter, ty) in &parameters {
            for (path, most) in if *ty == name { &shape.scalars[..] } else { &whole } {
                values.push((format!("{parameter}{path}"), 1 + values.len() % most));
            }
        }
        let holds = |prefix: &str| {
            let wanted = values.iter().filter(|(place, _)| place.starts_with(prefix));
            wanted.fold("1 == 1".to_owned(), |all, (place, value)| format!("{all} && {place} == {value}"))
        };
        let each = |form: &dyn Fn(&str, &str) -> String| {
            parameters.iter().map(|(name, ty)| form(name, ty)).collect::<Vec<_>>().join(", ")
        };
        let declaration = shape.text.replace('@', name);
        let check =
            |condition: String, what: &str| format!("check({condition}, \"{what} {integers} {floats} {declaration}\")");
        let caller = |callee: &str, separator: &str| {
            let fill = values.iter().map(|(place, value)| format!("{place} = {value}"));
            let call = format!("first = {callee}({})", each(&|name, _| name.into()));
            let result = check(holds("second").replace("second", "first"), &format!("result of {callee}"));
            fill.chain([call, result]).collect::<Vec<_>>().join(separator)
        };

        let list = each(&|name, ty| format!("{ty} {name}"));
        let (callee, relay) =
            (format!("{name} c_{name}({list})"), format!("void relay_{name}({name} (*back)({list}))"));
        writeln!(self.header, "{declaration}\n{callee};\n{relay};").unwrap();
        writeln!(self.c, "{callee} {{ {}; return second; }}", check(holds(""), "arguments to C")).unwrap();
        writeln!(self.c, "{relay} {{ {}; {}; }}", list.replace(',', ";"), caller("back", "; ")).unwrap();
        let (list, arguments) = (each(&|name, ty| format!("{name}: {ty}")), check(holds(""), "arguments to pyxc"));
        writeln!(self.pyxc, "def back_{name}({list}) -> {name}:\n    {arguments}\n    return second").unwrap();
        writeln!(self.pyxc, "def try_{name}():\n    var {list}\n    {}", caller(&format!("c_{name}"), "\n    "))
            .unwrap();
        writeln!(self.calls, "    try_{name}()\n    relay_{name}(back_{name})").unwrap();
    }
}

fn passes_records_as(compiler: &str) {
    for seed in (setting("ABI_SEED", 1)..).take(setting("ABI_COUNT", 2) as usize) {
        let suits_cranelift = seed % 2 == 1;
        let mut generator = Generator { random: Rng::with_seed(seed), names: 0, suits_cranelift };
        let known = KNOWN.map(|(text, paths)| Shape {
            text: text.into(),
            scalars: paths.iter().map(|&path| (path.into(), 127)).collect(),
        });
        let known = known.into_iter().filter(|shape| !(suits_cranelift && shape.text.contains("aligned(32)")));
        let mut cases: Vec<_> = known.flat_map(|shape| [(shape.clone(), (0, 0)), (shape, (7, 0))]).collect();
        cases.resize_with(RECORDS_PER_PROGRAM, || {
            (generator.typedef(), generator.random.choice([(0, 0), (0, 0), (4, 6), (5, 7), (7, 9)]).unwrap())
        });
        let mut program = Program::default();
        for (number, (shape, crowd)) in cases.iter().enumerate() {
            program.add(&format!("T{number}"), shape, *crowd);
        }
        let (project, Program { header, c, pyxc, calls }) = (Project::empty(), program);
        let start = "typedef long Long;\ntypedef double Double;\nextern long checks;\nvoid check(_Bool, const char *);";
        let check =
            "long checks;\nvoid check(_Bool holds, const char *what) { checks++; if (!holds) puts(what), fflush(0); }";
        project.write("records.h", format!("{start}\n{header}"));
        project.write("other.c", format!("#include <stdio.h>\n#include \"records.h\"\n{check}\n{c}"));
        project.write("main.pyxc", format!("import \"records.h\"\n{pyxc}def main():\n{calls}    print(checks)\n"));
        let level = if suits_cranelift { "-O0" } else { "-O2" };
        let mut build = project.command(&["--emit", "exe", level, "main.pyxc", "other.c", "-o", "program"]);
        run(build.env("CC", compiler).env("CFLAGS", "-w")).success();
        let output = run(&mut project.tool(project.path("program"))).stdout;
        assert!(output == format!("{}\n", 4 * cases.len()), "seed {seed}, {compiler}:\n{output}");
    }
}

#[test]
fn records_travel_as_gcc_passes_them() {
    passes_records_as("gcc");
}

#[test]
fn records_travel_as_clang_passes_them() {
    passes_records_as(&crate::clang::clang());
}
