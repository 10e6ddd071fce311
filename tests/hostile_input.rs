//! No input makes pyxc panic, overflow its stack or hand LLVM invalid IR.
//!
//! `MUTATIONS` and `MUTATION_SEED` choose a longer or another run of the mutation tests.

mod support;

use std::path::PathBuf;

use fastrand::Rng;
use support::{Project, Run, fixture, run, setting};

/// Under a cap on memory and processor time, which ends it by a signal.
fn capped(project: &Project, arguments: &[&str]) -> Run {
    run(project
        .tool("sh")
        .args(["-c", "ulimit -t 120; ulimit -d 4000000; exec \"$0\" \"$@\"", support::PYXC])
        .args(arguments))
}

fn compile(source: &str) -> Run {
    capped(&Project::new(&[("src/main.pyxc", source)]), &["run", "-q"])
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

#[test]
fn long_things_compile() {
    let in_main = |body: String| format!("def main():\n    var n = 1\n{body}    print(n)\n");
    for (source, output) in [
        (in_main(lines(20_000, |_| "    n += 1".into())), "20001\n"),
        (in_main(format!("    n = n{}\n", " + n".repeat(10_000))), "10001\n"),
        (in_main(format!("    if n == 0{}: n = 7\n", " or n == 1".repeat(10_000))), "7\n"),
        (
            in_main(format!(
                "    if n == 0: pass\n{}",
                lines(5_000, |at| format!("    elif n == {}: n = {at}", 5_000 - at))
            )),
            "4999\n",
        ),
        (
            lines(10_000, |at| format!("const C{at} = C{} + 1", at + 1)) + "const C10000 = 0\ndef main(): print(C0)\n",
            "10000\n",
        ),
        (
            lines(10_000, |at| format!("type T{at} = T{}", at + 1))
                + "type T10000 = int8\ndef main(): print(sizeof(T0))\n",
            "1\n",
        ),
        (
            lines(10_000, |at| format!("struct S{at}:\n    s: S{}", at + 1))
                + "type S10000 = int\ndef f(s: S0): print(1)\ndef main(): f(S0())\n",
            "1\n",
        ),
        (in_main(format!("    n = {}2{}\n", "(".repeat(1_900), ")".repeat(1_900))), "2\n"),
        (in_main(lines(900, |at| format!("{}if n > 0:", " ".repeat(4 + at))) + &" ".repeat(904) + "n = 3\n"), "3\n"),
    ] {
        assert_eq!(compile(&source).success().stdout, output, "{:.80}", source);
    }
}

#[test]
fn a_long_chain_and_cycle_of_imports_builds() {
    const COUNT: usize = 2_000;
    let project = Project::new(&[("src/main.pyxc", &format!("import m0\ndef main(): print(f{}())\n", COUNT - 1))]);
    for at in 0..COUNT {
        project.write(
            &format!("src/m{at}.pyxc"),
            format!("import m{}\nexport def f{at}() -> int: return {at}\n", (at + 1) % COUNT),
        );
    }
    assert_eq!(capped(&project, &["run", "-q"]).success().stdout, "1999\n");
}

#[test]
fn past_a_limit_comes_a_diagnostic() {
    const DEEP: usize = 100_000;
    let nested = "nested more than 2000 levels";
    for (source, complaint) in [
        (format!("{}1{}", "(".repeat(DEEP), ")".repeat(DEEP)), nested),
        ("[".repeat(DEEP), nested),
        (format!("{}1", "- ".repeat(DEEP)), nested),
        (format!("var x: {}int{}", "ptr[".repeat(DEEP), "]".repeat(DEEP)), nested),
        (format!("{}pass", "if True: ".repeat(DEEP)), nested),
        (format!("def f():\n    {}pass", "defer ".repeat(DEEP)), nested),
        (format!("var x = 0\nx{}", " = x".repeat(DEEP)), nested),
        (lines(2_100, |at| format!("{}if True:", " ".repeat(at))), nested),
        (format!("var x: int{}", "[1]".repeat(DEEP)), "names to spell"),
        ("def f[T](x: T): f(addr(x))\nf(1)".into(), "endless"),
        (
            "struct A[T]:\n    a: T\nstruct B[T]:\n    b: T\ndef f[T](x: T):\n    f(A(x))\n    f(B(x))\nf(1)".into(),
            "endless",
        ),
        ("struct S[T]:\n    s: S[ptr[T]]\nvar s: S[int]".into(), "endless"),
        ("struct P[A, B]:\n    a: ptr[A]\ndef f[T](): f[P[T, T]]()\nf[int]()".into(), "endless"),
        ("def f():\n    var big: int[1000000000]".into(), "too large for the stack"),
    ] {
        compile(&source).exits(1).says(complaint);
    }
    let project = Project::new(&[("src/main.pyxc", "")]);
    std::fs::File::create(project.path("src/main.pyxc")).unwrap().set_len(1 << 40).unwrap();
    capped(&project, &["build"]).exits(1).says("at most 256 MiB");
}

#[test]
fn ten_thousand_errors_are_all_reported() {
    let one_line = format!("print({})", "nope, ".repeat(10_000));
    for source in
        [lines(10_000, |at| format!("def f{at}() -> int: return g{at}()")), lines(10_000, |_| "$".into()), one_line]
    {
        let failed = compile(&source).exits(1).says("10000 errors");
        assert!(failed.stderr.lines().all(|line| line.len() < 300));
    }
}

/// Drops, repeats or swaps words and lines, mostly in ways that still parse, and now and then spoils a byte.
fn mutate(text: &str, rng: &mut Rng) -> Vec<u8> {
    const WORDS: [&str; 20] = [
        "None",
        "null",
        "int8",
        "uint64",
        "float32",
        "bool",
        "ptr[None]",
        "int[2]",
        "List[int]",
        "0",
        "-1",
        "1.5",
        "9223372036854775808",
        "True",
        "\"\"",
        "[]",
        "{}",
        "self",
        "print()",
        "addr(self)",
    ];
    let separator = if rng.usize(..4) == 0 { r".*\n" } else { r"\w+|\s+|." };
    let mut pieces: Vec<_> =
        regex_lite::Regex::new(separator).unwrap().find_iter(text).map(|piece| piece.as_str()).collect();
    let is_word = |piece: &str| {
        piece.starts_with(char::is_alphanumeric) && !["def", "var", "if", "return", "for", "import"].contains(&piece)
    };
    for _ in 0..rng.usize(1..3).min(pieces.len() / 2) {
        let mut pick = || {
            (0..8)
                .map(|_| rng.usize(..pieces.len()))
                .reduce(|at, next| if is_word(pieces[at]) { at } else { next })
                .unwrap()
        };
        let (at, other) = (pick(), pick());
        match rng.usize(..10) {
            0 => drop(pieces.remove(at)),
            1 => pieces.insert(at, pieces[other]),
            2..=4 => pieces[at] = WORDS[rng.usize(..WORDS.len())],
            _ => pieces[at] = pieces[other],
        }
    }
    let mut bytes = pieces.concat().into_bytes();
    if !bytes.is_empty() && rng.usize(..12) == 0 {
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
    }
    bytes
}

#[track_caller]
fn assert_survived(ran: &Run, input: &[u8]) {
    let faults = ["panicked", "cannot generate code", "could not be checked"];
    let is_sound = matches!(ran.status, Some(0 | 1)) && !faults.iter().any(|fault| ran.stderr.contains(fault));
    assert!(is_sound, "{:?}\n{}\n{}", ran.status, ran.stderr, String::from_utf8_lossy(input));
}

#[test]
fn mutated_sources_compile_or_get_a_diagnostic() {
    let files = walkdir::WalkDir::new(fixture("conformance")).max_depth(2).sort_by_file_name().into_iter().flatten();
    let files: Vec<PathBuf> =
        files.map(|file| file.into_path()).filter(|path| path.extension().is_some_and(|it| it == "pyxc")).collect();
    let (project, mut rng) = (Project::empty(), Rng::with_seed(setting("MUTATION_SEED", 0)));
    let mut accepted = 0;
    for round in 0..setting("MUTATIONS", 400) {
        let text = String::from_utf8_lossy(&std::fs::read(&files[rng.usize(..files.len())]).unwrap()).into_owned();
        let source = mutate(
            &lines(1, |_| text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n")),
            &mut rng,
        );
        project.write("main.pyxc", &source);
        let ran =
            capped(&project, &["--emit", "obj", ["-O0", "-g", "--backend=llvm"][round as usize % 3], "main.pyxc"]);
        assert_survived(&ran, &source);
        accepted += usize::from(ran.status == Some(0));
    }
    assert!(accepted > 0, "no mutant reached the back end");
}

#[test]
fn mutated_manifests_load_or_get_a_diagnostic() {
    let manifest = "[project]\nname = \"app\"\nversion = \"1.0.0\"\nsources = [\"src\"]\nentry = \"src/main.pyxc\"\n\
        [[bin]]\nname = \"tool\"\nentry = \"src/main.pyxc\"\n[lib]\nkind = [\"static\"]\nentry = \"src/main.pyxc\"\n\
        [profile.dev]\nopt-level = 0\ndebug = false\ncpu = \"generic\"\n[c]\ndefines = [\"A=1\"]\n[link]\nlibraries = [\"m\"]\n";
    let (project, mut rng) =
        (Project::new(&[("src/main.pyxc", "def main(): pass\n")]), Rng::with_seed(setting("MUTATION_SEED", 0)));
    for _ in 0..setting("MUTATIONS", 400) / 2 {
        let text = mutate(manifest, &mut rng);
        project.write("pyxc.toml", &text);
        assert_survived(&capped(&project, &["check", "--offline"]), &text);
    }
}
