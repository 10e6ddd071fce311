//! Random programs must print what their C twins print under gcc, however pyxc compiles them. Those of `handles`
//! have twins in Python.
//!
//! `DIFFERENTIAL_COUNT` and `DIFFERENTIAL_SEED` choose the programs. Each is one module, and a batch of them shares
//! one executable, so that the time goes into generating code and not into starting tools.

mod expression;
mod handles;
mod program;
mod statement;
#[path = "../support/mod.rs"]
mod support;
mod twin;

use std::ops::Range;

use support::{Project, run};

const BATCH_SIZE: u64 = 25;

const LLVM_IN_DEVELOPMENT: &str = "[project]\nname = \"app\"\n[profile.dev]\nbackend = \"llvm\"\n";

/// A name, the manifest, and arguments that make pyxc run the batch.
const MODES: [(&str, &str, &[&str]); 7] = [
    ("Cranelift", support::MANIFEST, &["run"]),
    ("LLVM -O0", LLVM_IN_DEVELOPMENT, &["run"]),
    ("-O1", support::MANIFEST, &["run", "-O1"]),
    ("--release", support::MANIFEST, &["run", "--release"]),
    ("-O3", support::MANIFEST, &["run", "-O3"]),
    ("the JIT", support::MANIFEST, &["src/main.pyxc"]),
    ("the JIT at -O2", support::MANIFEST, &["-O2", "src/main.pyxc"]),
];

#[test]
fn random_programs_agree_with_gcc() {
    batches(BATCH_SIZE).for_each(check_batch);
}

/// The seeds to try, which by default are one batch.
fn batches(size: u64) -> impl Iterator<Item = Range<u64>> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let first = setting("DIFFERENTIAL_SEED", 0);
    let end = first + setting("DIFFERENTIAL_COUNT", size);
    (first..end).step_by(size as usize).map(move |start| start..end.min(start + size))
}

fn check_batch(seeds: Range<u64>) {
    let project = write_batch(seeds.clone());
    run(project.tool("gcc").args(["-w", "-ffp-contract=off", "main.c", "-lm", "-o", "twin"])).success();
    let expected = run(&mut project.tool(project.path("twin"))).success().stdout;
    assert_eq!(outputs(&expected).count(), seeds.clone().count());
    for (mode, manifest, arguments) in MODES {
        project.write("pyxc.toml", manifest);
        let found = project.pyxc(arguments);
        for ((seed, expected), found) in seeds.clone().zip(outputs(&expected)).zip(outputs(&found.stdout)) {
            let program = || project.read(&format!("src/program{seed}.pyxc"));
            assert!(found == expected, "seed {seed}, {mode}:\n{}\ngcc:\n{expected}\npyxc:\n{found}", program());
        }
        assert!(found.status == Some(0) && found.stdout == expected, "seeds {seeds:?}, {mode}: {}", found.stderr);
    }
}

fn outputs(batch: &str) -> impl Iterator<Item = &str> {
    batch.split_terminator("end\n")
}

fn write_batch(seeds: Range<u64>) -> Project {
    let project = Project::copy_of("differential");
    let (mut imports, mut main) = (String::from("import prelude\n"), String::from("def main():\n"));
    let (mut c, mut c_main) = (String::from("#include \"prelude.h\"\n"), String::from("int main(void) {\n"));
    for seed in seeds {
        let program = program::generate(seed);
        project.write(&format!("src/program{seed}.pyxc"), format!("import prelude\n{program}"));
        imports += &format!("import program{seed}\n");
        main += &format!("    begin({seed})\n    run{seed}()\n    end()\n");
        c += &format!("{program:#}");
        c_main += &format!("begin({seed}); run{seed}(); end();\n");
    }
    project.write("src/main.pyxc", imports + &main);
    project.write("main.c", c + &c_main + "}\n");
    project
}
