//! One imported header, as a set of remembered questions. libclang runs only for a question that is new.
//!
//! Invariant: every stored answer comes from the very bytes that the fingerprint names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use compact_str::CompactString;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::compile::{CSource, CompiledObject, Job};
use super::convert::{Names, Parsed, Reading};
use super::declaration::{Declaration, Record, RecordName, Shim};
use super::flags::Flag;
use super::footprint::{Footprint, Request};
use super::headers::HeadersReport;
use super::messages;
use crate::cache::{Inputs, Key, Stamp, Store};
use crate::diagnostic::{Diagnostic, display_path};
use crate::toolchain::Toolchain;

pub struct Header {
    import: Import,
    fingerprint: Key,
    names: Names,
    state: Mutex<State>,
}

/// A header that has been found, and all that is needed to read it.
pub(super) struct Import {
    pub path: PathBuf,
    pub flags: Vec<Flag>,
    pub request: Request,
    pub reading: Reading,
    pub store: Arc<Store>,
    pub toolchain: Arc<Toolchain>,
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
    pub(super) fn open(import: Import, inputs: &mut Inputs) -> Result<Self, Diagnostic> {
        let Import { request, store, .. } = &import;
        let mut state = State::default();
        let recalled = request.recall(store, inputs).ok().and_then(|key| Some((key, store.get_value(key)?)));
        let (fingerprint, names) = match recalled {
            Some(known) => known,
            None => {
                let (parsed, footprint) = import.parse(inputs)?;
                let (fingerprint, names) = (request.result_key(&footprint), parsed.names());
                store.put_value(fingerprint, &names)?;
                request.remember(store, &footprint, inputs)?;
                state.parsed = Some(parsed);
                state.report.parsed += 1;
                (fingerprint, names)
            }
        };
        state.answers = store.get_value(answers_key(fingerprint)).unwrap_or_default();
        Ok(Self { import, fingerprint, names, state: Mutex::new(state) })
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
        let Import { flags, request, reading, store, toolchain, .. } = &self.import;
        let mut text = reading.text.clone();
        // The `extern` gives an `inline` function a body. All give way to a C source that includes the same header.
        for name in &self.names.definitions {
            text += &format!("#undef {name}\nextern __typeof__({name}) {name} __attribute__((weak));\n");
        }
        for Shim { symbol, name, .. } in BTreeSet::from_iter(shims) {
            text += &format!("__attribute__((weak)) void *{symbol}(void) {{ return (void *)&({name}); }}\n");
        }
        let flags = [Flag::parse(["-std=gnu17", "-O2", "-w"]), flags.clone()].concat();
        let job = Job { toolchain, root: &request.root, flags, source: CSource::Generated(&text), debug_root: None };
        let compiled = job.run(store);
        self.state.lock().report.inputs.extend(&compiled.inputs);
        compiled.result.map_err(|error| error.note(format!("while compiling the code in {}", self.import.display())))
    }

    pub(super) fn finish(&self, report: &mut HeadersReport) {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.has_new_answers) {
            // If they are lost, they are converted again.
            let _ = self.import.store.put_value(answers_key(self.fingerprint), &state.answers);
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
                let (parsed, footprint) = self.import.parse(&mut state.report.inputs)?;
                state.report.parsed += 1;
                if self.import.request.result_key(&footprint) != self.fingerprint {
                    let message = format!("{} changed during the build", self.import.display());
                    return Err(Diagnostic::error(message).help("build again"));
                }
                Ok(empty.insert(parsed))
            }
        }
    }
}

impl Import {
    /// On failure, adds to `inputs` the files that led to it.
    fn parse(&self, inputs: &mut Inputs) -> Result<(Parsed, Footprint), Diagnostic> {
        let parsed = Parsed::new(&self.reading)?;
        let footprint = self.request.trace(&self.reading.text, &self.path, &parsed.files());
        let problems = parsed.problems();
        let Some(first) = problems.first() else { return Ok((parsed, footprint)) };
        inputs.extend(&footprint.stamps(&self.request.root));
        let summary = Diagnostic::error(format!("the header {} has an error: {}", self.display(), first.message));
        let errors =
            problems.into_iter().map(|error| (messages::excerpt(&error.path, error.line, error.column), error.message));
        Err(messages::with_errors(summary, errors))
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
