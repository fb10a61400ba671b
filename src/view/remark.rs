//! A sentence for the user, with the tone in which it is said.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    /// The tone for words of little weight, such as those on why a place is empty.
    Quiet,
    Strong,
    /// Work is under way.
    Working,
    Caution,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remark {
    /// The words, which are safe to show.
    pub text: String,
    pub tone: Tone,
}

impl Remark {
    pub fn of(text: impl Into<String>, tone: Tone) -> Self {
        Self { text: text.into(), tone }
    }
}
