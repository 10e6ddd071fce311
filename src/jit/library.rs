//! Finds the libraries that `-l` names, and symbols in them.

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::read::archive::ArchiveFile;
use object::{archive, elf};
use regex_lite::Regex;

use crate::target::Target;

/// Linker scripts may name each other in a circle.
const MAX_SCRIPT_DEPTH: u32 = 8;

unsafe extern "C" {
    fn at_quick_exit(handler: extern "C" fn()) -> c_int;
}

/// Makes a shared library part of the process, for good. A static one gives its objects instead.
pub fn open(name: &str, search: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    open_at_depth(name, search, 0).with_context(|| format!("cannot load the library `{name}`"))
}

pub fn find_symbol(name: &str) -> Option<usize> {
    let address = match name {
        // glibc links these into each executable, so only pyxc's own copies can be had.
        "atexit" => libc::atexit as *mut c_void,
        "at_quick_exit" => at_quick_exit as *mut c_void,
        // ORC gathers no section from all objects, so that of traces is empty: any one address will do.
        "__start_pyxc_traces" | "__stop_pyxc_traces" => libc::atexit as *mut c_void,
        "pthread_atfork" => libc::pthread_atfork as *mut c_void,
        // SAFETY: the name ends in NUL.
        _ => unsafe { libc::dlsym(libc::RTLD_DEFAULT, CString::new(name).ok()?.as_ptr()) },
    };
    (!address.is_null()).then_some(address as usize)
}

fn open_at_depth(name: &str, search: &[PathBuf], depth: u32) -> Result<Vec<Vec<u8>>> {
    let system = ["/usr/local/lib", &format!("/usr/lib/{}", Target::HOST.name()), "/usr/lib64", "/usr/lib", "/lib"];
    let folders = search.iter().map(PathBuf::as_path).chain(system.map(Path::new));
    let mut candidates =
        folders.flat_map(|folder| ["so", "a"].map(|suffix| folder.join(format!("lib{name}.{suffix}"))));
    let path =
        candidates.find(|path| path.is_file()).with_context(|| format!("found no lib{name}.so or lib{name}.a"))?;
    let bytes = fs_err::read(&path)?;
    let mut objects = Vec::new();
    if bytes.starts_with(&elf::ELFMAG) {
        open_shared(&path)?;
    } else if bytes.starts_with(&archive::MAGIC) {
        for member in ArchiveFile::parse(&*bytes)?.members() {
            objects.push(member?.data(&*bytes)?.to_vec());
        }
    } else {
        ensure!(depth < MAX_SCRIPT_DEPTH, "{} leads back to itself", path.display());
        for input in script_inputs(&String::from_utf8_lossy(&bytes)) {
            match input.strip_prefix("-l") {
                Some(name) => objects.extend(open_at_depth(name, search, depth + 1)?),
                None => {
                    let beside = path.with_file_name(&input);
                    open_shared(if beside.is_file() { &beside } else { Path::new(&input) })?;
                }
            }
        }
    }
    Ok(objects)
}

pub fn open_shared(path: &Path) -> Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the user asked for this library, its constructors included. A failure leaves a message.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL);
        if handle.is_null() {
            bail!("{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
        }
    }
    Ok(())
}

/// The shared libraries in a script such as `GROUP ( libm.so.6 AS_NEEDED ( -lmvec ) )`.
fn script_inputs(script: &str) -> Vec<String> {
    let comment = Regex::new(r"(?s)/\*.*?\*/").expect("the pattern is valid");
    let script = comment.replace_all(script, " ");
    let words = script.split(|character: char| character.is_whitespace() || "(),".contains(character));
    words.filter(|word| word.starts_with("-l") || word.contains(".so")).map(str::to_owned).collect()
}
