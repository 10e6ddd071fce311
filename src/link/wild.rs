//! Links with libwild, which is given what the driver would give `ld`.

use std::ffi::OsString;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::elf::{FileHeader64, SHF_ALLOC, SHF_MERGE, SHF_STRINGS};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};

use super::elf;
use super::invocation::Invocation;
use super::libraries::always_loaded;
use super::{Argument, build_id, worker};
use crate::toolchain::LinkLine;

const OPTIONS: [&str; 4] = [
    // As with the driver, an undefined symbol is an error even in code that is never called.
    "--no-gc-sections",
    // Writing through a mapping is no faster, and on a full disk it ends in SIGBUS.
    "--no-mmap-output-file",
    "--no-update-in-place",
    // Four groups of objects for each thread. The default, at least 150 groups, suits far larger programs.
    "--wild-experiments=_,_,4,8",
];

/// Fails if libwild refuses, or if a path is not UTF-8 and so cannot be passed to it.
pub fn link(invocation: &Invocation, line: &LinkLine) -> bool {
    let mut arguments: Vec<OsString> = vec!["ld".into(), "-o".into(), invocation.job.draft().into()];
    arguments.extend(invocation.libraries.folders().iter().flat_map(|folder| ["-L".into(), folder.into()]));
    arguments.extend(line.before.iter().filter(|word| !word.starts_with("-L")).map(|word| exact(invocation, word)));
    arguments.extend(OPTIONS.map(Into::into));
    arguments.push(build_id::option().into());
    // libwild divides its work only for a pool of its own. Ours waits meanwhile, so the job count is kept.
    arguments.push(format!("--threads={}", rayon::current_num_threads()).into());
    arguments.extend(invocation.leading_options());
    arguments.push("--whole-archive".into());
    arguments.extend(invocation.bundles.iter().map(Into::into));
    arguments.push("--no-whole-archive".into());
    for argument in invocation.job.libraries_and_flags() {
        if let Argument::Library(name) = argument {
            // libwild heeds only the first mention of a file.
            let library = exact(invocation, &format!("-l{name}"));
            arguments.extend(if invocation.libraries.is_neighbour(&name) {
                always_loaded(library).into()
            } else {
                vec![library]
            });
        }
    }
    arguments.extend(invocation.trailing_options());
    arguments.extend(line.after.iter().map(|word| exact(invocation, word)));

    let arguments: Option<Vec<&str>> = arguments.iter().map(|argument| argument.to_str()).collect();
    arguments.is_some_and(|arguments| worker::run_linker(&arguments)) && forget_merging(&invocation.job.draft()).is_ok()
}

/// libwild gives `.rodata` the entry size of its last group of objects, and the groups depend on the number of threads.
/// Nothing merges a linked file's sections again, so they need not say how.
fn forget_merging(draft: &Path) -> anyhow::Result<()> {
    let file = fs_err::OpenOptions::new().read(true).write(true).open(draft)?.into_file();
    let reader = &ReadCache::new(&file);
    let start = FileHeader64::<LittleEndian>::parse(reader)?.e_shoff(LittleEndian);
    let mut sections = elf::sections(reader)?.iter().as_slice().to_vec();
    for section in sections.iter_mut().filter(|it| it.sh_flags(LittleEndian).contains(SHF_ALLOC | SHF_MERGE)) {
        section.sh_flags.set(LittleEndian, section.sh_flags(LittleEndian).without(SHF_MERGE | SHF_STRINGS));
        section.sh_entsize.set(LittleEndian, 0);
    }
    Ok(file.write_all_at(object::bytes_of_slice(&sections), start)?)
}

/// Names a library by its file. libwild would prefer a shared library in any folder to an archive in an earlier one.
fn exact(invocation: &Invocation, word: &str) -> OsString {
    let name = word.strip_prefix("-l").filter(|name| !name.starts_with(':'));
    match name.and_then(|name| invocation.libraries.file_of(name)?.file_name()) {
        Some(file) => OsString::from_iter(["-l:".as_ref(), file]),
        None => word.into(),
    }
}
