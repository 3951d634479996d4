//! Errors that end the program, each with its exit code.

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// `?` makes one from any error, with [`Exit::Other`]; [`OrExit`] chooses the code.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) error: anyhow::Error,
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { exit: Exit::Other, error: error.into() }
    }
}

/// The exit codes that `--help` lists. Wrong usage is 2, and clap reports it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exit {
    Other = 1,
    Input = 3,
    TooFewSamples = 4,
    CheckFailed = 5,
    NotInstalled = 6,
}

impl Exit {
    pub(crate) fn because(self, message: impl Into<String>) -> Failure {
        Failure { exit: self, error: anyhow::Error::msg(message.into()) }
    }
}

pub(crate) trait OrExit<T> {
    fn or_exit(self, exit: Exit) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrExit<T> for std::result::Result<T, E> {
    fn or_exit(self, exit: Exit) -> Result<T> {
        self.map_err(|error| Failure { exit, error: error.into() })
    }
}
