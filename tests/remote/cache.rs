//! Sharing objects, and building well whatever the server does.

use std::time::Duration;

use crate::servers::{Fault, Server};
use crate::{Checkout, MODULES, WORDS, poison, warm_server};

#[test]
fn a_second_checkout_compiles_nothing_and_gets_the_same_bytes() {
    let server = Server::cache();
    for (options, profile) in [(&[][..], "dev"), (&["-g"], "dev"), (&["--release"], "release")] {
        let (first, second) = (Checkout::new(), Checkout::new());
        first.upload(&server, options).compiled(MODULES).warned(0);
        server.set(Fault::Delay(Duration::from_millis(20)));
        second.build(&[("PYXC_REMOTE_CACHE", &server.url)], options).compiled(0).warned(0);
        assert!(first.program(profile) == second.program(profile), "{options:?}");
        server.set(Fault::None);
    }
}

#[test]
fn another_program_fetches_the_instances_that_it_has_in_common() {
    let (server, first, second) = (Server::cache(), Checkout::new(), Checkout::new());
    first.replace("src/part1.pyxc", "return 1", "return len({1: [2]})");
    second.replace("src/part2.pyxc", "return 2", "return len({1: [2], 3: [4]})");
    first.upload(&server, &["--explain"]).compiled(MODULES).says("List[int].append");
    second.build(&[("PYXC_REMOTE_CACHE", &server.url)], &["--explain"]).compiled(2).never_says("instances");
    second.assert_prints(WORDS);
}

