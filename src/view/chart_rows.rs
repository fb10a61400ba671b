//! Builds the rows of the chart, each with its label, its chance, its note and its highlighting.

use super::chart::{Chart, Marker, RowNote, Rows};
use super::steps::{self, Steps};
use super::watched;
use crate::analysis::watch::WordChance;
use crate::sampling::{Distribution, Stage, Tail};
use crate::text::format::{count, counted, percent};
use crate::token::{Spelling, TokenId};

pub const NEAR_TIE: &str = "near-tie";
pub const ALL_OTHERS: &str = "all others";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowKind {
    /// The row sums up the tokens that have scrolled off the top of the chart.
    Above,
    Token {
        rank: usize,
        id: TokenId,
    },
    /// The row sums up all the remaining tokens, which have no row of their own.
    Rest,
    /// The row sums up the remaining tokens of a server's chart, including those that the server doesn't show.
    Unseen,
    /// The row is for a word that the user has asked to watch. The word's chance is also included in one of the rows
    /// above it.
    Watched,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub kind: RowKind,
    pub label: String,
    /// The row's chance under the settings.
    pub chance: f64,
    /// The model's own chance for the row, from before any stage.
    pub own_chance: f64,
    pub cut_by: Option<Stage>,
    /// Whether a penalty or a bias has lowered the token's score.
    pub is_lowered: bool,
    /// Whether the token is in a near-tie for first place.
    pub is_tied: bool,
    pub is_selected: bool,
    /// Whether the draw that is being shown picks this row's token, or one of its tokens.
    pub is_drawn: bool,
    /// How many draws in the latest batch of 100 picked this row. It is `None` if no batch has been drawn.
    pub won: Option<usize>,
    /// Extra text beside the row's bar. For a token, it is the score or the running total of the chances, if a lesson
    /// asks for one. For a watched word, it is the word's number of tokens.
    pub note: Option<String>,
    /// The three numbers that lead to the token's chance, as text, if the chart shows them: its score, the score
    /// divided by T, and e raised to that quotient. A row for several tokens has only the last of these numbers.
    pub steps: Option<[String; 3]>,
}

/// Returns the note for a token that `stage` has cut, such as "cut by top-k" or "banned".
pub fn why_cut(stage: Stage) -> String {
    if stage == Stage::Bias { "banned".into() } else { format!("cut by {}", stage.label()) }
}

impl Row {
    /// Makes the chart's row for the token at `rank`. `tied` is the number of tokens that are in a near-tie for first
    /// place.
    pub fn of_token(distribution: &Distribution, rank: usize, tied: usize, label: String) -> Self {
        let id = distribution.token_at(rank);
        Self {
            cut_by: distribution.cut_by(rank),
            is_lowered: distribution.adjustment(id) < 0.0,
            is_tied: tied > 1 && rank <= tied,
            ..Self::of_group(RowKind::Token { rank, id }, label, distribution.sum(&[rank]))
        }
    }

    /// Makes an unlabelled chart row for a whole word with the given chance.
    pub fn of_word(chance: f64) -> Self {
        Self::of_group(RowKind::Watched, String::new(), Tail { count: 1, raw_probability: chance, probability: chance })
    }

    fn of_group(kind: RowKind, label: String, sum: Tail) -> Self {
        Self {
            kind,
            label,
            chance: sum.probability,
            own_chance: sum.raw_probability,
            cut_by: None,
            is_lowered: false,
            is_tied: false,
            is_selected: false,
            is_drawn: false,
            won: None,
            note: None,
            steps: None,
        }
    }

    /// Formats the row's chance for display, usually as a percentage.
    pub fn figure(&self) -> String {
        if self.kind == RowKind::Watched { watched::figure(self.chance) } else { percent(self.chance) }
    }

    /// Gives the row's chance before the settings, as in `was 4.2%`.
    pub fn was(&self) -> String {
        format!("was {}", percent(self.own_chance))
    }

    /// Returns the note for a token that was cut, or `None` if it wasn't. The note is for a chart that has no column
    /// for the model's own chance, and normally names the filter that cut the token. With greedy decoding, the note
    /// gives the token's own chance instead, to show how narrowly it lost.
    pub fn cut_remark(&self) -> Option<String> {
        self.cut_by.map(|stage| if stage == Stage::Temperature { self.was() } else { why_cut(stage) })
    }

