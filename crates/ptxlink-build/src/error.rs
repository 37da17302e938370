//! Why a build failed, and what to do about it.

use std::{fmt, io, path::Path};

/// A failed build. Its text has the compiler's or the linker's errors, or says what to install.
#[derive(Debug)]
pub struct Error {
    message: String,
    help: Vec<String>,
    /// Whether `cargo check` can do without the kernels in spite of it.
    pub(crate) can_wait: bool,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: Vec::new(),
            can_wait: false,
        }
    }

    pub(crate) fn io(verb: &str, path: &Path, cause: io::Error) -> Self {
        Self::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    pub(crate) fn can_wait(self) -> Self {
        Self {
            can_wait: true,
            ..self
        }
    }

    /// Joins two errors, so that the user can mend both before the next try.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            message: format!("{self}\n{}", other.message),
            ..other
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message.trim_end())?;
        self.help
            .iter()
            .try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}
