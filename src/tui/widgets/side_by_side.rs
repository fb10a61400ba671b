//! Pinned charts beside the live one, on one axis. Rows are matched by their tokens' bytes.

use std::collections::HashSet;

use ratatui::layout::Rect;

use super::axis::Axis;
use super::canvas::{Canvas, Cut, Target};
use super::flow::Flow;
use super::plain_bars::{self, MARGIN};
use super::theme::{BOLD, PLAIN};
use crate::text::format::percent;
use crate::text::mask::GLYPH;
use crate::token::{Spelling, TokenId};
use crate::view::chart::{BARS, Chart};

pub struct Column<'a> {
    pub heading: String,
    /// `None` while it is being scored.
    pub chart: Option<&'a Chart>,
    /// False where a server gave no scores, or wasn't asked.
    pub is_coming: bool,
    pub spelling: Spelling,
}

/// A token's id and rank in one column.
type Found = Option<(TokenId, usize)>;

impl Column<'_> {
    fn find(&self, bytes: &[u8]) -> Found {
        let chart = self.chart?;
        chart.rank_of_bytes(&self.spelling.vocabulary, bytes).map(|rank| (chart.token_at(rank), rank))
    }

    pub fn heading(&self) -> String {
        let among = self.chart.and_then(|chart| chart.distribution.among_top());
        among.map_or_else(|| self.heading.clone(), |top| format!("among the top {top}, {}", self.heading))
    }
}

/// The tokens that any column's model likes best, and the selected one, in the order of the live chart.
/// Only a penalty or a bias changes them, so the rows hold still.
fn rows(columns: &[Column], room: usize) -> Vec<Vec<Found>> {
    let mut best: Vec<(f64, &[u8])> = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let Some(chart) = column.chart else { continue };
        let entry = |id| (chart.scores().raw_probability(id), column.spelling.vocabulary.bytes(id));
        best.extend(chart.scores().top(room).iter().copied().map(entry));
        if chart.settings.sampling.adjusts() {
            let risen = chart.distribution.ranking().top(room).iter().zip(1..);
            best.extend(risen.map(|(&id, rank)| (chart.distribution.probability(rank), entry(id).1)));
        }
        if index + 1 == columns.len() {
            best.push((f64::INFINITY, entry(chart.token_at(chart.selected)).1));
        }
    }
    best.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = HashSet::new();
    let tokens = best.into_iter().map(|(_, bytes)| bytes).filter(|bytes| seen.insert(*bytes)).take(room);
    let mut rows: Vec<Vec<Found>> =
        tokens.map(|bytes| columns.iter().map(|column| column.find(bytes)).collect()).collect();
    rows.sort_by_key(|row| row.last().copied().flatten().map_or(usize::MAX, |(_, rank)| rank));
    rows
}

/// The live chart is the last column.
pub fn draw(canvas: &mut Canvas, mut area: Rect, columns: &[Column], is_log: bool) {
    let theme = canvas.theme;
    let axis = Axis { end: columns.iter().filter_map(|column| Some(column.chart?.axis)).fold(0.0, f64::max), is_log };
    let mut left = area.take_left(MARGIN + 12);
    let width = area.cells().saturating_sub(1) / columns.len();
    let mut areas: Vec<Rect> = columns.iter().map(|_| area.take_left(width).skip_columns(1)).collect();
    let headings: Vec<Flow> = columns
        .iter()
        .enumerate()
        .map(|(index, column)| Flow::of(column.heading(), theme.rank(index + 1).patch(BOLD)))
        .collect();
    let heading_rows =
        headings.iter().map(|heading| heading.wrap(width.max(3) - 2, false).len()).max().unwrap_or(1).min(2);
    left.take_top(heading_rows);
    for (heading, area) in headings.iter().zip(&mut areas) {
        heading.draw(canvas, area.take_top(heading_rows).take_left(width.saturating_sub(2)));
    }

    let rows = rows(columns, left.lines().saturating_sub(1).min(BARS));
    let pitch = plain_bars::pitch(left, rows.len() + 1);
    for (number, row) in rows.iter().enumerate() {
        let line = left.row(number * pitch);
        // Each column's text may make a word of it that is masked.
        let labels = row.iter().zip(columns).filter_map(|(found, column)| Some(column.spelling.label((*found)?.0)));
        canvas.fit(
            line.skip_columns(MARGIN),
            labels.max_by_key(|label| label.contains(GLYPH)).unwrap_or_default(),
            BOLD,
        );
        for (index, (column, found)) in columns.iter().zip(row).enumerate() {
            let mut cell = areas[index].row(number * pitch);
            let Some(chart) = column.chart else { continue };
            let Some((_, rank)) = *found else {
                canvas.fit(
                    cell.skip_columns(1),
                    chart.scores().unseen().map_or("no such token", |_| "unseen"),
                    theme.dim,
                );
                continue;
            };
            let probability = chart.distribution.probability(rank);
            let style = if probability > 0.0 { BOLD } else { theme.dim };
            canvas.put_right(cell.take_left(6), percent(probability), style);
            axis.bar(canvas, cell.skip_columns(1), probability, theme.rank(index + 1));
            if index + 1 == columns.len() {
                canvas.target(line.union(cell), Target::Rank(rank));
                canvas.put(line.skip_columns(1), if rank == chart.selected { "►" } else { "" }, BOLD);
            }
        }
    }
    for (index, column) in columns.iter().enumerate() {
        let Some(chart) = column.chart else {
            canvas.put(areas[index], if column.is_coming { "Scoring…" } else { "no figures here" }, theme.dim);
            continue;
        };
        let rest = chart.distribution.tail(&Vec::from_iter(rows.iter().filter_map(|row| Some(row[index]?.1))));
        if rest.count > 0 || rest.raw_probability > 0.0 {
            canvas.put(left.row(rows.len() * pitch).skip_columns(MARGIN), "all others", theme.dim);
            canvas.put_right(areas[index].row(rows.len() * pitch).take_left(6), percent(rest.probability), PLAIN);
        }
    }
}
