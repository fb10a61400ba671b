//! A lesson's sentences, with holes for figures from the running computation.

use serde::Deserialize;

use crate::sampling::Stage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Setting(Stage),
    Token(Which, TokenFigure),
    /// The chance of a watched word, by its index, after the text with this index among those that fill the blank.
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
    /// The pinned chart's best token. The next two are that token's chance and the chart's entropy.
    PinFirst,
    PinFirstNow,
    PinEntropy,
    /// What is taken off the logit of the model's own best token. The next two are that amount and the logit itself in
    /// the pinned chart.
    Penalty,
    PinPenalty,
    PinLogit,
    Draw,
    /// The last token of the text.
    Last,
    Runs,
    Distinct,
    GreedyChance,
    GreedyRepetition,
    /// The model's mean chance for the tokens of Compare's greedy run. The next two are the same for its samples and
    /// its beam.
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
    /// The share of a diff's places that have the same top token. The next two are the flips among its near-ties and
    /// among its widest leads.
    SameTop,
    TieFlips,
    ClearFlips,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Which {
    Rank(usize),
    /// The token that the draw picks.
    Pick,
    /// The model's own best token, wherever penalties have put it.
    Favourite,
    /// The token that the scene's `watch` names.
    Watched,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenFigure {
    Label,
    Logit,
    /// The token's score, counted from the best. The next two are the further steps: that score divided by T, and its
    /// weight.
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

/// The most characters in a step's text. More wouldn't fit beside the chart.
const LONGEST: usize = 600;

/// As in Markdown, a blank line ends a paragraph and each entry of a list has a line of its own. Other lines run on.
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
