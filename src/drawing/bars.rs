//! Lays out a bar chart for a slide: labelled horizontal bars that share one scale.

use super::sheet::{Align, Column, Ink, Sheet, Type};
use crate::text::in_type;
use crate::view::chart_rows::{ChartView, Row, RowKind};
use crate::view::steps;

const ROW: f64 = 1.5;
const THICKNESS: f64 = 1.08;
const GAP: f64 = 0.5;
/// The width, in ems, of each of the three columns that show how a token's score becomes its chance. Where the bar
/// chart has little width, as beside another chart, `NARROW_STEP` is used instead.
const STEP: f64 = 3.8;
const NARROW_STEP: f64 = 3.0;
/// The minimum length of a bar, in ems, so that any chance above 0 can be seen.
const SHORTEST: f64 = 0.06;

#[derive(Clone, Debug, Default)]
pub struct Bars {
    pub rows: Vec<Bar>,
    /// The value at the end of the scale. A bar with this value fills the whole width that is available for bars.
    pub axis: f64,
    /// Whether the bar chart's columns have fixed widths. Fixed widths stop the columns from jumping when the rows
    /// change, as rows do on an interactive page or in an animation.
    pub holds_still: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    pub label: String,
    pub value: f64,
    /// The bar's value, formatted as the text that is shown beside the bar.
    pub figure: String,
    pub note: String,
    /// The three numbers that lead to the token's chance, as text: its score, the score divided by T, and e raised to
    /// that quotient. This is `None` if the chart doesn't show them.
    pub steps: Option<[String; 3]>,
    /// The value that the bar had before a filter cut its token or a penalty lowered it. It is shown as an outline.
    pub before: Option<f64>,
    pub kind: BarKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BarKind {
    #[default]
    Plain,
    /// Marks a bar whose token is in a near-tie for first place.
    Tied,
    Marked,
    Cut,
    /// The bar stands for a group of tokens together, such as all those that have no bar of their own, and is painted
    /// faintly.
    Rest,
}

impl Bar {
    pub fn of_row(row: &Row, marks_selection: bool) -> Self {
        Self {
            label: if row.kind == RowKind::Unseen { "unseen".into() } else { in_type(&row.label, None) },
            value: row.chance,
            figure: row.figure(),
            note: row.remark(),
            steps: row.steps.clone(),
            before: (row.cut_by.is_some() || row.is_lowered).then_some(row.own_chance),
            kind: match row.kind {
                RowKind::Above | RowKind::Rest | RowKind::Unseen => BarKind::Rest,
                RowKind::Watched => BarKind::Marked,
                _ if row.cut_by.is_some() => BarKind::Cut,
                _ if row.is_drawn => BarKind::Marked,
                _ if row.is_selected && marks_selection => BarKind::Marked,
                _ if row.is_tied => BarKind::Tied,
                _ => BarKind::Plain,
            },
        }
    }
}

impl Bars {
    /// Makes a bar chart of `rows`, scaled so that the longest bar fills the available width.
    pub fn of(rows: Vec<Bar>) -> Self {
        let axis =
            rows.iter().flat_map(|row| row.before.into_iter().chain([row.value])).fold(f64::MIN_POSITIVE, f64::max);
        Self { rows, axis, holds_still: false }
    }

    /// Makes a bar for each row of the chart `view`, and keeps that chart's scale. If `marks_selection` is true, the
    /// selected token's bar is highlighted.
    pub fn of_chart(view: &ChartView, marks_selection: bool) -> Self {
        Self {
            rows: view.rows.iter().map(|row| Bar::of_row(row, marks_selection)).collect(),
            axis: view.axis,
            holds_still: false,
        }
    }

