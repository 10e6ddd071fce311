//! The Test Anything Protocol, as pyxc reads it and writes it.

use crate::support::{Project, run};
use crate::{FAULTY, passing};

#[test]
fn a_tap_program_is_held_to_the_protocol() {
    let programs = [
        ("1..2\\nok 1\\nok 2", "ok"),
        ("TAP version 13\\nok\\nokay then\\n    not ok 1\\nok - b\\n1..2", "ok"),
        ("1..2\\nnot ok 1 # TODO later\\nok 2 # SKIP", "ok"),
        ("1..0 # SKIP nothing to do", "ok"),
        ("1..3\\nok 1\\nok 2", "FAILED (broke its plan: 3 planned, 2 run)"),
        ("1..1\\nok 1\\nok 2", "FAILED (broke its plan: 1 planned, 2 run)"),
        ("ok 1", "FAILED (printed no plan)"),
        ("1..2\\nok 1\\nnot ok 2 - \\\\# TODO", "FAILED (1 of 2 checks failed)"),
        ("1..2\\nok 1\\nok 1", "FAILED (check 2 is numbered 1)"),
        ("1..1\\nok 1\\n1..1", "FAILED (printed more than one plan)"),
        ("ok 1\\n1..2\\nok 2", "FAILED (printed its plan between two checks)"),
        ("1..1\\nBail out! no database", "FAILED (bailed out: no database)"),
    ];
    let project = Project::new(&[
        ("src/main.pyxc", "def main(): pass\n"),
        ("tests/status.pyxc", "def main() -> int:\n    print(\"1..1\\nok 1\")\n    return 2\n"),
        (
            "tests/stderr.pyxc",
            "import stdlib.stdio\ndef main():\n    fputs(\"not ok\\n\", stderr)\n    puts(\"1..0\")\n",
        ),
        ("tests/late_plan.pyxc", "import stdlib.test\ndef main():\n    ok(True, \"only\")\n    done()\n"),
    ]);
    for (number, (output, _)) in programs.iter().enumerate() {
        project.write(&format!("tests/p{number}.pyxc"), format!("def main(): print(\"{output}\")\n"));
    }
    let result = project.pyxc(&["test"]).exits(1).says("status ... FAILED (exit status 2)");
    let result = result.says("stderr ... ok").says("late_plan ... ok");
    (0..).zip(programs).fold(result, |result, (number, (_, verdict))| result.says(&format!("p{number} ... {verdict}")));
}

#[test]
fn prove_accepts_the_tap_output() {
    let project = passing();
    let prove = |status| {
        project.write("results.tap", project.pyxc(&["test", "--tap"]).exits(status).stdout);
        run(project.tool("prove").args(["--norc", "--exec", "cat", "results.tap"]))
    };
    prove(0).success().says("Tests=5").says("Result: PASS");
    project.write("src/faulty.pyxc", FAULTY);
    prove(1).exits(1).says("Tests: 10 Failed: 4").never_says("Parse errors");
    project.write("src/faulty.pyxc", "def test_broken(): nonsense\n");
    prove(1).says("Bailout called");
}

#[test]
fn version_14_is_understood() {
    let long_line = format!("1..1\n#{}not ok 2\nok 1", "x".repeat((256 << 10) - 1));
    let streams = [
        ("1..3\nnot ok 1 # SKIP no network\nnot ok 2 - a # skipped: b\nnot ok 3 # todo", "ok"),
        ("1..1\nnot ok 1 - a \\\\# TODO", "ok"),
        ("1..1\nnot ok 1 - a \\\\\\# TODO", "FAILED (1 of 1"),
        ("1..1\nnot ok 1 - page.html#skip", "FAILED (1 of 1"),
        ("1..1\nnot ok 1 - a # b # TODO", "FAILED (1 of 1"),
        ("1..3\nok 2\nok 3\nok 1", "ok"),
        ("1..3\nok 2\nok 4\nok 1", "FAILED (check 4 is outside its plan of 3)"),
        ("1..3\nok 3\nok 3\nok 1", "FAILED (check 2 is numbered 3)"),
        ("1..1\nok 0", "FAILED (check 1 is numbered 0)"),
        ("1..1 # one\r\n1..5 are digits\r\nok 2nd try\r", "ok"),
        ("1..1\nok 1\nbail OUT! \\# and \\\\", "FAILED (bailed out: # and \\)"),
        ("1..1\n    1..1\n    Bail out! no database\nok 1", "FAILED (bailed out: no database)"),
        ("1..1\n        Bail out!\nok 1", "FAILED (bailed out)"),
        ("1..1\n# Subtest: a\n    TAP version 14\n    ok 1\n    not ok 2 # TODO\n    1..2\nok 1 - a", "ok"),
        ("1..2\n    1..1\n    ok 1\nok 1\n    1..0 # SKIP\nok 2", "ok"),
        ("1..1\n    1..1\n    not ok 1\nok 1", "FAILED (in the subtest of check 1: 1 of 1 checks failed)"),
        ("1..1\n        1..2\n        ok\n    ok\n    1..1\nok", "FAILED (in the subtest of check 1: in the subtest"),
        ("1..1\n    1..1\n    not ok 1\nnot ok 1 # TODO", "ok"),
        ("1..1\nok 1\n    not ok 1 - of no subtest, since nothing closes it", "ok"),
        ("1..2\nok 1\n  ---\n  log: |\n    Bail out!\n\n    not ok 1\n  ...\nok 2", "ok"),
        ("1..1\n    ok 1\n      ---\n      log: |\n        Bail out!\n      ...\n    1..1\nok 1", "ok"),
        ("1..2\nok 1\n  ---\n  never: closed\nnot ok 2", "FAILED (1 of 2"),
        ("pragma +strict\n1..1\n# fine\n\nok 1\n  ---\n  a: 1\n  ...\npragma -strict\nchatter", "ok"),
        ("pragma +strict\n1..1\nchatter\nok 1", "FAILED (printed `chatter`, which is not TAP"),
        ("1..1\n    pragma +strict\n    1..0\nok 1\nchatter", "ok"),
        (&long_line, "ok"),
    ];
    let project = Project::new(&[("src/main.pyxc", "def main(): pass\n")]);
    for (number, (stream, _)) in streams.iter().enumerate() {
        project.write(&format!("{number}.tap"), format!("TAP version 14\n{stream}\n"));
        let program = format!("from stdlib.stdlib import system\ndef main(): system(\"cat {number}.tap\")\n");
        project.write(&format!("tests/p{number}.pyxc"), program);
    }
    let result = project.pyxc(&["test"]).exits(1);
    (0..).zip(streams).fold(result, |result, (number, (_, verdict))| result.says(&format!("p{number} ... {verdict}")));
}

#[test]
fn names_and_values_cannot_pass_for_tap() {
    let program = r#"import stdlib.test
def main():
    equal("a\nBail out!", "b", "c # SKIP\nok")
    done()
"#;
    let project = Project::new(&[("src/main.pyxc", "def main(): pass\n"), ("tests/words.pyxc", program)]);
    project.pyxc(&["test", "--tap"]).exits(1).says("words\n# 1 of 1 checks failed");
}
