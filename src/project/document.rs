//! Reads a TOML file against a schema written as code, reporting every mistake rather than the first.
//!
//! The keys that a reader asks for are the known ones; any other key is an error.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::files::failure;
use super::model::Located;
use crate::diagnostic::{Diagnostic, Excerpt, Source};

pub fn open(path: &Path) -> Result<Source, Vec<Diagnostic>> {
    Ok(Source::new(path, fs_err::read_to_string(path).map_err(failure)?))
}

pub fn read<T>(source: &Source, schema: impl FnOnce(&mut TomlTable) -> T) -> Result<T, Vec<Diagnostic>> {
    let root = DeTable::parse(&source.text).map_err(|error| {
        let message = format!("this is not valid TOML: {}", error.message());
        vec![Diagnostic::error(message).at(source.excerpt(error.span().unwrap_or_default()))]
    })?;
    let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
    let document = Document { source, errors: RefCell::default() };
    let result = TomlValue { document: &document, name: String::new(), value: Some(&root), span: 0..0 }.table(schema);
    let mut errors = document.errors.into_inner();
    errors.sort_by_key(|error| error.primary.as_ref().map(|label| (label.excerpt.line, label.excerpt.column)));
    if errors.is_empty() { Ok(result) } else { Err(errors) }
}

struct Document<'a> {
    source: &'a Source,
    errors: RefCell<Vec<Diagnostic>>,
}

/// A value that may be absent. Reading it as the wrong type reports that, and gives what an absent one would.
pub struct TomlValue<'a> {
    document: &'a Document<'a>,
    /// Its dotted path.
    name: String,
    value: Option<&'a Spanned<DeValue<'a>>>,
    /// For an absent value, that of the nearest table that exists.
    span: Range<usize>,
}

pub struct TomlTable<'a> {
    whole: TomlValue<'a>,
    entries: Option<&'a DeTable<'a>>,
    known: Vec<&'a str>,
    missing: Vec<&'static str>,
}

impl<'a> TomlValue<'a> {
    pub fn exists(&self) -> bool {
        self.value.is_some()
    }

    pub fn at(&self) -> Excerpt {
        self.document.source.excerpt(self.span.clone())
    }

    pub fn report(&self, error: Diagnostic) {
        self.document.errors.borrow_mut().push(error);
    }

    fn typed<T>(&self, wanted: &str, convert: impl FnOnce(&'a DeValue<'a>) -> Option<T>) -> Option<Located<T>> {
        let found = self.value?.get_ref();
        let value = convert(found).map(|value| Located { value, at: self.at() });
        if value.is_none() {
            let error = Diagnostic::error(format!("`{}` must be {wanted}", self.name)).at(self.at());
            self.report(error.label(format!("found this {}", found.type_str())));
        }
        value
    }

    /// No setting has a use for a control character, and in a path or an argument one only does harm.
    pub fn string(&self) -> Option<Located<String>> {
        let text = self.typed("a string in quotes", |value| value.as_str().map(str::to_owned))?;
        if text.value.is_empty() {
            self.report(text.error(format!("`{}` cannot be an empty string", self.name)));
        } else if text.value.contains(char::is_control) {
            let error = text.error(format!("`{}` cannot hold a control character", self.name));
            self.report(error.help("a `\\` starts an escape; folders are separated by `/`"));
        } else {
            return Some(text);
        }
        None
    }

    /// A string that passes `check`.
    pub fn checked(&self, check: impl FnOnce(&str) -> Result<(), Diagnostic>) -> Option<Located<String>> {
        self.string().filter(|text| check(&text.value).map_err(|error| self.report(error.at(self.at()))).is_ok())
    }

    pub fn boolean(&self) -> Option<Located<bool>> {
        self.typed("`true` or `false`", DeValue::as_bool)
    }