    /// Returns the most important note for this row of the chart, such as that the token was cut or is in a near-tie,
    /// for layouts that can show only one note beside each bar.
    pub fn remark(&self) -> String {
        let won = self.won.map(|won| format!("won {won}"));
        let lowered = self.is_lowered.then(|| self.was());
        let tie = self.is_tied.then(|| NEAR_TIE.into());
        won.or(self.note.clone()).or(self.cut_remark()).or(lowered).or(tie).unwrap_or_default()
    }
}

/// The options for how a chart is shown.
#[derive(Clone, Copy)]
pub struct Showing<'a> {
    /// The maximum number of rows, including the rows for watched words and the summary rows for the tokens above and
    /// below those shown.
    pub room: usize,
    pub marker: Marker,
    pub note: Option<RowNote>,
    pub watched: &'a [WordChance],
}

#[derive(Clone, Debug)]
pub struct ChartView {
    pub rows: Vec<Row>,
    /// The chance at which a bar fills the chart's width. It is chosen to fit the single tokens, so a row that sums up
    /// many tokens may exceed it.
    pub axis: f64,
}

impl ChartView {
    pub fn of(chart: &Chart, spelling: &Spelling, Showing { room, marker, note, watched }: Showing) -> Self {
        // The watched words are limited so that four rows always remain for the chart's own tokens.
        let watched = &watched[..watched.len().min(room.saturating_sub(4))];
        let Rows { above, ranks, counted: listed, rest } = chart.rows(room - watched.len());
        let with_draws = |row: Row, holds: &dyn Fn(usize) -> bool| Row {
            is_drawn: chart.marked(marker).is_some_and(holds),
            won: (!chart.dealt.is_empty()).then(|| chart.tally_where(holds)),
            ..row
        };
        let mut rows = Vec::new();
        if let Some(above) = above {
            let row = Row::of_group(RowKind::Above, format!("the {} above", counted(above.count, "token")), above);
            rows.push(with_draws(row, &|rank| rank <= above.count));
        }
        let notes = note.map(|note| chart.notes(note, &ranks)).unwrap_or_default();
        let tied = chart.tied();
        for (index, &rank) in ranks.iter().enumerate() {
            let row = Row::of_token(&chart.distribution, rank, tied, spelling.label(chart.token_at(rank)));
            let row = Row { is_selected: rank == chart.selected, note: notes.get(index).cloned(), ..row };
            rows.push(with_draws(row, &|other| other == rank));
        }
        let last = match chart.unseen_row(rest.count) {
            Some(words) => Some(Row::of_group(RowKind::Unseen, words, rest)),
            None => (rest.count > 0).then(|| Row::of_group(RowKind::Rest, ALL_OTHERS.into(), rest)),
        };
        rows.extend(last.map(|row| with_draws(row, &|rank| !listed.contains(&rank))));
        if note == Some(RowNote::Steps) {
            for row in &mut rows {
                let weight = steps::total_weight(chart).map(|total| steps::number(row.chance * total));
                row.steps = Some(match row.kind {
                    RowKind::Token { id, .. } => Steps::of(chart, id).in_words(),
                    _ => [String::new(), String::new(), weight.unwrap_or_default()],
                });
            }
        }
        for word in watched {
            let sum = Tail { count: 1, raw_probability: word.raw_probability, probability: word.probability };
            let row = Row::of_group(RowKind::Watched, spelling.mask.apply(&watched::label(&word.text)), sum);
            rows.push(Row { note: watched::note(&word.ids), ..row });
        }
        Self { rows, axis: chart.axis }
    }

    /// The ranks of the tokens that have a row of their own.
    pub fn ranks(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().filter_map(|row| if let RowKind::Token { rank, .. } = row.kind { Some(rank) } else { None })
    }
}

/// Returns a sentence on how many tokens the schema allows and, if it is known, how much of the model's own chance they
/// have together.
pub fn left_by_schema(distribution: &Distribution) -> String {
    let allowed = distribution.left_by(Stage::Schema);
    match distribution.mass_left_by(Stage::Schema) {
        Some(chance) => {
            format!("The schema allows {}, to which the model gave {}.", counted(allowed, "token"), percent(chance))
        }
        None => format!("The schema allows {} of the tokens that the server shows.", count(allowed)),
    }
}

/// Formats a chance as a percentage without a trailing `.0`, such as `50%`.
pub fn share(chance: f64) -> String {
    percent(chance).replace(".0%", "%")
}

/// Returns the phrase for a caption that explains how to read the chart. `note` is the kind of extra number that is
/// shown beside the bars.
pub fn meaning(note: Option<RowNote>) -> &'static str {
    match note {
        Some(RowNote::Steps) => "scores are counted from the best; a weight is e to the power of score ÷ T",
        _ => "each bar is a token's chance of coming next",
    }
}
