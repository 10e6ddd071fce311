//! One imported header, as a set of remembered questions. libclang runs only for a question that is new.
//!
//! Invariant: every stored answer comes from the very text that the fingerprint names.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use compact_str::{CompactString, format_compact};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::agreement::{self, Refusals};
use super::clang::Libclang;
use super::convert::{HeaderNames, Parsed};
use super::declaration::{Declaration, Record, RecordName, Shim};
use super::dialect::CompilerDialect;
use super::preprocess::{Preprocessed, Setup};
use crate::c_compiler::compile::CompiledObject;
use crate::cache::{Inputs, Key, PYXC_BUILD, Stamp};
use crate::diagnostic::{Diagnostic, display_path};

pub struct Header {
    import: FoundHeader,
    fingerprint: Key,
    names: HeaderNames,
    refusals: Refusals,
    included: Vec<OsString>,
    state: Mutex<State>,
}

/// A header that has been found, and all that is needed to read it.
pub(super) struct FoundHeader {
    pub path: PathBuf,
    /// Stands for the header and its flags, wherever the tree is.
    pub name: Key,
    /// What includes it, unless a flag does.
    pub text: String,
    pub setup: Setup,
    pub libclang: Libclang,
}

#[derive(Default)]
pub struct HeadersReport {
    pub inputs: Inputs,
    /// The headers that libclang parsed.
    pub parsed: usize,
    /// The declarations and record layouts that were converted rather than found in the store.
    pub converted: usize,
}

#[derive(Default)]
struct State {
    answers: Answers,
    has_new_answers: bool,
    parsed: Option<Parsed>,
    /// Why new questions get no true answer: the header was saved meanwhile, or libclang failed.
    trouble: Option<Diagnostic>,
    report: HeadersReport,
}

#[derive(Default, Serialize, Deserialize)]
struct Answers {
    values: BTreeMap<CompactString, Option<Declaration>>,
    types: BTreeMap<CompactString, Option<Declaration>>,
    records: BTreeMap<CompactString, Option<Record>>,
}

impl Header {
    pub(super) fn open(import: FoundHeader, inputs: &mut Inputs) -> Result<Self, Diagnostic> {
        let (store, mut state) = (&import.setup.store, State::default());
        // While no file is touched, not even the stored text need be read.
        let shortcut = Key::of(&(import.key(), import.setup.root.as_os_str()));
        let known = store.get_value::<((Key, Vec<OsString>), Inputs)>(shortcut).filter(|(_, stamps)| stamps.hold());
        let known = known.and_then(|(text, stamps)| Some((store.get_value(text.0)?, text, stamps)));
        let ((fingerprint, included), (names, refusals)) = match known {
            Some((contents, text, stamps)) => {
                inputs.extend(&stamps);
                (text, contents)
            }
            None => {
                let mut stamps = Inputs::default();
                let text = import.preprocess(&mut stamps);
                inputs.extend(&stamps);
                let (text, fingerprint) = text?;
                let contents = match store.get_value(fingerprint) {
                    Some(contents) => contents,
                    None => import.survey(&text, fingerprint, &mut state)?,
                };
                let text = (fingerprint, text.headers.into_iter().map(OsString::from).collect::<Vec<_>>());
                store.put_value(shortcut, &(&text, stamps))?;
                (text, contents)
            }
        };
        state.answers = store.get_value(answers_key(fingerprint)).unwrap_or_default();
        Ok(Self { import, fingerprint, names, refusals, included, state: Mutex::new(state) })
    }

    /// Changes whenever any answer could. Read it after asking: once there is [`Self::trouble`], it is one that no
    /// later build will see.
    pub fn fingerprint(&self) -> Key {
        match self.state.lock().trouble {
            Some(_) => Key::of(&(self.fingerprint, std::time::SystemTime::now())),
            None => self.fingerprint,
        }
    }

    /// Where it was found. `..` may be part of it.
    pub fn path(&self) -> &Path {
        &self.import.path
    }

