//! The progress messages that are shown while a model is downloaded and loaded.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// The download is waiting, because another program is downloading the same file.
    Waiting,
    /// A file is being downloaded, and `done` of its `total` bytes have arrived. `total` is 0 until the hub has
    /// answered.
    Downloading {
        file: String,
        done: u64,
        total: u64,
    },
    Retrying {
        cause: String,
        seconds: u64,
    },
    Checking {
        file: String,
    },
    /// The hub has refused the user's access token, and the download continues without it.
    TokenRefused,
    Reading,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting => write!(f, "Waiting: another program is downloading this model"),
            Self::Downloading { file, total: 0..1_000_000, .. } => write!(f, "Downloading {file}"),
            Self::Downloading { file, done, total } => {
                // The size is shown in tenths of a megabyte, so that it visibly changes even on a slow connection.
                write!(f, "Downloading {file}: {:.1} of {:.1} MB", *done as f64 / 1e6, *total as f64 / 1e6)
            }
            Self::Retrying { cause, seconds } => write!(f, "Waiting {seconds} s to try again: {cause}"),
            Self::Checking { file } => write!(f, "Checking {file}"),
            Self::TokenRefused => write!(f, "The hub refused your token, which may have expired; going on without it"),
            Self::Reading => write!(f, "Loading the model"),
        }
    }
}
