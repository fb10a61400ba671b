//! Builds the view that shows pinned charts, which the user has kept for comparison, beside the current chart on one
//! scale. Tokens are matched across the charts by their bytes.

use std::collections::HashSet;

use super::chart::{BARS, Chart};
use super::chart_rows::Row;
use crate::text::mask;
use crate::token::Spelling;

/// One of the charts that are shown side by side for comparison.
pub struct Pinned<'a> {
    /// A description of how this chart differs from the charts beside it, such as in a setting. It is empty if there is
    /// no difference.
    pub differences: String,
    /// The chart, which is `None` until it has been scored.
    pub chart: Option<&'a Chart>,
    /// Whether the chart's scores are still being computed. It is false if they will never come, because a server gave
    /// none or wasn't asked.
    pub is_coming: bool,
    pub spelling: Spelling,
}

pub struct PinColumn {
    /// The column's heading. Where possible it only says how this chart differs from the other charts, so that it makes
    /// sense to a reader who doesn't know about pinning.
    pub heading: String,
    /// The message to show in place of the chart if it has no scores, such as "Scoring…".
    pub lack: Option<&'static str>,
    /// The total chance of the tokens that have no row in this chart, or `None` if there are no such tokens.
    pub rest: Option<f64>,
}

pub enum PinCell {
    Token(Row),
    /// This chart has no chance to show for the row's token. The string gives the reason, such as "no such token".
    Absent(&'static str),
}

pub struct PinRow {
    pub label: String,
    /// What each of the charts shows for this row's token, in the order of the columns.
    pub cells: Vec<PinCell>,
}

/// Several charts side by side, one in each column. The last column is the current chart, and those before it are the
/// ones that the user has kept for comparison.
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

/// Chooses the tokens that get a row, and returns each token's rank in each chart. They are the likeliest tokens of any
/// of the charts, plus the selected token, sorted by their rank in the last chart. Of the settings, only a penalty or a
/// bias affects this choice, so the rows stay in place while other sliders move.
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
    /// Makes the view that shows `charts` side by side. `room` is the maximum number of token rows.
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
            // The charts may follow different texts, so the same token may complete an offensive word in one chart and
            // not in another. If any chart masks the token, the row uses the masked spelling.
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