    /// Itself, and the headers that it includes from outside the system's folders.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.included.iter().map(Path::new).chain([self.path()])
    }

    /// Why some question got no true answer. The build must fail with it.
    pub fn trouble(&self) -> Option<Diagnostic> {
        self.state.lock().trouble.clone()
    }

    /// A function, variable, enumerator or macro.
    pub fn value(&self, name: &str) -> Option<Declaration> {
        self.names.values.binary_search_by(|known| known.as_str().cmp(name)).ok()?;
        self.ask(name, |answers| &mut answers.values, |parsed| parsed.value(name)).unwrap_or_else(unanswered)
    }

    /// A typedef, or else the tag of a struct, union or enum.
    pub fn type_named(&self, name: &str) -> Option<Declaration> {
        self.names.types.binary_search_by(|known| known.as_str().cmp(name)).ok()?;
        self.ask(name, |answers| &mut answers.types, |parsed| Ok(parsed.type_named(name))).unwrap_or_else(unanswered)
    }

    /// `None` if this header leaves the record incomplete, or does not know it.
    pub fn record(&self, name: &RecordName) -> Option<Record> {
        // Only a record without any name, which is displayed in parentheses, can be missing from the list.
        if !name.display.starts_with('(') {
            self.names.types.binary_search(&name.display).ok()?;
        }
        self.ask(&name.identity, |answers| &mut answers.records, |parsed| Ok(parsed.record(name))).ok()?
    }

    pub fn names(&self) -> Vec<String> {
        self.names.values.iter().chain(&self.names.types).map(|name| name.to_string()).collect()
    }

    /// One object with these shims. It also holds the header's `static` variables, so a program should ask once.
    pub fn shim_object(&self, shims: &[Shim]) -> Result<CompiledObject, Diagnostic> {
        let mut text = self.import.text.clone();
        // The `extern` gives an `inline` function a body. All give way to a C source that includes the same header.
        for name in &self.names.definitions {
            text += &format!("#undef {name}\nextern __typeof__({name}) {name} __attribute__((weak));\n");
        }
        for Shim { symbol, name, .. } in BTreeSet::from_iter(shims) {
            text += &format!("__attribute__((weak)) void *{symbol}(void) {{ return (void *)&({name}); }}\n");
        }
        let compiled = self.import.setup.run(&text, &[]);
        self.state.lock().report.inputs.extend(&compiled.inputs);
        compiled.result.map_err(|error| error.note(format!("while compiling the code in {}", self.import.display())))
    }

    pub(super) fn finish(&self, report: &mut HeadersReport) {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.has_new_answers) {
            // If they are lost, they are converted again.
            let _ = self.import.setup.store.put_value(answers_key(self.fingerprint), &state.answers);
        }
        state.parsed = None;
        report.inputs.extend(&state.report.inputs);
        report.parsed += state.report.parsed;
        report.converted += state.report.converted;
    }

    fn ask<T: Clone>(
        &self,
        name: &str,
        table: impl Fn(&mut Answers) -> &mut BTreeMap<CompactString, Option<T>>,
        convert: impl FnOnce(&mut Parsed) -> Result<Option<T>, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        let state = &mut *self.state.lock();
        if let Some(known) = table(&mut state.answers).get(name) {
            return Ok(known.clone());
        }
        let answer = self.parsed(state).and_then(convert).inspect_err(|trouble| {
            state.trouble = Some(trouble.clone());
            state.report.inputs.stamped(&self.import.path, Stamp::TooFresh);
        })?;
        table(&mut state.answers).insert(name.into(), answer.clone());
        state.has_new_answers = true;
        state.report.converted += usize::from(answer.is_some());
        Ok(answer)
    }

    fn parsed<'s>(&self, state: &'s mut State) -> Result<&'s mut Parsed, Diagnostic> {
        if let Some(trouble) = &state.trouble {
            return Err(trouble.clone());
        }
        match &mut state.parsed {
            Some(parsed) => Ok(parsed),
            empty => {
                let (text, fingerprint) = self.import.preprocess(&mut state.report.inputs)?;
                if fingerprint != self.fingerprint {
                    let message = format!("{} changed during the build", self.import.display());
                    return Err(Diagnostic::error(message).help("build again"));
                }
                let parsed = empty.insert(self.import.parse(&text, &mut state.report)?);
                parsed.refusals = self.refusals.clone();
                Ok(parsed)
            }
        }
    }
}

impl FoundHeader {
    fn key(&self) -> Key {
        Key::of(&(PYXC_BUILD, self.name, &self.setup.options, self.setup.toolchain.identity(), &self.libclang))
    }

    /// With its fingerprint.
    fn preprocess(&self, inputs: &mut Inputs) -> Result<(Preprocessed, Key), Diagnostic> {
        let text = self.setup.preprocess(&self.text, inputs).map_err(|error| self.blamed(error))?;
        let fingerprint = Key::of(&(self.key(), text.key));
        Ok((text, fingerprint))
    }

    fn parse(&self, text: &Preprocessed, report: &mut HeadersReport) -> Result<Parsed, Diagnostic> {
        report.parsed += 1;
        let shim_prefix = format_compact!("__pyxc_c_{:.12}_", self.name.to_string());
        Parsed::new(
            text,
            CompilerDialect::new(text, &self.setup.flags, self.setup.toolchain.target()),
            self.libclang.clone(),
            shim_prefix,
        )
    }

    /// Reads a text that is new, and stores what holds for all questions about it.
    fn survey(
        &self,
        text: &Preprocessed,
        fingerprint: Key,
        state: &mut State,
    ) -> Result<(HeaderNames, Refusals), Diagnostic> {
        let parsed = state.parsed.insert(self.parse(text, &mut state.report)?);
        parsed.refusals =
            agreement::judge(&self.setup, &text.code, &parsed.claims()).map_err(|error| self.blamed(error))?;
        let contents = (parsed.names(), parsed.refusals.clone());
        self.setup.store.put_value(fingerprint, &contents)?;
        Ok(contents)
    }

    /// The C compiler's error, as one that can be shown at the import.
    fn blamed(&self, mut error: Diagnostic) -> Diagnostic {
        let summary = format!("the header {} has an error: {}", self.display(), error.message);
        let (message, place) = (std::mem::replace(&mut error.message, summary), error.primary.take());
        match place {
            Some(place) => error.related(place.excerpt, message),
            None => error,
        }
    }

    fn display(&self) -> String {
        format!("`{}`", display_path(&self.path.canonicalize().unwrap_or_else(|_| self.path.clone())))
    }
}

fn answers_key(fingerprint: Key) -> Key {
    Key::of(&(fingerprint, "answers"))
}

fn unanswered(trouble: Diagnostic) -> Option<Declaration> {
    Some(Declaration::Unsupported([trouble.message].into_iter().chain(trouble.help).collect::<Vec<_>>().join("; ")))
}
