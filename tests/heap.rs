//! A development build fills fresh and freed memory.

mod support;

use support::{MANIFEST, Project, run};

const IMPORTS: &str = "from stdlib.stdlib import aligned_alloc, free, malloc, realloc\n";

fn project(main: &str) -> Project {
    Project::new(&[("src/main.pyxc", &format!("{IMPORTS}{main}"))])
}

#[test]
fn fresh_and_freed_memory_show_their_patterns() {
    let project = project(
        "def main():
    for size in [64, 1000, 5000, 50000]:
        var block: ptr[uint8] = malloc(size), fence: ptr[uint8] = aligned_alloc(64, 64)
        var fresh = block[0] & block[size - 1] & fence[63]
        block[40] = 7
        var grown: ptr[uint8] = realloc(block, 2 * size), other: ptr[uint8] = malloc(100000)
        var seen = [fresh, grown[2 * size - 1], grown[40]]
        free(grown)
        print(seen, grown[40])
    var items = [1, 2, 3, 4]
    var last = addr(items[3])
    items.append(5)
    print(uint8(last[0]), items)
",
    );
    let expected = format!("{}221 [1, 2, 3, 4, 5]\n", "[170, 170, 7] 221\n".repeat(4));
    for command in [&["run"][..], &["run", "-g"], &["src/main.pyxc"]] {
        assert_eq!(project.pyxc(command).success().stdout, expected, "{command:?}");
    }
    project.pyxc(&["run", "--release"]).success().never_says("170, 170");
}

#[test]
fn a_second_free_is_still_caught() {
    let project = project("def main():\n    var block = malloc(40)\n    free(block)\n    free(block)\n");
    project.pyxc(&["run"]).says("double free");
}

#[test]
fn most_of_a_huge_block_stays_untouched() {
    let project =
        project("def main():\n    var block: ptr[uint8] = malloc(1 << 28)\n    print(block[0], block[1 << 21])\n");
    project.pyxc(&["run"]).success().says("170 0\n");
}

#[test]
fn valgrind_sees_what_the_program_does_and_no_more() {
    let clean =
        project("def main():\n    var items = [1]\n    for n in range(99): items.append(n)\n    items.free()\n");
    let faulty = project("def main():\n    var block: ptr[int] = malloc(32)\n    if block[3] == 5: print(5)\n");
    let [clean, faulty] = [clean, faulty].map(|project| {
        project.build(&[]).success();
        run(project.tool("valgrind").args(["-q", "--leak-check=full", "build/dev/app"])).success()
    });
    assert_eq!(clean.stderr, "");
    faulty.says("uninitialised value").says("main.pyxc:4");
}

#[test]
fn a_program_keeps_its_own_allocator_as_it_is() {
    let project = project(
        "extern def count() -> int32
def main():
    var before = count()
    var block: ptr[uint8] = malloc(64)
    var fresh = block[40]
    block[40] = 7
    free(block)
    print(count() - before, fresh, block[40])
",
    );
    project.write("pyxc.toml", format!("{MANIFEST}[c]\nsources = [\"src/arena.c\"]\n"));
    let arena = "static _Alignas(16) char arena[1 << 20];\nstatic unsigned long used;\nstatic int calls;\nint count(void) { return calls; }\n\
        void *malloc(unsigned long size) { calls++; used += size + 15 & -16; return arena + sizeof arena - used; }\n\
        void free(void *block) { calls++; }\n";
    project.write("src/arena.c", arena);
    project.pyxc(&["run"]).success().says("2 0 7\n");
}
