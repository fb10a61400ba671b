//! Paints line plots. Each line has its own dash pattern, and is named in a legend.

use super::sheet::{Align, Column, EM, FONT, Ink, Sheet, Type};
use super::{Palette, escaped};

const HEIGHT: f64 = 10.5;
const SIDE: f64 = 2.8;
/// The maximum width of a curve's name in the plot's legend, in ems.
const NAME: f64 = 9.0;
const STROKES: [(Ink, &[f64]); 4] =
    [(Ink::Blue, &[]), (Ink::Orange, &[0.6, 0.25]), (Ink::Text, &[0.15, 0.2]), (Ink::Dim, &[0.8, 0.2, 0.15, 0.2])];

#[derive(Clone, Debug, Default)]
pub struct Plot {
    pub series: Vec<Series>,
    pub across: &'static str,
    /// The values that are labelled on the horizontal axis. The first and the last value are the ends of that axis.
    pub ticks: Vec<f64>,
    /// The value at the top of the vertical axis, which starts at 0.
    pub top: f64,
    pub unit: &'static str,
    /// The current value of the setting on the horizontal axis. If it is given, a vertical line marks it.
    pub marker: Option<f64>,
    /// The name and the y value of a horizontal reference line across the plot, if there is one.
    pub level: Option<(String, f64)>,
}

#[derive(Clone, Debug)]
pub struct Series {
    /// The curve's name in the plot's legend. It is empty if the plot has only one curve.
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

impl Plot {
    /// Describes some points of each of the plot's curves in words, for a screen reader.
    fn in_words(&self) -> String {
        let series = |Series { name, points }: &Series| {
            let some = points.iter().step_by(points.len().div_ceil(10).max(1));
            let values: Vec<String> =
                some.map(|(x, y)| format!("{y:.1}{} at {}", self.unit, (x * 100.0).round() / 100.0)).collect();
            format!("{} by {}: {}", Type::BOLD.head(name, NAME), self.across, values.join(", "))
        };
        let level = self.level.iter().map(|(name, y)| format!("{name}: {y:.1}{}", self.unit));
        self.series.iter().map(series).chain(level).collect::<Vec<_>>().join(". ")
    }

    fn key(&self, sheet: &mut Sheet, column: Column) -> f64 {
        let (mut x, mut height) = (f64::INFINITY, 0.0);
        for (series, (ink, dashes)) in self.series.iter().zip(STROKES).filter(|(series, _)| !series.name.is_empty()) {
            let name = Type::BOLD.head(&series.name, NAME);
            if x + 2.4 + Type::BOLD.width(&name) > column.right() {
                (x, height) = (column.left, height + 1.5);
            }
            let middle = column.top + height - 0.75;
            sheet.line(&[(x, middle), (x + 2.0, middle)], ink, 0.2, dashes);
            sheet.text((x + 2.4, middle), &name, Type::BOLD.ink(ink));
            x += 3.6 + Type::BOLD.width(&name);
        }
        height
    }

    /// Renders the plot as SVG for an HTML page, in the page's colours. The result has a wide and a narrow version, and
    /// the style sheet shows whichever suits the window.
    pub fn for_page(&self) -> String {
        let picture = |(width, class): (f64, &str)| {
            let mut sheet = Sheet::new(Palette::Page);
            let height = self.draw(&mut sheet, Column { left: 0.0, top: 0.0, width }) + 0.3;
            let (width, height, words) = (width * EM, height * EM, escaped(&self.in_words()));
            format!(
                "<svg class=\"{class}\" viewBox=\"0 0 {width:.0} {height:.0}\" {FONT} direction=\"ltr\" role=\"img\" aria-label=\"{words}\">\n{}</svg>",
                sheet.svg
            )
        };
        [(44.0, "wide"), (22.0, "narrow")].map(picture).concat()
    }

    pub(super) fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        sheet.describe(&self.in_words());
        let (Some(&first), Some(&last)) = (self.ticks.first(), self.ticks.last()) else { return 0.0 };
        let key = self.key(sheet, column.indented(SIDE)) + 0.6;
        let (left, right, bottom) = (column.left + SIDE, column.right() - 0.8, column.top + key + HEIGHT);
        let x = |value: f64| left + (value - first) / (last - first).max(f64::MIN_POSITIVE) * (right - left);
        let y = |value: f64| bottom - (value / self.top).clamp(0.0, 1.0) * HEIGHT;
        for value in [0.0, self.top / 2.0, self.top] {
            sheet.line(&[(left, y(value)), (right, y(value))], Ink::Faint, 0.06, &[]);
            sheet.text((left - 0.4, y(value)), &format!("{value}{}", self.unit), Type::SMALL.aligned(Align::Right));
        }
        for &tick in &self.ticks {
            sheet.text((x(tick), bottom + 0.8), &tick.to_string(), Type::SMALL.aligned(Align::Middle));
        }
        sheet.text((left.midpoint(right), bottom + 2.0), self.across, Type::PLAIN.aligned(Align::Middle));
        if let Some(now) = self.marker.filter(|now| (first..=last).contains(now)) {
            sheet.line(&[(x(now), y(self.top)), (x(now), bottom)], Ink::Dim, 0.08, &[]);
        }
        for (series, (ink, dashes)) in self.series.iter().zip(STROKES).filter(|(series, _)| !series.points.is_empty()) {
            let points: Vec<(f64, f64)> = series.points.iter().map(|&(across, up)| (x(across), y(up))).collect();
            sheet.line(&points, ink, 0.2, dashes);
            if points.len() <= 12 {
                for &(x, y) in &points {
                    sheet.rectangle([x - 0.22, y - 0.22, 0.44, 0.44], ink, "");
                }
            }
        }
        if let Some((name, value)) = &self.level {
            sheet.line(&[(left, y(*value)), (right, y(*value))], Ink::Orange, 0.15, &[0.6, 0.25]);
            // Put the name of the horizontal reference line at the left or the right end of the plot, whichever has the
            // first curve further from that line, so that the name doesn't overlap the curve.
            let ends = self.series.first().and_then(|series| series.points.first().zip(series.points.last()));
            let is_left = ends.is_none_or(|(first, last)| (first.1 - value).abs() > (last.1 - value).abs());
            let (at, align) = if is_left { (left + 0.3, Align::Left) } else { (right - 0.3, Align::Right) };
            sheet.text((at, y(*value) - 0.75), name, Type::BOLD.ink(Ink::Orange).aligned(align));
        }
        key + HEIGHT + 2.7
    }
}
