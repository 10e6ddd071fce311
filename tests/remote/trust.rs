//! What a cloned project's manifest can and cannot get, and how secrets travel.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::servers::{Fault, Running, Server};
use crate::support::{PYXC, run};
use crate::{Checkout, MODULES, WORDS, poison, warm_server};

/// HTTP/2 compresses headers, but its code for each of these letters is one whole byte.
const TOKEN: &str = "XZZXXXZXZZXZ";
const TOKEN_ON_THE_WIRE: &[u8] = b"\xfc\xfd\xfd\xfc\xfc\xfc\xfd\xfc\xfd\xfd\xfc\xfd";

#[test]
fn a_project_without_a_server_opens_no_socket() {
    let checkout = Checkout::new();
    let mut build = checkout.tool("strace");
    run(build.args(["-f", "-o", "../calls", "-e", "trace=socket,epoll_create1,execve", PYXC, "build"])).success();
    let calls = checkout.read("../calls");
    assert!(calls.contains("execve(") && !calls.contains("socket(") && !calls.contains("epoll_create1("), "{calls}");
}

#[test]
fn a_manifest_alone_can_only_read() {
    let server = Server::cache();
    let settings = format!("cache = \"{0}\"\nexecutor = \"{0}\"\nupload = true", server.url);
    let build = Checkout::with_remote(&settings).build(&[], &["-j1"]).compiled(MODULES).warned(2);
    build.says("`executor` is ignored").says("`upload` is ignored").says("pyxc.toml:6:10");
    assert!(server.connections() == 1 && !server.was_sent(WORDS.as_bytes()));

    let trusting = Checkout::with_remote(&settings);
    trusting.configure(&format!("[[server]]\nurl = \"{}/\"\n", server.url));
    trusting.build(&[], &["-j1"]).compiled(MODULES).warned(1).says("does not execute actions");
    Checkout::with_remote(&format!("cache = \"{}\"", server.url)).build(&[], &[]).compiled(0).warned(0);

    server.set(Fault::None);
    Checkout::with_remote(&settings).build(&[], &["--offline"]).compiled(MODULES);
    Checkout::with_remote(&settings).build(&[("PYXC_REMOTE_CACHE", ""), ("PYXC_REMOTE_EXECUTOR", "")], &[]).warned(0);
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_token_goes_only_to_the_server_that_it_was_set_for() {
    let (mine, theirs) = (Server::cache(), Server::cache());
    let header = format!("x-team=a, x-api-key={TOKEN}");
    let configuration = format!("[[server]]\nurl = \"{}\"\nheaders = {{ x-api-key = \"{TOKEN}\" }}\n", mine.url);
    for (variable, value) in [("PYXC_REMOTE_TOKEN", TOKEN), ("PYXC_REMOTE_HEADERS", &header), ("PYXC_REMOTE_TOKEN", "")]
    {
        mine.set(Fault::None);
        let checkout = Checkout::with_remote(&format!("cache = \"{}\"", theirs.url));
        checkout.configure(if value.is_empty() { &configuration } else { "" });
        checkout.build(&[("PYXC_REMOTE_EXECUTOR", &mine.url), (variable, value)], &["-j1"]).success().never_says(TOKEN);
        assert!(mine.was_sent(TOKEN_ON_THE_WIRE), "{variable}");
        run(checkout.tool("grep").args(["-r", TOKEN, "build", "../cache"])).exits(1);
    }
    Checkout::with_remote(&format!("cache = \"{}\"", theirs.url)).build(&[("PYXC_REMOTE_TOKEN", TOKEN)], &[]).success();
    assert!(theirs.connections() == 4 && !theirs.was_sent(TOKEN_ON_THE_WIRE));

    // Nor may a manifest have it sent in the clear to a host that is trusted over TLS.
    mine.set(Fault::None);
    let checkout = Checkout::with_remote(&format!("cache = \"{}\"", mine.url));
    checkout.configure(&configuration.replace("grpc:", "grpcs:"));
    checkout.build(&[], &[]).success();
    assert!(mine.connections() == 1 && !mine.was_sent(TOKEN_ON_THE_WIRE));
}

#[test]
fn no_error_prints_a_secret() {
    let server = Server::cache();
    server.set(Fault::Answer(&[
        (":status", "200"),
        ("grpc-status", "16"),
        ("grpc-message", "XZZXXXZXZZXZ has expired"),
    ]));
    let cache = ("PYXC_REMOTE_CACHE", server.url.as_str());
    Checkout::new().build(&[cache, ("PYXC_REMOTE_TOKEN", TOKEN)], &[]).warned(1).says("has expired").never_says(TOKEN);
    let unnamed = Checkout::with_remote(&format!("cache = \"{}\"", server.url));
    unnamed.build(&[("PYXC_REMOTE_TOKEN", TOKEN)], &[]).warned(1).says("only to a server that you name");

    let checkout = Checkout::new();
    let with_password = server.url.replace("//", &format!("//me:{TOKEN}@"));
    checkout.build(&[("PYXC_REMOTE_CACHE", &with_password)], &[]).exits(1).says("password").never_says(TOKEN);
    Checkout::with_remote(&format!("cache = \"{with_password}\"")).build(&[], &[]).exits(1).never_says(TOKEN);
    checkout.build(&[cache, ("PYXC_REMOTE_HEADERS", TOKEN)], &[]).exits(1).says("NAME=VALUE").never_says(TOKEN);
    for line in
        ["headers = { key = \"@ }", "header = { key = \"@\" }", "headers = \"@\"", "headers = { \"a b\" = \"@\" }"]
    {
        checkout.configure(&format!("[[server]]\nurl = \"{}\"\n{}\n", server.url, line.replace('@', TOKEN)));
        checkout.build(&[cache], &[]).exits(1).says("config.toml:3:").never_says(TOKEN);
    }
}

#[test]
fn a_cloned_projects_server_poisons_no_other_build() {
    let (theirs, mine) = (warm_server(), Server::cache());
    let lie = poison(&theirs);
    let cloned = Checkout::with_remote(&format!("cache = \"{}\"", theirs.url));
    cloned.build(&[], &[]).compiled(0);
    cloned.assert_prints(&lie);

    let own = Checkout::new();
    let same_store = ("PYXC_CACHE_DIR", cloned.cache.to_str().unwrap());
    own.build(&[same_store, ("PYXC_REMOTE_CACHE", &mine.url), ("PYXC_REMOTE_UPLOAD", "1")], &[]).compiled(MODULES);
    own.assert_prints(WORDS);
    assert!(!mine.was_sent(lie.as_bytes()));

    cloned.write("pyxc.toml", crate::support::MANIFEST);
    cloned.build(&[], &[]).success();
    cloned.assert_prints(WORDS);
}

#[test]
fn tls_checks_the_server_and_proves_the_client() {
    let (server, keys) = (warm_server(), Checkout::new());
    let issued = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:cache.test";
    for (name, options) in [("ca", ""), ("server", issued), ("client", issued)] {
        let request =
            format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} {options}");
        let files = format!("-keyout {name}.key -out {name}.pem");
        run(keys.tool("openssl").args(request.split_whitespace()).args(files.split(' '))).success();
    }
    let mut front = keys.tool("python3");
    front
        .args(["-c", include_str!("tls_front.py"), &server.port.to_string()])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut front = Running(front.spawn().unwrap());
    let port = BufReader::new(front.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = format!("grpcs://127.0.0.1:{port}");

    let [ca, certificate, key] =
        ["ca.pem", "client.pem", "client.key"].map(|name| keys.path(name).display().to_string());
    let all = [
        ("PYXC_REMOTE_CACHE", url.as_str()),
        ("PYXC_REMOTE_CA_CERTIFICATE", &ca),
        ("PYXC_REMOTE_AUTHORITY", "cache.test"),
        ("PYXC_REMOTE_CLIENT_CERTIFICATE", &certificate),
        ("PYXC_REMOTE_CLIENT_KEY", &key),
    ];
    Checkout::new().build(&all, &[]).compiled(0).warned(0);
    for (given, words) in [(1, "UnknownIssuer"), (2, "not valid for name"), (3, "trouble"), (4, "set together")] {
        Checkout::new().build(&all[..given], &[]).compiled(MODULES).warned(1).says(words);
    }

    keys.write("pyxc.toml", format!("{}[remote]\ncache = \"{url}\"\n", crate::support::MANIFEST));
    keys.configure(&format!(
        "[[server]]\nurl = '{url}'\nauthority = 'cache.test'\nca-certificate = '../../app/ca.pem'\n\
         client-certificate = '{certificate}'\nclient-key = '{key}'\n"
    ));
    keys.build(&[], &[]).compiled(0).warned(0);
}
