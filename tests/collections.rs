//! `List`, `Dict` and `Set` against Python's and under valgrind, and what the library's aborts say.

mod support;

use support::{Project, run};

/// Builds `fixtures/collections` as `./program`.
fn random_operations(options: &[&str]) -> Project {
    let project = Project::copy_of("collections");
    run(project.command(&["--emit", "exe", "-o", "program", "random_operations.pyxc"]).args(options)).success();
    project
}

#[test]
fn long_random_runs_agree_with_python() {
    for (seed, level) in [("1", "-O0"), ("2", "-O2")] {
        let project = random_operations(&[level]);
        let ours = run(project.tool("./program").args([seed, "30000"])).success().stdout;
        let python = run(project.tool("python3").args(["random_operations.py", seed, "30000"])).success().stdout;
        for (number, (ours, python)) in (1..).zip(ours.lines().zip(python.lines())) {
            assert_eq!(ours, python, "line {number} with seed {seed}");
        }
        assert_eq!(ours.len(), python.len());
    }
}

#[test]
fn valgrind_finds_no_leak_or_bad_access() {
    let project = random_operations(&[]);
    let options = ["--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=all"];
    run(project.tool("valgrind").args(options).args(["./program", "3", "4000"]))
        .success()
        .says("no leaks are possible");
}

/// Each pattern would take minutes if it were quadratic.
#[test]
fn no_pattern_of_keys_is_a_trap() {
    let source = "\
const COUNT = 100_000

def main():
    for shift in [0, 4, 20, 32, 44]:
        var d = {-1: 0}, found = 0
        for n in range(COUNT): d[n << shift] = n
        for n in range(2 * COUNT): found += int(n << shift in d) + int(~n in d)
        # As a queue.
        for n in range(COUNT, 2 * COUNT):
            d[n << shift] = n
            for oldest in d:
                d.pop(oldest)
                break
        for n in range(COUNT):
            d[-2] = n
            d.pop(-2)
        print(found, len(d))
        d.free()
";
    let project = Project::new(&[("keys.pyxc", source)]);
    assert_eq!(project.pyxc(&["keys.pyxc"]).success().stdout, "100001 100001\n".repeat(5));
}

#[test]
fn an_abort_flushes_output_and_names_its_cause() {
    let faults = [
        ("print(d[\"two\"])", "missing key: 'two' is not in the Dict"),
        ("d.pop(\"two\")", "missing key: 'two'"),
        ("s.remove(7)", "missing key: 7 is not in the Set"),
        ("xs.remove(7)", "missing item: 7 is not in the List"),
        ("xs.index(7)", "missing item: 7"),
        ("xs[2] = 0", "the index 2 is out of range for a List of length 2"),
        ("xs.pop(-3)", "the index -3 is out of range"),
        ("while True: xs.pop()", "cannot pop from an empty List"),
        ("print(unmade.list)", "this List was never made"),
        ("xs.extend(unmade.list)", "this List was never made"),
        ("unmade.dict[1] = 1", "this Dict was never made"),
        ("for n in unmade.set: pass", "this Set was never made"),
        ("for n in range(2): xs.free()", "or has been freed"),
        ("for key in d: d.pop(key)", "changed size during a loop"),
        ("for value in d.values(): d.clear()", "changed size during a loop"),
        ("for n in s: s.add(n + 1)", "changed size during a loop"),
        ("for n in range(0, 1, len(xs) - 2): pass", "the step of a range is zero"),
        ("assert len(xs)  ==  3, \"100%s\"", "assertion failed: len(xs) == 3: 100%s"),
    ];
    let mut source = String::from(
        "\
from stdlib.stdlib import atol
struct Unmade:
    list: List[int]
    dict: Dict[int, int]
    set: Set[int]
def main(argc: int32, argv: ptr[ptr[int8]]):
    var xs = [1, 2], d = {\"one\": 1}, s = {1}, unmade: Unmade
    print(\"before\")
    switch atol(argv[1]):
",
    );
    source.extend(faults.iter().enumerate().map(|(number, (code, _))| format!("        case {number}: {code}\n")));
    let project = Project::new(&[("src/main.pyxc", &source)]);
    for (option, program) in [("-O0", "build/dev/app"), ("--release", "build/release/app")] {
        project.build(&[option]).success();
        for (number, (code, message)) in faults.iter().enumerate() {
            let result = run(project.tool(project.path(program)).arg(number.to_string())).says(message);
            assert_eq!((result.status, &*result.stdout), (None, "before\n"), "{code}");
        }
        let last = faults.len() - 1;
        run(project.tool(project.path(program)).arg(last.to_string())).says(&format!("main.pyxc:{}:", last + 10));
    }
}

#[test]
fn a_program_without_collections_holds_none_of_their_code() {
    let project = Project::new(&[("a.pyxc", "print(1)\n"), ("b.pyxc", "var xs = [1]\n")]);
    project.pyxc(&["--emit", "llvm-ir", "-o", "-", "a.pyxc"]).success().never_says("collections").never_says("calloc");
    project.pyxc(&["--emit", "llvm-ir", "-o", "-", "b.pyxc"]).success().says("List[int].append").never_says("Dict");
}