#[test]
fn what_was_fetched_is_not_asked_for_again() {
    let (server, checkout) = (warm_server(), Checkout::new());
    checkout.download(&server).compiled(0);
    server.set(Fault::None);
    std::fs::remove_dir_all(checkout.path("build")).unwrap();
    checkout.download(&server).compiled(0);
    checkout.assert_prints(WORDS);
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_warning_shows_on_a_remote_hit_at_the_current_place() {
    let (server, first, second) = (Server::cache(), Checkout::new(), Checkout::new());
    for checkout in [&first, &second] {
        checkout.replace("src/part1.pyxc", "    return", "    var unused: int = 0\n    return");
    }
    second.replace("src/part1.pyxc", "export", "# A comment.\nexport");
    first.upload(&server, &[]).warned(1).says("src/part1.pyxc:2:");
    second.download(&server).compiled(0).warned(1).says("src/part1.pyxc:3:");
}

#[test]
fn checkouts_that_differ_in_one_module_each_run_their_own() {
    let (server, changed, unchanged) = (warm_server(), Checkout::new(), Checkout::new());
    changed.replace("src/words.pyxc", WORDS, "other words");
    changed.upload(&server, &[]).compiled(1);
    changed.assert_prints("other words");
    unchanged.download(&server).compiled(0);
    unchanged.assert_prints(WORDS);
}

#[test]
fn checkouts_that_differ_in_one_header_each_run_their_own() {
    let server = Server::cache();
    for (words, compiled) in [("one", MODULES), ("two", 1), ("one", 0)] {
        let checkout = Checkout::new();
        checkout.write("src/words.h", format!("#define TEXT \"{words}\"\n"));
        checkout.write("src/words.pyxc", "import \"words.h\"\nexport def words() -> ptr[int8]:\n    return TEXT\n");
        checkout.upload(&server, &[]).compiled(compiled);
        checkout.assert_prints(words);
    }
}

/// Valgrind shows a program a processor of its own, and so stands in for a teammate's other machine.
#[test]
fn native_code_is_shared_only_between_like_processors() {
    let server = Server::cache();
    let [first, alike, unlike] = [(); 3].map(|()| Checkout::with_remote("[profile.dev]\ncpu = \"native\""));
    first.upload(&server, &[]).compiled(MODULES);
    alike.download(&server).compiled(0);
    let mut build = unlike.tool("valgrind");
    build.args(["--tool=none", "--quiet", crate::support::PYXC, "build", "--message-format", "json"]);
    let variables = [("PYXC_REMOTE_CACHE", server.url.as_str()), ("PYXC_REMOTE_TIMEOUT", "120")];
    crate::support::run(build.envs(variables)).compiled(MODULES).warned(0);
}

#[test]
fn a_large_object_travels_as_a_stream_in_a_named_instance() {
    let server = Server::start(&["--local-server-instance=team/main"]);
    let words = WORDS.repeat(40_000);
    let [first, second] = [(); 2].map(|()| Checkout::with_remote("instance = \"team/main\""));
    for checkout in [&first, &second] {
        checkout.replace("src/words.pyxc", WORDS, &words);
    }
    first.upload(&server, &[]).compiled(MODULES).warned(0);
    assert!(server.was_sent(b"team/main/uploads/"));
    server.set(Fault::Corrupt(WORDS.as_bytes()));
    second.download(&server).compiled(1).warned(1).says("does not match its digest");
    server.set(Fault::None);
    std::fs::remove_dir_all(&second.cache).unwrap();
    std::fs::remove_dir_all(second.path("build")).unwrap();
    second.download(&server).compiled(0).warned(0);
    assert!(server.was_sent(b"team/main/blobs/") && second.output().trim_end() == words);
}

#[test]
fn nothing_is_uploaded_unless_asked() {
    let server = Server::cache();
    Checkout::new().download(&server).compiled(MODULES).warned(0);
    let variables = [("PYXC_REMOTE_CACHE", server.url.as_str()), ("PYXC_REMOTE_UPLOAD", "0")];
    Checkout::with_remote("upload = true").build(&variables, &[]).compiled(MODULES).warned(0);
    assert!(!server.was_sent(WORDS.as_bytes()));
}

#[test]
fn a_server_that_refuses_draws_one_warning_which_is_not_replayed() {
    // Bound but not listening, so that the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("grpc://{}", socket.local_addr().unwrap());
    let variables = [("PYXC_REMOTE_CACHE", url.as_str()), ("PYXC_REMOTE_EXECUTOR", &url), ("PYXC_REMOTE_UPLOAD", "1")];
    let checkout = Checkout::new();
    checkout.build(&variables, &["--deny-warnings"]).compiled(MODULES).warned(1).says("Connection refused");
    checkout.assert_prints(WORDS);
    checkout.build(&variables, &["--deny-warnings"]).compiled(0).warned(0);
}

#[test]
fn a_server_that_stalls_fails_or_is_cut_off_draws_one_warning() {
    let server = warm_server();
    let faults = [
        (Fault::StallAt(b""), "0.2", "no answer in"),
        (Fault::StallAt(b"object.o"), "0.5", "no answer in"),
        (Fault::StallAt(WORDS.as_bytes()), "0.5", "no answer in"),
        (Fault::CutAt(WORDS.as_bytes()), "120", "trouble with the server"),
        (Fault::Answer(&[(":status", "500")]), "120", "500"),
        (Fault::Answer(&[(":status", "200"), ("grpc-status", "8")]), "120", "ResourceExhausted"),
        (
            Fault::Answer(&[(":status", "200"), ("grpc-status", "13"), ("grpc-message", "disk on fire")]),
            "120",
            "disk on fire",
        ),
    ];
    for (fault, timeout, words) in faults {
        server.set(fault);
        let checkout = Checkout::new();
        let variables =
            [("PYXC_REMOTE_CACHE", &*server.url), ("PYXC_REMOTE_UPLOAD", "1"), ("PYXC_REMOTE_TIMEOUT", timeout)];
        checkout.build(&variables, &[]).compiled(MODULES).warned(1).says(words);
        checkout.assert_prints(WORDS);
        assert!(server.connections() <= 1 && !server.was_sent(WORDS.as_bytes()), "it is asked nothing more");
    }
}

#[test]
fn wrong_bytes_are_never_used() {
    let (server, checkout) = (warm_server(), Checkout::new());
    server.set(Fault::Corrupt(WORDS.as_bytes()));
    checkout.download(&server).compiled(1).warned(1).says("does not match its digest");
    checkout.assert_prints(WORDS);
}

#[test]
fn an_evicted_or_truncated_object_is_compiled_and_an_upload_restores_it() {
    let server = warm_server();
    for truncate in [false, true] {
        let path = server.files_with(WORDS.as_bytes()).pop().unwrap();
        let bytes = std::fs::read(&path).unwrap();
        std::fs::remove_file(&path).unwrap();
        if truncate {
            std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
        }
        let checkout = Checkout::new();
        assert!(checkout.upload(&server, &[]).compiled(1).events("diagnostic").len() <= 1);
        checkout.assert_prints(WORDS);
        if !truncate {
            Checkout::new().download(&server).compiled(0).warned(0);
        }
    }
}

#[test]
fn a_bad_entry_can_be_overwritten() {
    let (server, victim, next) = (warm_server(), Checkout::new(), Checkout::new());
    let lie = poison(&server);
    victim.download(&server).compiled(0);
    victim.assert_prints(&lie);

    let variables = [("PYXC_REMOTE_CACHE", &*server.url), ("PYXC_REMOTE_UPLOAD", "1"), ("PYXC_REMOTE_OVERWRITE", "1")];
    victim.build(&variables, &[]).compiled(MODULES).warned(0);
    victim.assert_prints(WORDS);
    for checkout in [victim, next] {
        checkout.download(&server).compiled(0);
        checkout.assert_prints(WORDS);
    }
}
