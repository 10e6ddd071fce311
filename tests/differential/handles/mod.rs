//! Random programs with text, collections, optionals and objects must print what their twins print under CPython,
//! and valgrind must find no bad access and nothing left.
//!
//! Each object prints when it dies. CPython frees temporaries sooner and in another order, so it is held only to which
//! objects have died by each checkpoint. The back ends must agree on the order too.

mod expression;
mod place;
mod program;
mod statement;
mod types;

use std::ops::Range;

use rayon::prelude::*;
use statement::CHECKPOINT;

use crate::support::{Project, run};
use crate::{batches, outputs};

const BATCH_SIZE: u64 = 40;

/// A name, pyxc's options, and whether valgrind runs the program. The JIT has no options.
const MODES: [(&str, &[&str], bool); 4] = [
    ("Cranelift", &["--emit", "exe"], true),
    ("LLVM -O0", &["--emit", "exe", "--backend", "llvm"], false),
    ("LLVM -O2", &["--emit", "exe", "-O2"], true),
    ("the JIT", &[], false),
];

#[test]
fn random_programs_agree_with_python() {
    // One cache, so that the batches share the library's code.
    let shared = Project::empty();
    Vec::from_iter(batches(BATCH_SIZE)).into_par_iter().for_each(|seeds| {
        let mut project = Project::copy_of("twins");
        project.cache = shared.cache.clone();
        check_batch(&project, seeds);
    });
}

fn check_batch(project: &Project, seeds: Range<u64>) {
    write_batch(project, seeds.clone());
    let python = run(project.tool("python3").arg("main.py")).success().stdout;
    assert_eq!(outputs(&python).count(), seeds.clone().count());
    let mut first = None;
    for (mode, options, is_watched) in MODES {
        let mut found = run(project.command(options).arg("main.pyxc"));
        if !options.is_empty() {
            found.success();
            found = run(&mut if is_watched { project.valgrind("./main") } else { project.tool("./main") });
        }
        let first = first.get_or_insert_with(|| found.stdout.clone());
        let all = outputs(&python).zip(outputs(first)).zip(outputs(&found.stdout));
        for (seed, ((python, first), ours)) in seeds.clone().zip(all) {
            let expected = if settled(ours) == settled(python) { first } else { python };
            let (program, stderr) = (|| program::generate(seed), &found.stderr);
            assert!(
                ours == expected,
                "seed {seed}, {mode}:\n{}\nexpected:\n{expected}\nfound:\n{ours}{stderr}",
                program()
            );
        }
        let is_whole = found.status == Some(0) && outputs(&found.stdout).count() == seeds.clone().count();
        assert!(is_whole, "seeds {seeds:?}, {mode}: {}", found.stderr);
    }
}

/// The lines, with each death moved to the next checkpoint and sorted there.
fn settled(output: &str) -> Vec<&str> {
    let (mut lines, mut deaths) = (Vec::new(), Vec::new());
    for line in output.lines().chain([CHECKPOINT]) {
        if line == CHECKPOINT {
            deaths.sort_unstable();
            lines.append(&mut deaths);
        }
        (if line.starts_with("~ ") { &mut deaths } else { &mut lines }).push(line);
    }
    lines
}

fn write_batch(project: &Project, seeds: Range<u64>) {
    let (mut pyxc, mut python) =
        (String::from("import prelude\n"), String::from("from prelude import *\nmodule = Block()\n"));
    let mut main = String::from("def main():\n");
    for seed in seeds {
        let program = program::generate(seed);
        pyxc += &format!("{program}");
        python += &format!("{program:#}");
        main += &format!("    begin()\n    run{seed}()\n    print(\"end\")\n");
    }
    project.write("main.pyxc", pyxc + &main);
    project.write("main.py", python + &main + "main()\n");
}
