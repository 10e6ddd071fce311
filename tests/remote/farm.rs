//! Compiling on the server's workers, which see nothing but what an action brings.

use crate::servers::{Fault, Server};
use crate::{Checkout, MODULES, WORDS};

/// One server serves all steps, since sending it the compiler takes most of the time.
#[test]
fn the_farm_shares_the_work_and_gives_the_bytes_of_a_local_compile() {
    let server = Server::farm();
    let farm = [("PYXC_REMOTE_EXECUTOR", server.url.as_str())];
    for (options, profile) in [(&["-j1"][..], "dev"), (&["-j1", "--release", "-g"], "release")] {
        let checkout = Checkout::new();
        checkout.build(&farm, options).compiled(MODULES).warned(0);
        let with_farm = checkout.program(profile);
        // What the farm made serves no build without it, so this counts the farm's share.
        let share = checkout.build(&[], options).success().finished()["compiled"].as_u64().unwrap();
        assert!(0 < share && share < MODULES, "the farm compiled {share}");
        assert!(with_farm == checkout.program(profile));
    }

    let both = [farm[0], ("PYXC_REMOTE_CACHE", &server.url), ("PYXC_REMOTE_UPLOAD", "1")];
    let remembered = Checkout::new().build(&both, &["-j1"]).warned(0);
    assert!(remembered.finished()["compiled"].as_u64().unwrap() < MODULES, "the farm remembers its actions");
    Checkout::new().download(&server).compiled(0);

    let result = b"object.o";
    server.set(Fault::CutOnceAt(result));
    Checkout::new().build(&farm, &["-j1"]).warned(0);
    assert_eq!(server.connections(), 2, "a connection that breaks is made again");

    for (fault, timeout) in
        [(Fault::Corrupt(b"\x7fELF"), "120"), (Fault::CutAt(result), "120"), (Fault::StallAt(result), "1")]
    {
        server.set(fault);
        let checkout = Checkout::new();
        let build = checkout.build(&[farm[0], ("PYXC_REMOTE_TIMEOUT", timeout)], &["-j1"]).compiled(MODULES);
        assert!(matches!(fault, Fault::StallAt(_)) || build.events("diagnostic").len() == 1, "{}", build.stdout);
        checkout.assert_prints(WORDS);
    }
}

#[test]
fn a_server_that_only_caches_is_no_farm() {
    let (server, checkout) = (Server::cache(), Checkout::new());
    let build = checkout.build(&[("PYXC_REMOTE_EXECUTOR", &server.url)], &["-j1"]);
    build.compiled(MODULES).warned(1).says("does not execute actions");
    checkout.assert_prints(WORDS);
}
