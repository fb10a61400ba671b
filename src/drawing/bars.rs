//! Labelled bars on one scale.

use super::sheet::{Align, Column, EM, Ink, Sheet, Type};

use crate::view::chart_rows::{ChartView, Row, RowKind};
use crate::view::steps;

const ROW: f64 = 1.5;
const THICKNESS: f64 = 1.08;
const GAP: f64 = 0.5;
/// The width of each of the steps' columns, and the same on a phone.
const STEP: f64 = 3.8;
const NARROW_STEP: f64 = 3.0;
/// A bar of any chance above 0 shows.
const SHORTEST: f64 = 0.06;

#[derive(Clone, Debug, Default)]
pub struct Bars {
    pub rows: Vec<Bar>,
    /// The value of a bar that fills the room.
    pub axis: f64,
    /// Whether a page's script will rewrite the rows, so that they need room for any label and note.
    pub is_live: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    pub label: String,
    pub value: f64,
    /// The value in words.
    pub figure: String,
    pub note: String,
    /// The steps from its score to its chance, if the chart shows those.
    pub steps: Option<[String; 3]>,
    /// What it was before a cut or a penalty, drawn as an outline.
    pub before: Option<f64>,
    pub kind: BarKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BarKind {
    #[default]
    Plain,
    /// In a near-tie for first place.
    Tied,
    Marked,
    Cut,
    /// All others together.
    Rest,
}

impl Bar {
    pub fn of_row(row: &Row, marks_selection: bool) -> Self {
        Self {
            label: if row.kind == RowKind::Unseen { "unseen".into() } else { row.label.clone() },
            value: row.chance,
            figure: row.figure(),
            note: row.remark(),
            steps: row.steps.clone(),
            before: (row.cut_by.is_some() || row.is_lowered).then_some(row.own_chance),
            kind: match row.kind {
                RowKind::Above | RowKind::Rest | RowKind::Unseen => BarKind::Rest,
                RowKind::Watched => BarKind::Marked,
                _ if row.cut_by.is_some() => BarKind::Cut,
                _ if row.is_selected && marks_selection => BarKind::Marked,
                _ if row.is_tied => BarKind::Tied,
                _ => BarKind::Plain,
            },
        }
    }
}

impl Bars {
    /// On a scale that the longest fills.
    pub fn of(rows: Vec<Bar>) -> Self {
        let axis =
            rows.iter().flat_map(|row| row.before.into_iter().chain([row.value])).fold(f64::MIN_POSITIVE, f64::max);
        Self { rows, axis, is_live: false }
    }

    /// The chart's own rows on its own scale. With `marks_selection`, the selected token stands out.
    pub fn of_chart(view: &ChartView, marks_selection: bool) -> Self {
        Self {
            rows: view.rows.iter().map(|row| Bar::of_row(row, marks_selection)).collect(),
            axis: view.axis,
            is_live: false,
        }
    }

    pub(super) fn draw(&self, sheet: &mut Sheet, mut column: Column) -> f64 {
        let widest = |width: &dyn Fn(&Bar) -> f64| self.rows.iter().map(width).fold(0.0, f64::max);
        let least = |ems: f64| if self.is_live { ems } else { 0.0 };
        let label_width = widest(&|row| Type::BOLD.width(&row.label)).max(least(6.5)).min(column.width * 0.3);
        let figure_width = widest(&|row| Type::PLAIN.width(&row.figure)).max(least(4.0));
        let note_width = widest(&|row| Type::SMALL.width(&row.note)).max(least(3.6)).min(column.width * 0.28);
        let has_steps = self.rows.iter().any(|row| row.steps.is_some());
        // On a phone, the steps take the notes' room.
        let note_width = if has_steps && column.is_narrow() { 0.0 } else { note_width };
        let label_end = column.left + label_width;
        let step_width = if column.is_narrow() { NARROW_STEP } else { STEP };
        let step_end = |step: usize| label_end + (step + 1) as f64 * step_width;
        let start = if has_steps { step_end(2) } else { label_end } + GAP;
        let heading_height = if has_steps { ROW } else { 0.0 };
        if has_steps {
            let middle = column.top + ROW / 2.0;
            for (step, heading) in steps::HEADINGS.iter().enumerate() {
                sheet.named_text("heading", (step_end(step), middle), heading, Type::SMALL.aligned(Align::Right));
            }
            sheet.named_text("heading", (start, middle), "chance", Type::SMALL);
            column = column.below(ROW);
        }
        let room = (column.right() - start - figure_width - note_width - 2.0 * GAP).max(SHORTEST);
        let length = |value: f64| if value > 0.0 { (value / self.axis * room).clamp(SHORTEST, room) } else { 0.0 };
        for (index, row) in self.rows.iter().enumerate() {
            let middle = column.top + (index as f64 + 0.5) * ROW;
            let top = middle - THICKNESS / 2.0;
            let (ink, style) = match row.kind {
                BarKind::Plain => (Ink::Blue, Type::PLAIN),
                BarKind::Tied => (Ink::Blue, if self.is_live { Type::PLAIN } else { Type::BOLD }),
                BarKind::Marked => (Ink::Orange, Type::BOLD),
                BarKind::Cut | BarKind::Rest => (Ink::Faint, Type::PLAIN.ink(Ink::Dim)),
            };
            sheet.svg +=
                &format!("<g class=\"row\" data-start=\"{:.1}\" data-room=\"{:.1}\">\n", start * EM, room * EM);
            sheet.named_text(
                "label",
                (label_end, middle),
                &style.head(&row.label, label_width),
                style.aligned(Align::Right),
            );
            for (step, figure) in row.steps.iter().flatten().enumerate() {
                sheet.named_text(
                    "step",
                    (step_end(step), middle),
                    figure,
                    Type::SMALL.ink(Ink::Text).aligned(Align::Right),
                );
            }
            // A page's script moves the bars and their scale, and would leave an outline behind.
            if let Some(before) = row.before.filter(|&before| before > row.value && !self.is_live) {
                sheet.outline([start, top, length(before), THICKNESS]);
            }
            sheet.rectangle([start, top, length(row.value), THICKNESS], ink, " class=\"bar\"");
            // A bar that is longer than the scale ends in arrows.
            let arrows = if row.value > self.axis * (1.0 + 1e-9) { "››" } else { "" };
            sheet.named_text("beyond", (start + room - GAP, middle), arrows, Type::PLAIN.aligned(Align::Right));
            let end = start + length(row.value.max(row.before.unwrap_or(0.0)));
            sheet.named_text("figure", (end + GAP, middle), &row.figure, Type { is_bold: false, ..style });
            let note = Type::SMALL.head(&row.note, note_width);
            let small =
                if row.kind == BarKind::Tied && !self.is_live { Type::SMALL.ink(Ink::Orange) } else { Type::SMALL };
            sheet.named_text("note", (column.right(), middle), &note, small.aligned(Align::Right));
            sheet.svg += "</g>\n";
        }
        heading_height + self.rows.len() as f64 * ROW
    }
}
