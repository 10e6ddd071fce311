//! The shared cache and the build farm, against buildbox-casd.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod farm;
mod flaky;
mod servers;
mod trust;

use servers::Server;
use support::{Project, Run, run};

const MODULES: u64 = 6;
/// Stands in the object of the module `words`, where a proxy can find it.
const WORDS: &str = "words that cross the network";

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A teammate's copy of one project, with an empty cache of its own.
struct Checkout(Project);

impl std::ops::Deref for Checkout {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Checkout {
    fn new() -> Self {
        let words = format!("export def words() -> ptr[int8]:\n    return \"{WORDS}\"\n");
        let mut main = "import words\nextern def puts(text: ptr[int8]) -> int32\n".to_owned();
        main += "def main() -> int:\n    puts(words())\n    return part1() + part2() + part3() + part4() - 10\n";
        let project = Project::new(&[("src/words.pyxc", &words)]);
        for part in 1..=4 {
            project.write(
                &format!("src/part{part}.pyxc"),
                format!("export def part{part}() -> int:\n    return {part}\n"),
            );
            main += &format!("import part{part}\n");
        }
        project.write("src/main.pyxc", main);
        Self(project)
    }

    /// With `settings` under `[remote]` in its manifest.
    fn with_remote(settings: &str) -> Self {
        let checkout = Self::new();
        checkout.write("pyxc.toml", format!("{}[remote]\n{settings}\n", support::MANIFEST));
        checkout
    }

    fn configure(&self, text: &str) {
        self.write("../config/pyxc/config.toml", text);
    }

    /// The long wait keeps a busy machine from passing for a dead server.
    fn build(&self, variables: Variables, options: &[&str]) -> Run {
        let mut command = self.command(&["build", "--message-format", "json"]);
        run(command.args(options).env("PYXC_REMOTE_TIMEOUT", "120").envs(variables.iter().copied()))
    }

    fn download(&self, server: &Server) -> Run {
        self.build(&[("PYXC_REMOTE_CACHE", &server.url)], &[])
    }

    fn upload(&self, server: &Server, options: &[&str]) -> Run {
        self.build(&[("PYXC_REMOTE_CACHE", &server.url), ("PYXC_REMOTE_UPLOAD", "1")], options)
    }

    #[track_caller]
    fn assert_prints(&self, words: &str) {
        assert_eq!(self.output().trim_end(), words);
    }

    fn program(&self, profile: &str) -> Vec<u8> {
        std::fs::read(self.path(&format!("build/{profile}/app"))).unwrap()
    }
}

impl Run {
    /// Asserts a successful build.
    #[track_caller]
    fn compiled(self, modules: u64) -> Self {
        let this = self.success();
        assert_eq!(this.finished()["compiled"], modules, "{}", this.stdout);
        this
    }

    /// Asserts a successful build.
    #[track_caller]
    fn warned(self, times: usize) -> Self {
        let this = self.success();
        assert_eq!(this.events("diagnostic").len(), times, "{}", this.stdout);
        this
    }
}

/// A cache that holds the project.
fn warm_server() -> Server {
    let server = Server::cache();
    Checkout::new().upload(&server, &[]).compiled(MODULES).warned(0);
    server
}

/// Makes the server's entry for `words` name an object that prints something else, as a bad upload would.
fn poison(server: &Server) -> String {
    use sha2::{Digest, Sha256};
    let hash = |path: &std::path::Path| {
        Sha256::digest(std::fs::read(path).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    let (other, lie) = (Checkout::new(), WORDS.to_uppercase());
    other.replace("src/words.pyxc", WORDS, &lie);
    other.upload(server, &[]).compiled(1);
    let [right, wrong] = [WORDS, &lie].map(|words| {
        let object = hash(&server.files_with(words.as_bytes())[0]);
        server.files_with(object.as_bytes()).pop().expect("an entry names the object")
    });
    std::fs::remove_file(&right).unwrap();
    std::fs::copy(wrong, right).unwrap();
    lie
}
