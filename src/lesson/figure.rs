//! Parses the text of a lesson's step. The text may contain placeholders such as `{gap}`, called figures, which are
//! replaced by values from the running model.

use serde::Deserialize;

use crate::sampling::Stage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Setting(Stage),
    Token(Which, TokenFigure),
    /// A placeholder in a lesson's text that is filled with the chance of one watched word. `word` is the word's index
    /// in the lesson's `words` list. `text` is the index of the prompt after which the word is scored, when the
    /// lesson's `each` field makes several versions of the prompt.
    Word {
        text: usize,
        word: usize,
    },
    Seed,
    Vocabulary,
    Rest,
    Kept,
    Gap,
    Odds,
    Entropy,
    /// A placeholder in a lesson's text that is filled with the top token of the pinned chart. `PinFirstNow` is filled
    /// with that token's chance after the sampling settings, and `PinEntropy` with the pinned chart's entropy.
    PinFirst,
    PinFirstNow,
    PinEntropy,
    /// A placeholder in a lesson's text that is filled with the amount that penalties and bias subtract from the logit
    /// of the model's own top token. `PinPenalty` is the same amount in the pinned chart, and `PinLogit` is the pinned
    /// chart's top logit before the penalties.
    Penalty,
    PinPenalty,
    PinLogit,
    Draw,
    /// A placeholder in a lesson's text that is filled with the last token of the prompt and reply so far, after which
    /// the chart predicts the next token.
    Last,
    Runs,
    Distinct,
    GreedyChance,
    GreedyRepetition,
    /// A placeholder in a lesson's text that is filled with the mean of the model's own chances for the tokens of the
    /// Compare view's greedy run. `SampledMean` and `BeamMean` are the same mean for that view's sampled runs and for
    /// its beam search.
    GreedyMean,
    SampledMean,
    BeamMean,
    LeaveByTies,
    LeaveBySpread,
    Bf16Step,
    Bf16Flips,
    Bf16Ties,
    Noise,
    Flip,
    ReplyFlip,
    Fingerprint,
    Prompts,
    Fragile,
    StrongestWord,
    WithoutWord,
    Layers,
    SettlesAt,
    FirstLayerBest,
    Swaps,
    BeforeSwaps,
    AfterSwaps,
    /// A placeholder in a lesson's text that is filled with the share of positions at which the two models in the Diff
    /// view have the same top token. `TieFlips` counts the near-ties at which their top tokens differ, and `ClearFlips`
    /// counts the positions with a gap of at least 2 at which they differ.
    SameTop,
    TieFlips,
    ClearFlips,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Which {
    Rank(usize),
    /// The lesson's placeholder refers to the token that the next draw will pick.
    Pick,
    /// The lesson's placeholder refers to the token with the model's highest logit, even if penalties have since moved
    /// that token down the chart.
    Favourite,
    /// The lesson's placeholder refers to the token that a step of the lesson names in its `watch` field.
    Watched,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenFigure {
    Label,
    Logit,
    /// The lesson's placeholder is filled with the token's logit minus the top token's logit. `Divided` and `Weight`
    /// are the next values in the calculation of the token's chance: that difference divided by the temperature, and
    /// then the exponential of the result.
    Score,
    Divided,
    Weight,
    Model,
    Now,
    Dealt,
    Rank,
}

const NAMED: [(&str, Figure); 44] = [
    ("last", Figure::Last),
    ("greedy_mean", Figure::GreedyMean),
    ("sampled_mean", Figure::SampledMean),
    ("beam_mean", Figure::BeamMean),
    ("seed", Figure::Seed),
    ("vocabulary", Figure::Vocabulary),
    ("rest", Figure::Rest),
    ("kept", Figure::Kept),
    ("gap", Figure::Gap),
    ("odds", Figure::Odds),
    ("entropy", Figure::Entropy),
    ("pin.first", Figure::PinFirst),
    ("pin.first.now", Figure::PinFirstNow),
    ("pin.entropy", Figure::PinEntropy),
    ("draw", Figure::Draw),
    ("runs", Figure::Runs),
    ("distinct", Figure::Distinct),
    ("greedy_chance", Figure::GreedyChance),
    ("greedy_repetition", Figure::GreedyRepetition),
    ("leave_by_ties", Figure::LeaveByTies),
    ("leave_by_spread", Figure::LeaveBySpread),
    ("bf16_step", Figure::Bf16Step),
    ("bf16_flips", Figure::Bf16Flips),
    ("bf16_ties", Figure::Bf16Ties),
    ("noise", Figure::Noise),
    ("flip", Figure::Flip),
    ("reply_flip", Figure::ReplyFlip),
    ("fingerprint", Figure::Fingerprint),
    ("prompts", Figure::Prompts),
    ("fragile", Figure::Fragile),
    ("word", Figure::StrongestWord),
    ("without_word", Figure::WithoutWord),
    ("penalty", Figure::Penalty),
    ("pin.penalty", Figure::PinPenalty),
    ("pin.favourite.logit", Figure::PinLogit),
    ("layers", Figure::Layers),
    ("settles_at", Figure::SettlesAt),
    ("first_layer_best", Figure::FirstLayerBest),
    ("swaps", Figure::Swaps),
    ("before_swaps", Figure::BeforeSwaps),
    ("after_swaps", Figure::AfterSwaps),
    ("same_top", Figure::SameTop),
    ("tie_flips", Figure::TieFlips),
    ("clear_flips", Figure::ClearFlips),
];
const TOKENS: [(&str, Which); 6] = [
    ("first", Which::Rank(1)),
    ("second", Which::Rank(2)),
    ("third", Which::Rank(3)),
    ("pick", Which::Pick),
    ("favourite", Which::Favourite),
    ("watched", Which::Watched),
];
const TRAITS: [(&str, TokenFigure); 9] = [
    ("score", TokenFigure::Score),
    ("divided", TokenFigure::Divided),
    ("weight", TokenFigure::Weight),
    ("", TokenFigure::Label),
    ("logit", TokenFigure::Logit),
    ("model", TokenFigure::Model),
    ("now", TokenFigure::Now),
    ("dealt", TokenFigure::Dealt),
    ("rank", TokenFigure::Rank),
];

impl Figure {
    fn named(name: &str) -> Option<Self> {
        fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
            table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
        }
        if let Some(place) = name.strip_prefix("chance.") {
            let (text, word) = place.split_once('.').unwrap_or(("1", place));
            let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
            return Some(Self::Word { text: index(text)?, word: index(word)? });
        }
        let (token, of) = name.split_once('.').unwrap_or((name, ""));
        let setting = Stage::numeric().find(|stage| stage.definition().field == name).map(Self::Setting);
        setting.or(find(&NAMED, name)).or_else(|| Some(Self::Token(find(&TOKENS, token)?, find(&TRAITS, of)?)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Words(String),
    Figure(Figure),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Script(pub Vec<Part>);

/// The most characters in the text of a lesson's step. A longer text wouldn't fit on screen with the chart.
const LONGEST: usize = 600;

/// Joins the lines of a lesson's text as Markdown would. A blank line separates paragraphs, and each list item starts a
/// new line. Every other line break becomes a space.
fn with_meant_line_breaks(text: &str) -> String {
    let starts_entry = |line: &str| {
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_numbered =
            after_number.len() < line.len() && [". ", ") "].iter().any(|mark| after_number.starts_with(mark));
        is_numbered || ["- ", "* ", "• "].iter().any(|mark| line.starts_with(mark))
    };
    let mut joined = String::new();
    let mut follows_blank_line = false;
    for line in text.trim().lines() {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        if !line.is_empty() && !joined.is_empty() {
            joined += match (follows_blank_line, starts_entry(&line)) {
                (true, _) => "\n\n",
                (false, true) => "\n",
                (false, false) => " ",
            };
        }
        joined += &line;
        follows_blank_line = line.is_empty();
    }
    joined
}

impl TryFrom<String> for Script {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = with_meant_line_breaks(&text);
        if text.chars().count() > LONGEST {
            return Err(format!("this text is over {LONGEST} characters; split it into two steps"));
        }
        let mut parts = Vec::new();
        let mut rest = text.as_str();
        while let Some((words, after)) = rest.split_once('{') {
            parts.push(Part::Words(words.into()));
            if let Some(after) = after.strip_prefix('{') {
                parts.push(Part::Words("{".into()));
                rest = after;
                continue;
            }
            let (name, after) = after.split_once('}').ok_or("a { isn't closed; write {{ for a plain one")?;
            let unknown = || {
                let settings = Stage::numeric().map(|stage| stage.definition().field);
                let names: Vec<&str> = settings.chain(NAMED.iter().map(|(name, _)| *name)).collect();
                format!(
                    "there is no figure {{{name}}}; use first, second, third, pick, favourite or watched (alone or with .logit, .score, .divided, .weight, .model, .now, .dealt, .rank), chance.1 for a watched word, or {}",
                    names.join(", ")
                )
            };
            parts.push(Part::Figure(Figure::named(name.trim()).ok_or_else(unknown)?));
            rest = after;
        }
        parts.push(Part::Words(rest.into()));
        Ok(Self(parts))
    }
}
