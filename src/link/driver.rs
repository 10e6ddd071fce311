//! Links by running the C compiler driver, and reads its complaints.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Context;

use super::invocation::Invocation;
use super::{Argument, LinkError, LinkJob, OutputKind};
use crate::diagnostic::{Diagnostic, display_path};
use crate::toolchain::Toolchain;

/// How GNU ld, gold, lld and mold introduce the name of an undefined symbol.
const UNDEFINED: [&str; 3] = ["undefined reference to ", "undefined symbol: ", "undefined hidden symbol: "];

const MOST_LINES_SHOWN: usize = 40;

pub fn link(invocation: &Invocation) -> Result<(), LinkError> {
    let job = invocation.job;
    let kind = if job.kind == OutputKind::Shared { "-shared" } else { "-pie" };
    let mut arguments: Vec<OsString> = vec![kind.into(), "-o".into(), job.draft().into()];
    let for_linker = |options: Vec<OsString>| options.into_iter().flat_map(|it| Argument::for_linker(it).words());
    // Not every driver asks for one by itself.
    let mut usual =
        job.link_line(invocation.toolchain).into_iter().flat_map(|line| line.before.iter().chain(&line.after));
    arguments.extend((!usual.any(|word| word.starts_with("--build-id"))).then(|| "-Wl,--build-id".into()));
    arguments.extend(for_linker(invocation.leading_options()));
    arguments.extend(whole_archives(&invocation.bundles));
    arguments.extend(job.libraries_and_flags().flat_map(|argument| argument.words()));
    arguments.extend(for_linker(invocation.trailing_options()));
    match run(job, &mut command(job, invocation.toolchain, &arguments)?) {
        Err(LinkError::Failed(failure)) => {
            Err(invocation.libraries.explain(job, &failure.notes.concat()).unwrap_or(LinkError::Failed(failure)))
        }
        result => result,
    }
}

pub fn whole_archives(archives: &[PathBuf]) -> impl Iterator<Item = OsString> {
    let archives = archives.iter().map(Into::into);
    ["-Wl,--whole-archive".into()].into_iter().chain(archives).chain(["-Wl,--no-whole-archive".into()])
}

/// The driver with `arguments` in a response file, which has no limit on its length.
pub fn command(job: &LinkJob, toolchain: &Toolchain, arguments: &[OsString]) -> std::io::Result<Command> {
    let mut text = Vec::new();
    for argument in arguments.iter().filter(|argument| !argument.is_empty()) {
        text.push(b'"');
        for &byte in argument.as_encoded_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend_from_slice(b"\"\n");
    }
    let path = job.work_folder.join("arguments");
    fs_err::write(&path, text)?;
    let mut reference = OsString::from("@");
    reference.push(path);
    let mut command = toolchain.command();
    command.arg(reference);
    Ok(command)
}

pub fn run(job: &LinkJob, command: &mut Command) -> Result<(), LinkError> {
    let program = command.get_program().display().to_string();
    let output = command.current_dir(&job.base).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run `{program}` to link {}", display_path(&job.output)))?;
    if output.status.success() {
        return Ok(());
    }
    let words = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let mut undefined: Vec<String> = words.lines().filter_map(undefined_symbol).map(String::from).collect();
    if !undefined.is_empty() {
        undefined.sort();
        undefined.dedup();
        return Err(LinkError::Undefined(undefined));
    }
    let lines: Vec<_> = words.lines().take(MOST_LINES_SHOWN).map(|line| without_bundles(job, line)).collect();
    let mut failure = Diagnostic::error(format!("cannot link {}", display_path(&job.output)));
    if !lines.is_empty() {
        failure = failure.note(lines.join("\n"));
    }
    Err(LinkError::Failed(Box::new(failure.note(format!("`{program}` ended with {}", output.status)))))
}

fn undefined_symbol(line: &str) -> Option<&str> {
    let (_, rest) = UNDEFINED.iter().find_map(|phrase| line.split_once(phrase))?;
    Some(rest.trim_start_matches("symbol ").trim_matches(['`', '\'']))
}

/// Shortens `FOLDER/KEY.a(name)` to `(name)`: the user knows modules, not bundles.
fn without_bundles(job: &LinkJob, line: &str) -> String {
    let folder = format!("{}/", job.work_folder.display());
    let mut parts = line.split(&folder);
    let mut shortened = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.trim_start_matches(|c: char| c.is_ascii_hexdigit()).strip_prefix(".a") {
            Some(rest) => shortened += rest,
            None => shortened.extend([&folder, part]),
        }
    }
    shortened
}
