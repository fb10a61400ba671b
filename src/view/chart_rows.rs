//! The chart's rows, with their words and marks.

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
    /// The tokens that have scrolled off the top, taken together.
    Above,
    Token {
        rank: usize,
        id: TokenId,
    },
    /// All the tokens that have no row of their own.
    Rest,
    /// The rest on a server, where it includes the tokens that the server doesn't show.
    Unseen,
    /// A word that the user watches. Its chance is also a part of some row above it.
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
    /// Whether the draw that is being shown falls on this row.
    pub is_drawn: bool,
    /// How many of the dealt draws the row has won, if any were dealt.
    pub won: Option<usize>,
    /// The token's score or running total if a lesson asks for those, or a watched word's count of tokens.
    pub note: Option<String>,
    /// The token's score, that divided by T, and its weight, while the steps are shown. A row for several tokens has
    /// only the weight.
    pub steps: Option<[String; 3]>,
}

/// Says why a stage has left a token out.
pub fn why_cut(stage: Stage) -> String {
    if stage == Stage::Bias { "banned".into() } else { format!("cut by {}", stage.label()) }
}

impl Row {
    /// The row of the token at this rank, where `tied` tokens share first place.
    pub fn of_token(distribution: &Distribution, rank: usize, tied: usize, label: String) -> Self {
        let id = distribution.token_at(rank);
        Self {
            cut_by: distribution.cut_by(rank),
            is_lowered: distribution.adjustment(id) < 0.0,
            is_tied: tied > 1 && rank <= tied,
            ..Self::of_group(RowKind::Token { rank, id }, label, distribution.sum(&[rank]))
        }
    }

    /// A row without a label, for a whole word that has this chance.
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

    /// Gives the row's chance in words.
    pub fn figure(&self) -> String {
        if self.kind == RowKind::Watched { watched::figure(self.chance) } else { percent(self.chance) }
    }

    /// Gives the row's chance before the settings, as in `was 4.2%`.
    pub fn was(&self) -> String {
        format!("was {}", percent(self.own_chance))
    }

    /// What a chart without a column for the model's own chance says of a cut token. Under greedy, that is the race
    /// that it has lost.
    pub fn cut_remark(&self) -> Option<String> {
        self.cut_by.map(|stage| if stage == Stage::Temperature { self.was() } else { why_cut(stage) })
    }

    /// Gives the one thing to say beside the row's bar, where there is room for only one.
    pub fn remark(&self) -> String {
        let won = self.won.map(|won| format!("won {won}"));
        let lowered = self.is_lowered.then(|| self.was());
        let tie = self.is_tied.then(|| NEAR_TIE.into());
        won.or(self.note.clone()).or(self.cut_remark()).or(lowered).or(tie).unwrap_or_default()
    }
}

/// How a chart is to be shown.
#[derive(Clone, Copy)]
pub struct Showing<'a> {
    /// The most rows, with those for the tokens above, for the rest and for watched words.
    pub room: usize,
    pub marker: Marker,
    pub note: Option<RowNote>,
    pub watched: &'a [WordChance],
}

#[derive(Clone, Debug)]
pub struct ChartView {
    pub rows: Vec<Row>,
    /// The chance of a bar that fills the width. It suits the single tokens, so the rest may be longer.
    pub axis: f64,
}

impl ChartView {
    pub fn of(chart: &Chart, spelling: &Spelling, Showing { room, marker, note, watched }: Showing) -> Self {
        // The best few tokens keep their rows, however many words are watched.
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

/// Says how much of the model's own chance the schema has left.
pub fn left_by_schema(distribution: &Distribution) -> String {
    let allowed = distribution.left_by(Stage::Schema);
    match distribution.mass_left_by(Stage::Schema) {
        Some(chance) => {
            format!("The schema allows {}, to which the model gave {}.", counted(allowed, "token"), percent(chance))
        }
        None => format!("The schema allows {} of the tokens that the server shows.", count(allowed)),
    }
}

/// Writes a chance as a user would set it, such as `50%`.
pub fn share(chance: f64) -> String {
    percent(chance).replace(".0%", "%")
}

/// Says what a chart with this note shows, for a caption.
pub fn meaning(note: Option<RowNote>) -> &'static str {
    match note {
        Some(RowNote::Steps) => "scores are counted from the best; a weight is e to the power of score ÷ T",
        _ => "each bar is a token's chance of coming next",
    }
}
