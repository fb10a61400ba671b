//! Pinned charts beside the live one, on one scale. Rows are matched by their tokens' bytes.

use std::collections::HashSet;

use super::chart::{BARS, Chart};
use super::chart_rows::Row;
use crate::text::mask;
use crate::token::Spelling;

/// One of the charts that are to stand side by side.
pub struct Pinned<'a> {
    /// What sets this chart apart from the others, if anything does.
    pub differences: String,
    /// The chart, which is `None` until it has been scored.
    pub chart: Option<&'a Chart>,
    /// Whether the chart's scores are on their way. They aren't where a server gave none, or wasn't asked.
    pub is_coming: bool,
    pub spelling: Spelling,
}

pub struct PinColumn {
    /// What sets this chart apart, for a reader who doesn't know of pins.
    pub heading: String,
    /// Why the chart has no figures, if it has none.
    pub lack: Option<&'static str>,
    /// The chance of all the tokens that have no row, if there are any.
    pub rest: Option<f64>,
}

pub enum PinCell {
    Token(Row),
    /// Why this chart has no figure for the row's token.
    Absent(&'static str),
}

pub struct PinRow {
    pub label: String,
    /// The token's cell in each column.
    pub cells: Vec<PinCell>,
}

/// Charts side by side. The live chart is the last column.
pub struct PinsView {
    pub columns: Vec<PinColumn>,
    pub rows: Vec<PinRow>,
    pub axis: f64,
}

impl Pinned<'_> {
    pub fn heading(&self, is_live: bool) -> String {
        let kind = if is_live { "now" } else { "pinned" };
        self.among(if self.differences.is_empty() { kind.into() } else { format!("{kind}: {}", self.differences) })
    }

    fn among(&self, heading: String) -> String {
        match self.chart.and_then(|chart| chart.distribution.among_top()) {
            Some(top) => format!("among the top {top}, {heading}"),
            None => heading,
        }
    }

    fn rank_of(&self, bytes: &[u8]) -> Option<usize> {
        self.chart?.rank_of_bytes(&self.spelling.vocabulary, bytes)
    }

    fn cell(&self, rank: Option<usize>) -> PinCell {
        match (self.chart, rank) {
            (Some(chart), Some(rank)) => {
                let row =
                    Row::of_token(&chart.distribution, rank, chart.tied(), self.spelling.label(chart.token_at(rank)));
                PinCell::Token(Row { is_selected: rank == chart.selected, ..row })
            }
            (Some(chart), None) => PinCell::Absent(chart.scores().unseen().map_or("no such token", |_| "unseen")),
            (None, _) => PinCell::Absent(""),
        }
    }
}

/// For each row, its token's rank in each chart. The rows are the tokens that any of the models likes best, and the
/// selected one, in the order of the live chart. Only a penalty or a bias changes them, so they hold still.
fn matched_ranks(charts: &[Pinned], room: usize) -> Vec<Vec<Option<usize>>> {
    let mut best: Vec<(f64, &[u8])> = Vec::new();
    for (index, pinned) in charts.iter().enumerate() {
        let Some(chart) = pinned.chart else { continue };
        let bytes = |id| pinned.spelling.vocabulary.bytes(id);
        best.extend(chart.scores().top(room).iter().map(|&id| (chart.scores().raw_probability(id), bytes(id))));
        if chart.settings.sampling.adjusts() {
            let risen = chart.distribution.ranking().top(room).iter().zip(1..);
            best.extend(risen.map(|(&id, rank)| (chart.distribution.probability(rank), bytes(id))));
        }
        if index + 1 == charts.len() {
            best.push((f64::INFINITY, bytes(chart.token_at(chart.selected))));
        }
    }
    best.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = HashSet::new();
    let tokens = best.into_iter().map(|(_, bytes)| bytes).filter(|bytes| seen.insert(*bytes)).take(room);
    let mut rows: Vec<Vec<_>> = tokens.map(|bytes| charts.iter().map(|chart| chart.rank_of(bytes)).collect()).collect();
    rows.sort_by_key(|row| row.last().copied().flatten().unwrap_or(usize::MAX));
    rows
}

impl PinsView {
    /// Makes the view of these charts. `room` is the most rows for single tokens.
    pub fn of(charts: &[Pinned], room: usize) -> Self {
        let ranks = matched_ranks(charts, room.min(BARS));
        let column = |(index, pinned): (usize, &Pinned)| {
            let heading = pinned.heading(index + 1 == charts.len());
            let listed: Vec<usize> = ranks.iter().filter_map(|row| row[index]).collect();
            let rest = pinned.chart.map(|chart| chart.distribution.tail(&listed));
            PinColumn {
                heading: if pinned.differences.is_empty() { heading } else { pinned.among(pinned.differences.clone()) },
                lack: pinned.chart.is_none().then_some(if pinned.is_coming { "Scoring…" } else { "no figures here" }),
                rest: rest.filter(|rest| rest.count > 0 || rest.raw_probability > 0.0).map(|rest| rest.probability),
            }
        };
        let row = |ranks: &Vec<Option<usize>>| {
            let cells: Vec<PinCell> = charts.iter().zip(ranks).map(|(pinned, &rank)| pinned.cell(rank)).collect();
            // A token may complete a masked word after one column's text and not after another's. The masked label
            // wins.
            let labels =
                cells.iter().filter_map(|cell| if let PinCell::Token(row) = cell { Some(&row.label) } else { None });
            PinRow { label: labels.max_by_key(|label| label.contains(mask::GLYPH)).cloned().unwrap_or_default(), cells }
        };
        Self {
            columns: charts.iter().enumerate().map(column).collect(),
            rows: ranks.iter().map(row).collect(),
            axis: charts.iter().filter_map(|pinned| Some(pinned.chart?.axis)).fold(0.0, f64::max),
        }
    }
}
