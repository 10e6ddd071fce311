//! A real server, buildbox-casd, behind a proxy on the loopback address that can misbehave on demand.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use memchr::memmem::find;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::run;

static BUILDBOX: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/fetch-buildbox");
    run(&mut Command::new(script)).success().stdout.trim().into()
});

#[derive(Clone, Copy, Default)]
pub enum Fault {
    #[default]
    None,
    /// Adds this to each round trip.
    Delay(Duration),
    /// Passes on no reply from the first that holds these bytes.
    StallAt(&'static [u8]),
    /// Closes the connection in the middle of these bytes of a reply.
    CutAt(&'static [u8]),
    /// The same, but later connections are sound.
    CutOnceAt(&'static [u8]),
    /// Changes one of these bytes, wherever a reply holds them.
    Corrupt(&'static [u8]),
    /// Answers every call itself, with these headers.
    Answer(&'static [(&'static str, &'static str)]),
}

#[derive(Default)]
struct Traffic {
    fault: Fault,
    connections: usize,
    requests: Vec<u8>,
}

/// Ends a process when a test ends, however it ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // A polite end lets the server stop the actions that it started.
        kill_process(Pid::from_child(&self.0), Signal::TERM).ok();
        self.0.wait().ok();
    }
}

pub struct Server {
    pub url: String,
    pub port: u16,
    traffic: Arc<Mutex<Traffic>>,
    _process: Running,
    folder: TempDir,
}

impl Server {
    pub fn cache() -> Self {
        Self::start(&[])
    }

    pub fn farm() -> Self {
        let runner = BUILDBOX.join("buildbox-run");
        Self::start(&["--buildbox-run", runner.to_str().unwrap(), "--runner-arg=--staging-mode=copy-or-link"])
    }

    pub fn start(options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let mut casd = Command::new(BUILDBOX.join("buildbox-casd"));
        casd.arg(format!("--bind=unix:{}", socket.display()))
            .args(["--reserved=0", "--shutdown-deadline=1"])
            .args(options);
        let mut process = Running(casd.arg(folder.path().join("store")).stdin(Stdio::null()).spawn().unwrap());
        while UnixStream::connect(&socket).is_err() {
            assert_eq!(process.0.try_wait().unwrap(), None, "buildbox-casd ended");
            thread::sleep(Duration::from_millis(10));
        }

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let traffic = Arc::<Mutex<Traffic>>::default();
        let shared = traffic.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|client| serve(client, &socket, &shared)));
        Self { url: format!("grpc://127.0.0.1:{port}"), port, traffic, _process: process, folder }
    }

    /// Applies to later connections, and forgets the traffic so far.
    pub fn set(&self, fault: Fault) {
        *self.traffic.lock().unwrap() = Traffic { fault, ..Traffic::default() };
    }

    pub fn connections(&self) -> usize {
        self.traffic.lock().unwrap().connections
    }

    pub fn was_sent(&self, bytes: &[u8]) -> bool {
        find(&self.traffic.lock().unwrap().requests, bytes).is_some()
    }

    /// The stored files that hold `bytes`.
    pub fn files_with(&self, bytes: &[u8]) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(self.folder.path()).into_iter().flatten().map(|entry| entry.into_path());
        files.filter(|path| std::fs::read(path).is_ok_and(|contents| find(&contents, bytes).is_some())).collect()
    }
}

fn serve(client: TcpStream, socket: &Path, traffic: &Arc<Mutex<Traffic>>) {
    let fault = {
        let mut traffic = traffic.lock().unwrap();
        traffic.connections += 1;
        match traffic.fault {
            Fault::CutOnceAt(mark) if traffic.connections == 1 => Fault::CutAt(mark),
            fault => fault,
        }
    };
    client.set_nodelay(true).unwrap();
    if let Fault::Answer(headers) = fault {
        thread::spawn(move || answer(client, headers));
        return;
    }
    let server = UnixStream::connect(socket).unwrap();
    let (mut from_client, mut to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    let traffic = traffic.clone();
    thread::spawn(move || {
        while let Some(bytes) = receive(&mut from_client) {
            traffic.lock().unwrap().requests.extend(&bytes);
            to_server.write_all(&bytes).ok();
        }
        to_server.shutdown(std::net::Shutdown::Both).ok();
    });
    thread::spawn(move || relay_replies(server, client, fault));
}

fn receive(stream: &mut impl Read) -> Option<Vec<u8>> {
    let mut bytes = vec![0; 1 << 18];
    let length = stream.read(&mut bytes).ok().filter(|&length| length > 0)?;
    bytes.truncate(length);
    Some(bytes)
}

fn relay_replies(mut server: UnixStream, mut client: TcpStream, fault: Fault) {
    // Reading goes on while earlier replies wait, so that delays overlap as they do on a real link.
    let (sender, replies) = mpsc::channel();
    thread::spawn(move || {
        std::iter::from_fn(|| receive(&mut server)).try_for_each(|bytes| sender.send((Instant::now(), bytes)))
    });
    for (arrival, mut bytes) in replies {
        match fault {
            Fault::Delay(delay) => thread::sleep(delay.saturating_sub(arrival.elapsed())),
            Fault::StallAt(mark) if find(&bytes, mark).is_some() => return,
            Fault::CutAt(mark) if let Some(at) = find(&bytes, mark) => {
                client.write_all(&bytes[..at + mark.len() / 2]).ok();
                break;
            }
            Fault::Corrupt(mark) => {
                while let Some(at) = find(&bytes, mark) {
                    bytes[at] ^= 1;
                }
            }
            _ => {}
        }
        client.write_all(&bytes).ok();
    }
    client.shutdown(std::net::Shutdown::Both).ok();
}

/// As little of HTTP/2 as it takes to end each call with `headers`.
fn answer(mut client: TcpStream, headers: &[(&str, &str)]) -> std::io::Result<()> {
    const HEADERS: u8 = 1;
    const SETTINGS: u8 = 4;
    const END_STREAM_AND_HEADERS: u8 = 5;
    let text = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
    let block: Vec<_> = headers.iter().flat_map(|(name, value)| [vec![0], text(name), text(value)].concat()).collect();
    client.read_exact(&mut [0; 24])?;
    client.write_all(&[0, 0, 0, SETTINGS, 0, 0, 0, 0, 0])?;
    loop {
        let mut head = [0; 9];
        client.read_exact(&mut head)?;
        client.read_exact(&mut vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize])?;
        if head[3] == HEADERS {
            client.write_all(
                &[&[0, 0, block.len() as u8, HEADERS, END_STREAM_AND_HEADERS], &head[5..], &block].concat(),
            )?;
        }
    }
}
