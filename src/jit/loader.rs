//! The objects that are loaded, and which of them gives each name.

use std::ffi::{CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use compact_str::CompactString;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object as _, ObjectSymbol};
use oxc_index::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::far;
use super::library;
use super::orc::{Orc, Tracker};

/// How the name of each object's tables begins.
pub const TRACES_PREFIX: &str = "pyxc.traces.";

define_index_type! { pub struct ObjectHandle = u32; }

/// Code that was loaded stays until the process ends, since it may have registered itself with `atexit`.
pub struct Jit {
    pub(super) orc: Orc,
    pub(super) objects: IndexVec<ObjectHandle, LoadedObject>,
    definitions: FxHashMap<CompactString, Provider>,
    far: far::Addresses,
    pub(super) is_watching: bool,
}

/// The error for names that nothing defines.
#[derive(Debug)]
pub struct Undefined(pub Vec<String>);

impl std::fmt::Display for Undefined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "undefined symbols: {}", self.0.join(", "))
    }
}

// SAFETY: ORC's objects belong to no thread, and every use of them goes through `&mut self`.
unsafe impl Send for Jit {}

#[derive(Default)]
pub(super) struct LoadedObject {
    /// Until it is linked.
    bytes: Vec<u8>,
    /// Each name that it leaves undefined or lets another object define, and whether it can do without.
    needs: Vec<(CompactString, bool)>,
    /// Once it is linked.
    pub(super) tracker: Option<Tracker>,
    /// The name of its traces, and once that has been looked up, their address instead.
    pub(super) traces_name: Option<CompactString>,
    pub(super) traces: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Provider {
    Strong(ObjectHandle),
    /// Weak, or in an archive.
    Replaceable(ObjectHandle),
    /// Found in a shared library, and already given to ORC.
    Process,
}

impl Provider {
    fn object(self) -> Option<ObjectHandle> {
        match self {
            Self::Strong(handle) | Self::Replaceable(handle) => Some(handle),
            Self::Process => None,
        }
    }
}

impl Jit {
    /// `libraries` are names as `-l` takes them, looked for in `search` and then in the system's folders.
    /// The C and maths libraries are always there.
    pub fn new(libraries: &[String], search: &[PathBuf]) -> Result<Self> {
        let mut session = Self {
            orc: Orc::new()?,
            objects: IndexVec::new(),
            definitions: FxHashMap::default(),
            far: FxHashMap::default(),
            is_watching: false,
        };
        library::open_shared(Path::new("libm.so.6"))?;
        for name in libraries {
            for member in library::open(name, search)? {
                session.register(member, Provider::Replaceable)?;
            }
        }
        Ok(session)
    }

    pub fn add(&mut self, object: &[u8]) -> Result<ObjectHandle> {
        self.register(object.to_vec(), Provider::Strong)
    }

    /// Forgets an object that no other has come to depend on.
    pub fn remove(&mut self, handle: ObjectHandle) -> Result<()> {
        self.definitions.retain(|_, definition| definition.object() != Some(handle));
        self.far.retain(|name, _| self.definitions.contains_key(name));
        std::mem::take(&mut self.objects[handle]).tracker.map_or(Ok(()), Tracker::remove)
    }

    /// Links whatever the symbol needs. After an error for undefined names, the session is as it was.
    pub fn address(&mut self, symbol: &str) -> Result<usize> {
        self.link(symbol)?;
        self.orc.lookup(symbol)
    }

    /// Calls a function that has no parameters and no result.
    pub fn call(&mut self, symbol: &str) -> Result<()> {
        let address = self.address(symbol)?;
        // SAFETY: running the user's program is the purpose, and it is trusted as a C program would be.
        unsafe { std::mem::transmute::<usize, extern "C" fn()>(address)() };
        flush();
        Ok(())
    }

