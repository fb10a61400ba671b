//! Defines `Remark`, a short message for the user together with its tone, such as a warning or an error.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    /// The tone for unimportant messages, such as a note on why a part of the screen is empty.
    Quiet,
    Strong,
    /// The tone for messages which say that work is in progress.
    Working,
    Caution,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remark {
    /// The text of the message. Any control characters in it are already escaped, so it can be printed as it is.
    pub text: String,
    pub tone: Tone,
}

impl Remark {
    pub fn of(text: impl Into<String>, tone: Tone) -> Self {
        Self { text: text.into(), tone }
    }
}
