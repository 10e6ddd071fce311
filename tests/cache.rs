//! The cache may lose things, but it never misleads a build and never needs the user's help.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use support::{PYXC, Project, Run, run, write};
use walkdir::WalkDir;

const PROGRAM: &str = "build/dev/app";

/// A program that prints the sum of what `count` modules return: 0 + 1 + 2 and so on.
fn summing(count: usize) -> Project {
    let project = Project::new(&[]);
    let (mut imports, mut calls) = (String::new(), String::new());
    for index in 0..count {
        set_part(&project, index, index);
        imports += &format!("import part{index}\n");
        calls += &format!("    sum += value{index}()\n");
    }
    let head = "extern def printf(format: ptr[int8], ...) -> int32\ndef main() -> int:\n    var sum: int = 0\n";
    project.write("src/main.pyxc", format!("{imports}{head}{calls}    printf(\"%ld\\n\", sum)\n    return 0\n"));
    project
}

fn set_part(project: &Project, index: usize, value: usize) {
    let text = format!("module part{index}\nexport def value{index}() -> int:\n    return {value}\n");
    project.write(&format!("src/part{index}.pyxc"), text);
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    files.filter(|file| file.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn entries(project: &Project) -> Vec<PathBuf> {
    files_in(&project.cache.join("pyxc-store/entries"))
}

fn program(project: &Project) -> Vec<u8> {
    fs::read(project.path(PROGRAM)).unwrap()
}

/// How many objects a build compiles when it has nothing but the cache to go by.
fn compiled_afresh(project: &Project) -> u64 {
    fs::remove_dir_all(project.path("build")).unwrap();
    project.build(&[]).success().finished()["compiled"].as_u64().unwrap()
}

fn build_with(project: &Project, variable: &str, value: impl AsRef<std::ffi::OsStr>) -> Run {
    run(project.command(&["build", "--message-format", "json"]).env(variable, value))
}

const DAMAGES: [fn(&mut Vec<u8>); 3] = [
    Vec::clear,
    |bytes| bytes.truncate(bytes.len() / 2),
    |bytes| {
        let middle = bytes.len() / 2;
        bytes.iter_mut().skip(middle).take(1).for_each(|byte| *byte ^= 1);
    },
];

fn damage_all(files: &[PathBuf], damage: fn(&mut Vec<u8>)) {
    for file in files {
        let mut bytes = fs::read(file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
    }
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let project = summing(3);
    project.build(&[]).success();
    let good = program(&project);
    for damage in DAMAGES {
        damage_all(&files_in(&project.cache), damage);
        assert_eq!(compiled_afresh(&project), 4);
        assert!(program(&project) == good);
        assert_eq!(compiled_afresh(&project), 0);
    }
}

#[test]
fn damage_in_the_build_folder_is_mended() {
    let project = summing(3);
    project.build(&[]).success();
    let good = program(&project);
    for damage in DAMAGES {
        damage_all(&files_in(&project.path("build")), damage);
        project.build(&[]).success();
        assert!(program(&project) == good);

        damage_all(&files_in(&project.path("build/.pyxc/dev/app.link")), damage);
        fs::remove_file(project.path(PROGRAM)).unwrap();
        project.build(&[]).success();
        assert!(program(&project) == good);
    }
}

#[test]
fn an_entry_under_another_name_is_a_miss() {
    let project = summing(3);
    project.build(&[]).success();
    let entries = entries(&project);
    let mut contents: Vec<_> = entries.iter().map(|entry| fs::read(entry).unwrap()).collect();
    contents.rotate_left(1);
    entries.iter().zip(contents).for_each(|(entry, bytes)| write(entry, bytes));
    assert_eq!(compiled_afresh(&project), 4);
    assert_eq!(project.output(), "3\n");
}

#[test]
fn a_killed_build_leaves_nothing_harmful() {
    let clean = summing(40);
    clean.build(&[]).success();
    let project = summing(40);
    for stored in [0, 1, 10, 25, 41, 42] {
        let mut build = project.command(&["build", "-q"]).spawn().unwrap();
        while entries(&project).len() < stored && build.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        build.kill().unwrap();
        build.wait().unwrap();
    }
    project.build(&[]).success();
    assert!(program(&project) == program(&clean));
}

#[test]
fn entries_deleted_by_hand_are_rebuilt() {
    let project = summing(8);
    project.build(&[]).success();
    entries(&project).iter().step_by(2).for_each(|entry| fs::remove_file(entry).unwrap());
    set_part(&project, 0, 100);
    project.build(&[]).success();
    assert_eq!(project.output(), "128\n");

    fs::remove_dir_all(&project.cache).unwrap();
    fs::remove_file(project.path(PROGRAM)).unwrap();
    fs::remove_dir_all(project.path("build/.pyxc/dev/app.link")).unwrap();
    project.build(&[]).success();
    assert_eq!(project.output(), "128\n");
}

/// A limit on the size of files stands in for a full disk, which only root could arrange.
#[test]
fn running_out_of_room_names_the_cause_and_publishes_nothing() {
    let project = summing(2);
    project.build(&[]).success();
    let mut sum = 1;
    for blocks in [0, 1, 8] {
        set_part(&project, 0, 10 + blocks);
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" build");
        let failed = run(project.tool("sh").args(["-c", &script, PYXC])).exits(1).says("File too large");
        assert!(["build/", "pyxc-store"].iter().any(|path| failed.stderr.contains(path)), "{}", failed.stderr);
        assert_eq!(project.output(), format!("{sum}\n"));
        project.pyxc(&["cache", "verify"]).success().says("Damaged and removed: 0 entries");

        project.build(&[]).success();
        sum = 11 + blocks;
        assert_eq!(project.output(), format!("{sum}\n"));
    }
}

#[test]
fn eight_builds_share_an_empty_cache() {
    let projects = [(); 4].map(|()| summing(12));
    let cache = &projects[0].cache;
    std::thread::scope(|scope| {
        for project in projects.iter().chain(&projects) {
            scope.spawn(move || build_with(project, "PYXC_CACHE_DIR", cache).success());
        }
    });
    assert!(projects.iter().all(|project| project.output() == "66\n"));
    projects[0].pyxc(&["cache", "verify"]).success().says("Damaged and removed: 0 entries");
}

#[test]
fn a_running_program_holds_up_neither_builds_nor_upkeep() {
    let main = "extern def getchar() -> int32\nextern def write(file: int32, text: ptr[int8], size: int) -> int\n\
                def main() -> int:\n    write(1, \"old\\n\", 4)\n    getchar()\n    return 7\n";
    let project = Project::new(&[("src/main.pyxc", main)]);
    let mut running = project.command(&["run", "-q"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(running.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();

    project.replace("src/main.pyxc", "old", "new");
    project.pyxc(&["run"]).exits(7).says("new").never_says("Waiting");
    project.pyxc(&["cache", "clear"]).success().says("Left: 0 entries");

    running.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(7));
}

/// Starts a build and stops it at the link, where its C compiler waits until the file `go` exists.
fn build_held_at_link(project: &Project) -> std::process::Child {
    let script = "#!/bin/sh\ncase $1 in @*) touch held; until [ -e go ]; do sleep 0.01; done ;; esac\nexec cc \"$@\"\n";
    project.write("slow-cc", script);
    let mut command = project.command(&["build", "-q"]);
    let build = command.env("CC", format!("sh {}", project.path("slow-cc").display())).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while !project.path("held").exists() {
        assert!(Instant::now() < deadline, "the build never reached the link");
        std::thread::sleep(Duration::from_millis(5));
    }
    build
}

/// Returns once the command has said that it waits.
fn waiting_for_the_lock(project: &Project, command: &str) -> std::process::Child {
    let mut waiter = project.command(&[command]).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(waiter.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().contains("lock")));
    waiter
}

#[test]
fn a_build_says_that_it_waits_and_a_killed_holder_frees_the_lock() {
    let project = summing(2);
    let mut holder = build_held_at_link(&project);
    let mut waiter = waiting_for_the_lock(&project, "build");
    holder.kill().unwrap();
    holder.wait().unwrap();
    let status = waiter.wait().unwrap();
    project.write("go", "");
    assert!(status.success());
    assert_eq!(project.output(), "1\n");
}

#[test]
fn upkeep_spares_what_a_running_build_has_stored() {
    let project = summing(4);
    let mut build = build_held_at_link(&project);
    let stored = entries(&project);
    project.pyxc(&["cache", "clear"]).success();
    let left = entries(&project);
    project.write("go", "");
    assert!(build.wait().unwrap().success());
    assert!(stored.len() >= 5 && left == stored, "{stored:?} became {left:?}");
    project.pyxc(&["cache", "clear"]).success().says("Left: 0 entries");
}

#[test]
fn the_cache_keeps_to_its_limit_and_keeps_what_is_in_use() {
    const MOST_ENTRIES: usize = 32;
    let project = summing(2);
    for edit in 0..40 {
        set_part(&project, 0, edit);
        build_with(&project, "PYXC_CACHE_SIZE", format!("{}KiB", MOST_ENTRIES * 4)).success();
        assert!(entries(&project).len() <= MOST_ENTRIES);
    }
    assert_eq!(project.output(), "40\n");
    set_part(&project, 0, 38);
    assert_eq!(project.build(&[]).success().finished()["compiled"], 0);
    set_part(&project, 0, 0);
    assert_eq!(project.build(&[]).success().finished()["compiled"], 1);
}

#[test]
fn trimming_removes_the_least_recently_used() {
    let project = summing(1);
    let compiled_with = |value| {
        set_part(&project, 0, value);
        project.build(&[]).success().finished()["compiled"].as_u64().unwrap()
    };
    assert_eq!([1, 2, 3, 1].map(compiled_with), [2, 1, 1, 0]);
    let bytes: u64 = entries(&project).iter().map(|entry| entry.metadata().unwrap().len().next_multiple_of(4096)).sum();
    project.pyxc(&["cache", "trim", "--size", &(bytes - 1).to_string()]).success().says("Removed: 1 entry");
    assert_eq!([3, 1, 2].map(compiled_with), [0, 0, 1]);
}

#[test]
fn a_bad_limit_is_named() {
    let project = summing(1);
    build_with(&project, "PYXC_CACHE_SIZE", "plenty").says("PYXC_CACHE_SIZE is `plenty`");
    project.pyxc(&["cache", "trim", "--size", "plenty"]).exits(2);
}

#[test]
fn an_overwritten_or_stripped_output_is_restored() {
    let project = summing(2);
    project.build(&[]).success();
    let good = program(&project);
    run(project.tool("strip").arg(PROGRAM)).success();
    project.build(&[]).did(0, 0, true);
    assert!(program(&project) == good);

    project.write(PROGRAM, vec![0; good.len()]);
    project.build(&[]).did(0, 0, true);
    assert!(program(&project) == good);
}

/// Builds with `HOME` as given and a temporary folder inside the project.
fn build_at_home(project: &Project, home: Option<&Path>) -> Run {
    let temporary = project.path("tmp");
    fs::create_dir_all(&temporary).unwrap();
    let mut command = project.command(&["build"]);
    command.env_remove("PYXC_CACHE_DIR").env_remove("XDG_CACHE_HOME").env_remove("HOME").env("TMPDIR", temporary);
    run(command.envs(home.map(|home| ("HOME", home))))
}

#[test]
fn the_cache_is_in_the_users_cache_folder() {
    let project = summing(1);
    build_at_home(&project, Some(&project.path("home"))).success().never_says("keeping the cache");
    assert!(!files_in(&project.path("home/.cache/pyxc")).is_empty());
}

#[test]
fn without_a_usable_home_the_build_says_once_where_the_cache_went() {
    // Not even root can make a folder below a file.
    for home in [None, Some(Path::new("/dev/null/home"))] {
        let project = summing(2);
        let built = build_at_home(&project, home).success();
        assert_eq!(built.stderr.matches("tmp/pyxc-cache-").count(), 1, "{}", built.stderr);
        assert_eq!(project.output(), "1\n");
    }
}

#[test]
fn a_temporary_cache_that_others_can_write_is_refused() {
    let project = summing(1);
    let folder = project.path(&format!("tmp/pyxc-cache-{}", rustix::process::geteuid().as_raw()));
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
    build_at_home(&project, None).exits(1).says("is not private").says("PYXC_CACHE_DIR");
}

#[test]
fn the_commands_report_on_the_cache() {
    let project = summing(2);
    assert_eq!(project.pyxc(&["cache", "dir"]).success().stdout, format!("{}\n", project.cache.display()));
    project.pyxc(&["cache", "stats"]).success().says("entries  0\n").says("limit    2.0 GiB");
    project.build(&[]).success();
    let entries = entries(&project);
    project.pyxc(&["cache", "stats"]).success().says(&format!("entries  {}\n", entries.len()));
    project.pyxc(&["cache", "trim"]).success().says("Removed: 0 entries");

    damage_all(&entries[..2], Vec::clear);
    project.pyxc(&["cache", "verify"]).success().says("Damaged and removed: 2 entries");
    project.pyxc(&["cache", "verify"]).success().says("Damaged and removed: 0 entries");
}

#[test]
fn clearing_deletes_only_what_pyxc_made() {
    let project = summing(2);
    let own = ["notes.txt", "git/repository/file", "entries/0/file", "size"].map(|path| project.cache.join(path));
    own.iter().for_each(|path| write(path, "mine"));
    project.build(&[]).success();
    project.pyxc(&["cache", "trim", "--size", "0"]).success();
    project.pyxc(&["cache", "clear"]).success();
    assert!(own.iter().all(|path| fs::read(path).unwrap() == b"mine"));
    assert_eq!(compiled_afresh(&project), 3);
}

#[test]
fn clean_waits_for_a_build_and_leaves_nothing_of_it() {
    let project = summing(2);
    let mut build = build_held_at_link(&project);
    let mut clean = waiting_for_the_lock(&project, "clean");
    project.write("go", "");
    assert!(build.wait().unwrap().success() && clean.wait().unwrap().success());
    assert!(!project.path("build").exists());
}

#[test]
fn cleans_and_builds_all_succeed_side_by_side() {
    let project = summing(8);
    for turn in 0..12 {
        set_part(&project, 0, turn);
        let start = |command| project.command(&[command, "-q"]).stderr(Stdio::piped()).spawn().unwrap();
        for process in ["build", "clean", "check", "build", "clean", "build"].map(start) {
            let output = process.wait_with_output().unwrap();
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && errors.lines().all(|line| line.contains("Blocking")), "{errors}");
        }
    }
}

#[test]
fn a_cache_that_takes_no_entry_costs_only_time() {
    let manifest = "[project]\nname = \"app\"\n[c]\nsources = [\"*.c\"]\n[link]\npkg-config = [\"zlib\"]\n[[bin]]\nname = \"tool\"\n";
    let project = Project::new(&[
        ("pyxc.toml", manifest),
        ("two.c", "long two(void) { return 2; }\n"),
        ("src/two.h", "long two(void);\nstatic inline long one(void) { return 1; }\n"),
        ("src/both.pyxc", "import \"two.h\"\nexport def sum() -> int: return one() + two()\n"),
        ("src/main.pyxc", "import both\ndef main(): print(sum())\n"),
        ("src/tool.pyxc", "import both\ndef main(): print(-sum())\n"),
    ]);
    // Files stand where the store's folders belong.
    for name in ["entries", "leases", "size/blocked"] {
        support::write(&project.cache.join("pyxc-store").join(name), "");
    }
    for (added, expected) in [("", "3\n"), (" + 1", "4\n")] {
        project.replace("src/main.pyxc", "sum()", &format!("sum(){added}"));
        let build = project.pyxc(&["build", "--deny-warnings"]).success();
        assert_eq!(build.stderr.matches("cannot write to the cache").count(), 1, "{}", build.stderr);
        assert_eq!(project.output(), expected);
    }

    // Nor can a folder be made for it, here or among the temporary files.
    project.write("tmp/file", "");
    project.write(&format!("tmp/pyxc-cache-{}", rustix::process::geteuid().as_raw()), "");
    let mut command = project.command(&["run"]);
    command.env("PYXC_CACHE_DIR", "tmp/file").env("TMPDIR", project.path("tmp"));
    assert_eq!(run(&mut command).success().says("cannot write to the cache").stdout, "4\n");
}
