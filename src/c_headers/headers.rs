//! The headers of one build: finds each, and shares it between the modules that import it.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::clang::Libclang;
use super::header::{FoundHeader, Header, HeadersReport};
use super::preprocess::Setup;
use crate::c_compiler::Settings;
use crate::c_compiler::compile::{CompileOptions, user_flags};
use crate::c_compiler::flags::Flag;
use crate::c_compiler::footprint::portable;
use crate::cache::{Inputs, Key, PYXC_BUILD, Stamp, Store};
use crate::diagnostic::{Diagnostic, display_path};
use crate::toolchain::Toolchain;

type Opened = Result<Arc<Header>, Diagnostic>;
type OpenedHeaders<K> = Mutex<FxHashMap<K, Arc<OnceLock<Opened>>>>;

pub struct Headers {
    store: Arc<Store>,
    toolchain: Arc<Toolchain>,
    options: CompileOptions,
    libclang: OnceLock<Result<Libclang, Diagnostic>>,
    by_import: OpenedHeaders<(String, PathBuf, Key)>,
    by_request: OpenedHeaders<(Key, Option<PathBuf>)>,
    inputs: Mutex<Inputs>,
}

impl Headers {
    pub fn new(store: Arc<Store>, toolchain: Arc<Toolchain>, options: CompileOptions) -> Self {
        // Debug information changes no declaration, and would name the folder.
        let options = CompileOptions { debug: false, ..options };
        let (libclang, by_import, by_request, inputs) = Default::default();
        Self { store, toolchain, options, libclang, by_import, by_request, inputs }
    }

    /// Loads libclang if the store has never seen a header, for a caller that has other things to wait for.
    pub fn preload(store: &Store) {
        if store.get(last_libclang_key()).is_none() {
            // `open` reports a failure.
            let _ = Libclang::locate(&mut Inputs::default()).and_then(|libclang| libclang.load());
        }
    }

    /// The header that `import "spelling"` means in a file of the folder `beside`, which is absolute.
    pub fn open(&self, spelling: &str, beside: &Path, settings: &Settings) -> Result<Arc<Header>, Diagnostic> {
        once(&self.by_import, (spelling.to_owned(), beside.to_owned(), settings.identity), || {
            let mut inputs = Inputs::default();
            let opened = self.find_and_open(spelling, beside, settings, &mut inputs);
            self.inputs.lock().extend(&inputs);
            opened
        })
    }

    /// Stores what was converted, and lets go of the parses. Call it after the last [`Header::shim_object`].
    pub fn finish(&self) -> HeadersReport {
        let mut report = HeadersReport { inputs: self.inputs.lock().clone(), ..Default::default() };
        for header in self.by_request.lock().values().filter_map(|opened| opened.get()?.as_ref().ok()) {
            header.finish(&mut report);
        }
        report
    }

    fn find_and_open(&self, spelling: &str, beside: &Path, settings: &Settings, inputs: &mut Inputs) -> Opened {
        let root = &settings.root;
        let flags = settings.flags.iter().cloned().chain(user_flags(&self.toolchain));
        let mut flags: Vec<_> = flags.filter(Flag::affects_headers).collect();
        let system_folders = self.toolchain.include_folders();
        let searched = flags.iter().filter_map(Flag::folder).chain(system_folders.iter().map(AsRef::as_ref));
        let places: Vec<_> = [beside].into_iter().chain(searched).map(|folder| folder.join(spelling)).collect();
        let Some(found) = places.iter().position(|path| inputs.path(path) != Stamp::Absent && path.is_file()) else {
            return Err(not_found(spelling, &places));
        };
        let path: PathBuf = places[found].components().collect();

        // A header that is searched for must be found by the compiler too, or its `#include_next` would go astray.
        let is_searched = found > 0 && !spelling.contains(['>', '\n']) && !flags.iter().any(Flag::is_for_quotes_only);
        let text = if is_searched { format!("#include <{spelling}>\n") } else { String::new() };
        flags.extend((!is_searched).then(|| Flag::new("-include", &path)));

        // Packages share a header only if none of them has a say in it.
        let is_private = !flags.is_empty() || path.starts_with(root);
        let relative_flags: Vec<_> = flags.iter().map(|flag| flag.relative_to(root)).collect();
        let name = Key::of(&(is_private.then_some(&settings.package), portable(&path, root), &text, relative_flags));
        once(&self.by_request, (name, is_private.then(|| root.clone())), || {
            let root = if is_private { root } else { Path::new("/") };
            let libclang = self.libclang.get_or_init(|| self.locate_libclang(inputs)).clone()?;
            let (store, toolchain, options) = (self.store.clone(), self.toolchain.clone(), self.options.clone());
            let setup = Setup { store, toolchain, root: root.to_owned(), options, flags };
            Header::open(FoundHeader { path, name, text, setup, libclang }, inputs).map(Arc::new)
        })
    }

    /// Without libclang, the answers of the one that was used last still serve.
    fn locate_libclang(&self, inputs: &mut Inputs) -> Result<Libclang, Diagnostic> {
        let key = last_libclang_key();
        let last = self.store.get_value::<Libclang>(key);
        let libclang = match Libclang::locate(inputs) {
            Ok(found) => found,
            Err(error) => return last.map(|last| last.gone(error.clone())).ok_or(error),
        };
        if last.is_none_or(|last| Key::of(&last) != Key::of(&libclang)) {
            self.store.put_value(key, &libclang)?;
        }
        Ok(libclang)
    }
}

fn last_libclang_key() -> Key {
    Key::of(&(PYXC_BUILD, "last libclang"))
}

/// Threads that want the same key wait for the first. No other key is held up.
fn once<K: Eq + Hash>(memo: &OpenedHeaders<K>, key: K, open: impl FnOnce() -> Opened) -> Opened {
    let cell = memo.lock().entry(key).or_default().clone();
    cell.get_or_init(open).clone()
}

fn not_found(spelling: &str, places: &[PathBuf]) -> Diagnostic {
    let name = Path::new(spelling).file_name().unwrap_or_default().to_string_lossy();
    let entries = places.iter().filter_map(|place| place.parent()?.read_dir().ok()).flatten().flatten();
    let tried: Vec<_> = places.iter().map(|place| display_path(place)).collect();
    Diagnostic::error(format!("cannot find the header `{spelling}`"))
        .note(format!("tried:\n{}", tried.join("\n")))
        .suggest(&name, entries.filter_map(|entry| entry.file_name().into_string().ok()))
        .help("install the library's development package, or add the header's folder to `include` under `[c]`")
}
