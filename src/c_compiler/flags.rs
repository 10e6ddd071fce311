//! The few options of a C compiler that pyxc must understand.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const FOLDER_OPTIONS: [&str; 5] = ["-Wp,-I", "-I", "-iquote", "-isystem", "-idirafter"];
const PRELUDE_OPTIONS: [&str; 2] = ["-include", "-imacros"];
const MACRO_OPTIONS: [&str; 2] = ["-D", "-U"];

/// Switches that only ask for further output, which a header has no use for.
const OUTPUT_SWITCHES: [&str; 8] =
    ["-g", "-M", "-Wp,-M", "-save-temps", "--coverage", "-ftest-coverage", "-fprofile-arcs", "-fstack-usage"];
const RULE_OPTIONS: [&str; 3] = ["-MF", "-MT", "-MQ"];

/// An option with its value, whether it was written as one word or as two.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Flag {
    option: String,
    value: Option<OsString>,
}

impl Flag {
    pub fn new(option: &str, value: impl AsRef<OsStr>) -> Self {
        Self { option: option.to_owned(), value: Some(value.as_ref().to_owned()) }
    }

    pub fn parse(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<Self> {
        let mut words = words.into_iter();
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let word = word.as_ref();
            let mut options = FOLDER_OPTIONS.iter().chain(&PRELUDE_OPTIONS).chain(&MACRO_OPTIONS).chain(&RULE_OPTIONS);
            flags.push(
                match options.find_map(|option| Some((option, word.as_bytes().strip_prefix(option.as_bytes())?))) {
                    Some((option, b"")) => {
                        Self { option: option.to_string(), value: words.next().map(|value| value.as_ref().to_owned()) }
                    }
                    Some((option, value)) => Self::new(option, OsStr::from_bytes(value)),
                    None => Self { option: word.to_string_lossy().into_owned(), value: None },
                },
            );
        }
        flags
    }

    pub fn words(&self) -> Vec<OsString> {
        match &self.value {
            Some(value) if (self.option.len() == 2 || self.option == "-Wp,-I") && !value.is_empty() => {
                vec![[self.option.as_ref(), value.as_os_str()].into_iter().collect()]
            }
            value => [self.option.clone().into()].into_iter().chain(value.clone()).collect(),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.value_of(&FOLDER_OPTIONS).map(Path::new)
    }

    pub fn macro_name(&self) -> Option<&[u8]> {
        self.value_of(&MACRO_OPTIONS)?.as_bytes().split(|byte| b"=(".contains(byte)).next()
    }

    pub fn is_prelude(&self) -> bool {
        self.value_of(&PRELUDE_OPTIONS).is_some()
    }

    pub fn is_for_quotes_only(&self) -> bool {
        self.option == "-iquote"
    }

    pub fn is_debug(&self) -> bool {
        self.option.starts_with("-g")
    }

    /// It would keep system headers out of the list of files that the compiler read.
    pub fn hides_inputs(&self) -> bool {
        self.option == "-MMD"
    }

    pub fn affects_headers(&self) -> bool {
        !OUTPUT_SWITCHES.iter().any(|switch| self.option.starts_with(switch))
    }

    /// The whole word, if it has no value of its own.
    pub fn switch(&self) -> Option<&str> {
        self.value.is_none().then_some(&self.option)
    }

    /// The same flag for a compiler that runs elsewhere than in `base`.
    pub fn anchored(&self, base: &Path) -> Self {
        let path = self.value.as_ref().map(|value| base.join(value).components().collect::<PathBuf>());
        // A prelude that is not there is looked for like any header.
        match path.filter(|path| self.folder().is_some() || self.is_prelude() && path.is_file()) {
            Some(path) => Self::new(&self.option, path),
            None => self.clone(),
        }
    }

    /// The same flag for a compiler that runs in `base`, with no mention of where that is.
    pub fn relative_to(&self, base: &Path) -> Self {
        let path = self.value.as_ref().filter(|_| self.macro_name().is_none());
        match path.and_then(|path| Path::new(path).strip_prefix(base).ok()) {
            Some(path) if path.as_os_str().is_empty() => Self::new(&self.option, "."),
            Some(path) => Self::new(&self.option, path),
            None => self.clone(),
        }
    }

    fn value_of(&self, options: &[&str]) -> Option<&OsStr> {
        self.value.as_deref().filter(|_| options.contains(&self.option.as_str()))
    }
}
