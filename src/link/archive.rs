//! Archives in the `ar` format: bundles for the linker, and static libraries for C.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use object::read::archive::ArchiveFile;

use super::{LinkError, LinkJob, driver};
use crate::toolchain::Toolchain;

/// An archive without a symbol index, which a linker does not need when it takes every member.
pub fn pack(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut names = String::new();
    let mut references = Vec::new();
    for (name, _) in members {
        references.push(format!("/{}", names.len()));
        names += &name.replace(['/', '\n'], ".");
        names += "/\n";
    }
    let mut archive =
        Vec::with_capacity(names.len() + members.iter().map(|(_, bytes)| bytes.len() + 128).sum::<usize>());
    archive.extend_from_slice(&object::archive::MAGIC);
    let mut append = |name: &str, bytes: &[u8]| {
        let header = format!("{name:<16}{zero:<12}{zero:<6}{zero:<6}{:<8}{:<10}`\n", 644, bytes.len(), zero = 0);
        archive.extend_from_slice(header.as_bytes());
        archive.extend_from_slice(bytes);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    };
    append("//", names.as_bytes());
    references.iter().zip(members).for_each(|(reference, (_, bytes))| append(reference, bytes));
    archive
}

/// The names and bytes of the members.
pub fn unpack(archive: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let members = ArchiveFile::parse(archive).ok()?.members();
    members.map(|member| member.and_then(|member| Ok((member.name(), member.data(archive)?))).ok()).collect()
}

/// Writes the draft of a static library. It has one member, so that using any of it runs all of its constructors,
/// and so that its hidden symbols can be made local.
pub fn write_library(job: &LinkJob, toolchain: &Toolchain, bundles: &[PathBuf]) -> Result<(), LinkError> {
    let member = job.work_folder.join(job.output.file_name().unwrap_or_default()).with_extension("o");
    // Were groups kept, another library's copy of a generic instance could displace the one that local symbols name.
    let options = ["-r", "-nostdlib", "-Wl,--force-group-allocation,--build-id=none", "-o"];
    let mut arguments: Vec<OsString> = options.map(Into::into).into();
    arguments.push(member.clone().into());
    arguments.extend(driver::whole_archives(bundles));
    driver::run(job, &mut driver::command(job, toolchain, &arguments)?)?;
    driver::run(job, Command::new("objcopy").arg("--localize-hidden").arg(&member))?;
    driver::run(job, Command::new("ar").arg("rcsD").arg(job.draft()).arg(&member))
}

/// Joins objects into one.
pub fn merge(toolchain: &Toolchain, objects: &[Vec<u8>]) -> anyhow::Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let (mut command, merged) = (toolchain.command(), scratch.path().join("merged.o"));
    command.args(["-r", "-nostdlib", "-Wl,--build-id=none", "-o"]).arg(&merged);
    for (position, bytes) in objects.iter().enumerate() {
        let path = scratch.path().join(format!("{position}.o"));
        fs_err::write(&path, bytes)?;
        command.arg(path);
    }
    let output = command.output()?;
    anyhow::ensure!(output.status.success(), "cannot join objects: {}", String::from_utf8_lossy(&output.stderr));
    Ok(fs_err::read(merged)?)
}