    /// Paints the bars, and returns their height. The columns for labels and numbers are made wide enough for every bar
    /// in `measured`. Bar charts that share a scale must pass the same `measured`, or equal values would get bars of
    /// different lengths.
    pub(super) fn draw(&self, sheet: &mut Sheet, mut column: Column, measured: &[Bar]) -> f64 {
        let widest = |width: &dyn Fn(&Bar) -> f64| measured.iter().map(width).fold(0.0, f64::max);
        let width = |fixed: f64, own: &dyn Fn(&Bar) -> f64| if self.holds_still { fixed } else { widest(own) };
        let label_width = width(7.5, &|row| Type::BOLD.width(&row.label)).min(column.width * 0.36);
        let figure_width = width(4.0, &|row| Type::PLAIN.width(&row.figure)).min(column.width * 0.3);
        let note_width = width(5.4, &|row| Type::SMALL.width(&row.note)).min(column.width * 0.28);
        let has_steps = self.rows.iter().any(|row| row.steps.is_some());
        // A narrow area can't fit both the columns that show how a score becomes a chance and the notes beside the
        // bars, so the notes are left out.
        let note_width = if has_steps && column.is_narrow() { 0.0 } else { note_width };
        let label_end = column.left + label_width;
        let step_width = if column.is_narrow() { NARROW_STEP } else { STEP };
        let step_end = |step: usize| label_end + (step + 1) as f64 * step_width;
        let start = if has_steps { step_end(2) } else { label_end } + GAP;
        let heading_height = if has_steps { ROW } else { 0.0 };
        if has_steps {
            let middle = column.top + ROW / 2.0;
            for (step, heading) in steps::HEADINGS.iter().enumerate() {
                sheet.text((step_end(step), middle), heading, Type::SMALL.aligned(Align::Right));
            }
            sheet.text((start, middle), "chance", Type::SMALL);
            column = column.below(ROW);
        }
        let room = (column.right() - start - figure_width - note_width - 2.0 * GAP).max(SHORTEST);
        let length = |value: f64| if value > 0.0 { (value / self.axis * room).clamp(SHORTEST, room) } else { 0.0 };
        for (index, row) in self.rows.iter().enumerate() {
            let middle = column.top + (index as f64 + 0.5) * ROW;
            let top = middle - THICKNESS / 2.0;
            let (ink, style) = match row.kind {
                BarKind::Plain => (Ink::Blue, Type::PLAIN),
                BarKind::Tied => (Ink::Blue, Type::BOLD),
                BarKind::Marked => (Ink::Orange, Type::BOLD),
                BarKind::Cut | BarKind::Rest => (Ink::Faint, Type::PLAIN.ink(Ink::Dim)),
            };
            sheet.svg += "<g class=\"row\">\n";
            sheet.text((label_end, middle), &style.head(&row.label, label_width), style.aligned(Align::Right));
            for (step, figure) in row.steps.iter().flatten().enumerate() {
                sheet.text((step_end(step), middle), figure, Type::SMALL.ink(Ink::Text).aligned(Align::Right));
            }

            if let Some(before) = row.before.filter(|&before| before > row.value) {
                sheet.outline([start, top, length(before), THICKNESS]);
            }
            sheet.rectangle([start, top, length(row.value), THICKNESS], ink, " class=\"bar\"");
            // A bar whose value is beyond the end of the scale is clipped, and arrows at its end show that.
            let arrows = if row.value > self.axis * (1.0 + 1e-9) { "››" } else { "" };
            sheet.text((start + room - GAP, middle), arrows, Type::PLAIN.aligned(Align::Right));
            let end = start + length(row.value.max(row.before.unwrap_or(0.0)));
            sheet.text((end + GAP, middle), &row.figure, Type { is_bold: false, ..style });
            let note = Type::SMALL.head(&row.note, note_width);
            let small = if row.kind == BarKind::Tied { Type::SMALL.ink(Ink::Orange) } else { Type::SMALL };
            sheet.text((column.right(), middle), &note, small.aligned(Align::Right));
            sheet.svg += "</g>\n";
        }
        heading_height + self.rows.len() as f64 * ROW
    }
}
