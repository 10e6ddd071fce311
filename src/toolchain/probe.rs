//! Finds the driver and asks it what it would do.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};

use super::driver::{Driver, LinkLine, Toolchain};
use super::variables::{CHOICE_VARIABLES, DRIVER_VARIABLES, may_depend_on_folder, program_folders, settings};
use crate::cache::{Inputs, Key, PYXC_BUILD, Store};
use crate::target::Target;

/// Stands for the objects on a link line. clang insists on a file that exists.
const PLACEHOLDER: &str = "/dev/null";

impl Toolchain {
    pub fn discover(target: Target, store: &Store) -> Result<Self> {
        let mut inputs = Inputs::default();
        for name in settings(target).chain(CHOICE_VARIABLES.map(String::from)) {
            inputs.variable(&name);
        }
        let folder = may_depend_on_folder(target).then(|| env::current_dir().unwrap_or_default().into_os_string());
        let key = Key::of(&(PYXC_BUILD, "toolchain", target, &inputs, folder));
        if let Some(known) = store.get_value::<Self>(key).filter(|known| known.inputs.hold()) {
            return Ok(known);
        }
        let toolchain = probe(target, inputs)?;
        store.put_value(key, &toolchain)?;
        Ok(toolchain)
    }
}

fn probe(target: Target, mut inputs: Inputs) -> Result<Toolchain> {
    let mut driver = find_driver(target)?;
    let program = find_program(Path::new(&driver.program), &mut inputs).with_context(|| {
        format!("cannot find the C compiler `{}`; install gcc or clang, or name one in CC", driver.program.display())
    })?;
    driver.program = program.clone().into();

    let search = ask(&driver, &["-E", "-v", "-xc", PLACEHOLDER])?;
    let compile = ask(&driver, &["-###", "-c", "-xc", PLACEHOLDER])?;
    let executable = ask(&driver, &["-###", "-pie", PLACEHOLDER])?;
    let shared = ask(&driver, &["-###", "-shared", PLACEHOLDER])?;
    let (compile, executable, shared) = (answer(compile), answer(executable), answer(shared));
    let [compile, executable, shared] = [compile, executable, shared].map(Result::unwrap_or_default);

    // Behind a wrapper, the real compiler shows up as its first argument or in what it reports.
    let mut helpers: Vec<OsString> = driver.arguments.first().cloned().into_iter().collect();
    helpers.extend(compile.lines().filter_map(|line| line.strip_prefix("COLLECT_GCC=")).map(OsString::from));
    helpers.extend(commands(&compile).chain(commands(&executable)).map(|words| words[0].clone().into()));
    helpers.push("ld".into());
    let mut programs = vec![program];
    for helper in helpers.iter().filter(|helper| !helper.as_encoded_bytes().starts_with(b"-")) {
        programs.extend(find_program(Path::new(helper), &mut inputs).filter(|found| !programs.contains(found)));
    }
    let contents: Vec<_> = programs.iter().map(|program| hash_file(program)).collect();
    let version = compile.lines().find(|line| line.contains(" version "));
    let identity = Key::of(&(target, contents, version, &driver.arguments, DRIVER_VARIABLES.map(env::var_os)));

    let search = answer(search).with_context(|| format!("the C compiler {} does not work", programs[0].display()))?;
    let include_folders = include_folders(&search, &mut inputs);
    let (executable, shared) = (link_line(&executable), link_line(&shared));
    Ok(Toolchain { target, driver, identity, inputs, include_folders, executable, shared })
}

fn find_driver(target: Target) -> Result<Driver> {
    let mut build = cc::Build::new();
    build.target(target.triple()).host(Target::HOST.triple());
    build.opt_level(0).debug(false).cargo_metadata(false).cargo_warnings(false);
    build.no_default_flags(true).inherit_rustflags(false).warnings(false).extra_warnings(false);
    let tool = build.try_get_compiler().context("cannot find a C compiler")?;
    let command = tool.to_command();
    let mut arguments: Vec<OsString> = command.get_args().map(Into::into).collect();
    // The crate either turns warnings on or silences them, ahead of the user's flags.
    if tool.args().first().is_some_and(|first| first == "-w") {
        arguments.remove(arguments.len() - tool.args().len());
    }
    Ok(Driver { program: command.get_program().into(), arguments })
}

/// Looks a program up as the shell would, and records each place that it tried.
pub fn find_program(name: &Path, inputs: &mut Inputs) -> Option<PathBuf> {
    let folders = if name.components().count() > 1 { vec![PathBuf::new()] } else { program_folders() };
    folders.iter().filter_map(|folder| std::path::absolute(folder.join(name)).ok()).find(|path| {
        if inputs.paths().all(|(known, _)| known != path) {
            inputs.path(path);
        }
        path.is_file() && access(path, Access::EXEC_OK).is_ok()
    })
}

/// A program that may be run but not read is known by its version alone.
fn hash_file(path: &Path) -> Option<blake3::Hash> {
    Some(blake3::Hasher::new().update_reader(std::fs::File::open(path).ok()?).ok()?.finalize())
}

fn ask(driver: &Driver, arguments: &[&str]) -> Result<Child> {
    let mut command = driver.command();
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    command.spawn().with_context(|| format!("cannot run the C compiler {}", driver.program.display()))
}

fn answer(question: Child) -> Result<String> {
    let output = question.wait_with_output()?;
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    let errors = || text.lines().filter(|line| line.contains("error: ")).collect::<Vec<_>>().join("\n");
    ensure!(output.status.success(), "{}\n{}", output.status, errors());
    Ok(text)
}

/// The commands that `-###` prints, each on an indented line.
fn commands(answer: &str) -> impl Iterator<Item = Vec<String>> {
    answer.lines().filter(|line| line.starts_with(' ')).filter_map(shlex::split).filter(|words| !words.is_empty())
}

fn include_folders(answer: &str, inputs: &mut Inputs) -> Vec<PathBuf> {
    let absolute = |folder: &str| std::path::absolute(folder).ok();
    // One of these would join the list if it appeared.
    let absent = answer.lines().filter_map(|line| line.strip_prefix("ignoring nonexistent directory "));
    for folder in absent.filter_map(|folder| absolute(folder.trim_matches('"'))) {
        inputs.path(&folder);
    }
    let list = answer.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
    list.map_while(|line| line.strip_prefix(' ')).filter_map(absolute).collect()
}

fn link_line(answer: &str) -> Option<LinkLine> {
    let mut words = commands(answer).last()?.into_iter().skip(1);
    let mut arguments = Vec::new();
    while let Some(word) = words.next() {
        if word == "-o" || word == "-plugin" {
            words.next();
        } else if !word.starts_with("-plugin-opt") {
            arguments.push(word);
        }
    }
    let objects = arguments.iter().position(|word| word == PLACEHOLDER)?;
    Some(LinkLine { before: arguments[..objects].to_vec(), after: arguments[objects + 1..].to_vec() })
}
