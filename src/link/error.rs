//! Why a link fails.

use crate::diagnostic::Diagnostic;

#[derive(Debug)]
pub enum LinkError {
    /// The names of symbols that nothing defines, sorted.
    Undefined(Vec<String>),
    /// One of the job's libraries is not installed. The diagnostic lacks only the place that asked for it.
    MissingLibrary {
        name: String,
        diagnostic: Box<Diagnostic>,
    },
    Failed(Box<Diagnostic>),
}

impl From<anyhow::Error> for LinkError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(Box::new(error.into()))
    }
}

impl From<std::io::Error> for LinkError {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::from(error).into()
    }
}