    pub fn integer<T>(&self, range: RangeInclusive<T>) -> Option<Located<T>>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        self.typed(&format!("a number from {} to {}", range.start(), range.end()), |value| {
            let integer = value.as_integer()?;
            let number = i64::from_str_radix(integer.as_str(), integer.radix()).ok()?;
            T::try_from(number).ok().filter(|number| range.contains(number))
        })
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.string()?;
        let choice = choices.iter().find(|(word, _)| *word == text.value);
        if choice.is_none() {
            let words = choices.iter().map(|(word, _)| *word);
            let error = text.error(format!("`{}` cannot be `{}`", self.name, text.value));
            self.report(error.note(format!("the choices are {}", listing(words.clone()))).suggest(&text.value, words));
        }
        choice.map(|(_, value)| *value)
    }

    fn items(&self, wanted: &str) -> impl Iterator<Item = TomlValue<'a>> {
        let items = self.typed(wanted, DeValue::as_array).into_iter().flat_map(|array| array.value.iter());
        items.map(|item| self.child(self.name.clone(), Some(item)))
    }

    pub fn list(&self) -> Vec<TomlValue<'a>> {
        self.items("a list, such as `[\"a\", \"b\"]`").collect()
    }

    pub fn strings(&self) -> Vec<Located<String>> {
        self.list().iter().filter_map(TomlValue::string).collect()
    }

    /// The tables under `[[name]]` headings that `schema` could read.
    pub fn tables<T>(&self, mut schema: impl FnMut(&mut TomlTable<'a>) -> Option<T>) -> Vec<T> {
        let wanted = format!("a list of tables, each headed `[[{}]]`", self.name);
        self.items(&wanted).filter_map(|item| item.table(&mut schema)).collect()
    }

    pub fn is_empty_list(&self) -> bool {
        self.value.and_then(|value| value.get_ref().as_array()).is_some_and(|items| items.is_empty())
    }

    pub fn is_table(&self) -> bool {
        self.value.is_some_and(|value| value.get_ref().is_table())
    }

    /// An absent table reads as an empty one that requires nothing.
    pub fn table<T>(self, schema: impl FnOnce(&mut TomlTable<'a>) -> T) -> T {
        let entries = self.typed("a table", DeValue::as_table).map(|table| table.value);
        let mut table = TomlTable { whole: self, entries, known: Vec::new(), missing: Vec::new() };
        let result = schema(&mut table);
        table.check_keys();
        result
    }

    fn child(&self, name: String, value: Option<&'a Spanned<DeValue<'a>>>) -> TomlValue<'a> {
        TomlValue { document: self.document, name, value, span: value.map_or(self.span.clone(), Spanned::span) }
    }
}

impl<'a> TomlTable<'a> {
    pub fn get(&mut self, key: &'a str) -> TomlValue<'a> {
        self.known.push(key);
        let name = if self.whole.name.is_empty() { key.to_owned() } else { format!("{}.{key}", self.whole.name) };
        self.whole.child(name, self.entries.and_then(|entries| entries.get(key)))
    }

    pub fn required(&mut self, key: &'static str) -> TomlValue<'a> {
        let value = self.get(key);
        if self.entries.is_some() && !value.exists() {
            self.missing.push(key);
        }
        value
    }

    /// All of a table whose keys the user chooses.
    pub fn entries(&mut self) -> Vec<(Located<String>, TomlValue<'a>)> {
        let source = self.whole.document.source;
        let keys = self.entries.into_iter().flat_map(|entries| entries.keys());
        keys.map(|key| {
            (Located { value: key.get_ref().to_string(), at: source.excerpt(key.span()) }, self.get(key.get_ref()))
        })
        .collect()
    }

    pub fn at(&self) -> Excerpt {
        self.whole.at()
    }

    pub fn report(&self, error: Diagnostic) {
        self.whole.report(error);
    }

    fn check_keys(self) {
        let name = &self.whole.name;
        let keys = self.entries.into_iter().flat_map(|entries| entries.keys());
        for key in keys.filter(|key| !self.known.contains(&key.get_ref().as_ref())) {
            let place = if name.is_empty() { String::new() } else { format!(" in `[{name}]`") };
            let error = Diagnostic::error(format!("unknown key `{}`{place}", key.get_ref()))
                .at(self.whole.document.source.excerpt(key.span()))
                .suggest(key.get_ref(), &self.known);
            let known = listing(self.known.iter().copied());
            self.report(if error.help.is_empty() { error.note(format!("the keys here are {known}")) } else { error });
        }
        for key in &self.missing {
            let owner = if name.is_empty() { "this file".to_owned() } else { format!("`[{name}]`") };
            self.report(Diagnostic::error(format!("`{key}` is missing from {owner}")).at(self.at()));
        }
    }
}

fn listing<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}