    /// Calls C's `main` and gives its result. The first argument is the program's name.
    pub fn run_main(&mut self, arguments: &[impl AsRef<OsStr>]) -> Result<i32> {
        type Main = extern "C" fn(c_int, *const *const c_char) -> c_int;
        let address = self.address("main")?;
        // Leaked, because C lets a program keep its arguments until it has exited.
        let mut vector = Vec::new();
        for argument in arguments {
            vector.push(CString::new(argument.as_ref().as_bytes())?.into_raw().cast_const());
        }
        vector.push(null());
        self.announce_traces()?;
        // SAFETY: as in `call`. Rust ignores a closed pipe and handles faults, but a C program starts with neither.
        let status = unsafe {
            for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
            std::mem::transmute::<usize, Main>(address)(arguments.len().try_into()?, vector.leak().as_ptr())
        };
        flush();
        Ok(status)
    }

    fn register(&mut self, bytes: Vec<u8>, strength: fn(ObjectHandle) -> Provider) -> Result<ObjectHandle> {
        let handle = self.objects.next_idx();
        let (mut needs, mut offers) = (Vec::new(), Vec::new());
        for symbol in ElfFile64::<LittleEndian>::parse(&*bytes)?.symbols().filter(ObjectSymbol::is_global) {
            let name = CompactString::from(symbol.name()?);
            // The table is one that ORC makes for each object.
            if (symbol.is_undefined() || symbol.is_weak()) && name != "_GLOBAL_OFFSET_TABLE_" {
                needs.push((name.clone(), symbol.is_weak()));
            }
            if !symbol.is_undefined() {
                offers.push((name, if symbol.is_weak() { Provider::Replaceable(handle) } else { strength(handle) }));
            }
        }
        let traces_name = offers.iter().map(|(name, _)| name).find(|name| name.starts_with(TRACES_PREFIX)).cloned();
        for (name, offer) in offers {
            let current = self.definitions.entry(name).or_insert(offer);
            if let (Provider::Replaceable(other), Provider::Strong(_)) = (*current, offer)
                && self.objects[other].tracker.is_none()
            {
                *current = offer;
            }
        }
        Ok(self.objects.push(LoadedObject { bytes, needs, traces_name, ..LoadedObject::default() }))
    }

    fn link(&mut self, symbol: &str) -> Result<()> {
        let mut pending = vec![(symbol, false)];
        let mut seen = FxHashSet::default();
        let (mut reached, mut found, mut missing) = (Vec::new(), FxHashMap::default(), Vec::new());
        while let Some((name, is_optional)) = pending.pop() {
            match self.definitions.get(name).map(|definition| definition.object()) {
                Some(Some(handle)) if self.objects[handle].tracker.is_none() && seen.insert(handle) => {
                    reached.push(handle);
                    pending.extend(
                        self.objects[handle].needs.iter().map(|(name, is_optional)| (name.as_str(), *is_optional)),
                    );
                }
                Some(_) => {}
                None if found.contains_key(name) => {}
                None => match library::find_symbol(name) {
                    Some(address) => _ = found.insert(CompactString::from(name), address),
                    None if is_optional => {}
                    None => missing.push(name.to_string()),
                },
            }
        }
        missing.sort();
        missing.dedup();
        ensure!(missing.is_empty(), Undefined(missing));

        for (name, address) in found {
            self.orc.define(&name, address)?;
            self.definitions.insert(name, Provider::Process);
        }
        // Of several weak definitions ORC keeps the first that it is given, and `register` chose the first too.
        reached.sort();
        let mut objects: Vec<_> =
            reached.iter().map(|&handle| std::mem::take(&mut self.objects[handle].bytes)).collect();
        far::place(&mut objects, &mut self.far)?;
        for (handle, bytes) in reached.into_iter().zip(objects) {
            self.objects[handle].tracker = Some(self.orc.add(&bytes)?);
        }
        Ok(())
    }
}

fn flush() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(null_mut()) };
}
