//! Converts a terminal screen to SVG. Block and line characters become shapes, and every other character is positioned
//! individually, so the picture's layout doesn't depend on the viewer's font.

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use super::theme::Theme;
use crate::drawing::escaped;
use crate::text::{cells, one_line};

const WIDTH: f64 = 10.0;
const HEIGHT: f64 = 20.0;
const MARGIN: f64 = 10.0;

/// Converts a colour from the fixed part of the 256-colour terminal palette (16 to 255) to `#rrggbb`. Any other colour
/// gives `default`.
fn hex(colour: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        Color::Indexed(index @ 232..) => [8 + 10 * (index - 232); 3],
        Color::Indexed(index @ 16..) => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
        _ => return default.into(),
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Returns the rectangle that a block or line character fills, as its left, top, width and height in fractions of a
/// cell, and its opacity. Returns `None` for any other character.
fn block(c: char) -> Option<[f64; 5]> {
    let eighths = |from: char| f64::from((c as u32).abs_diff(from as u32) + 1) / 8.0;
    Some(match c {
        '▁'..='█' => [0.0, 1.0 - eighths('▁'), 1.0, eighths('▁'), 1.0],
        '▉'..='▏' => [0.0, 0.0, eighths('▏'), 1.0, 1.0],
        '░'..='▓' => [0.0, 0.1, 1.0, 0.9, 2.0 * eighths('░')],
        '▀' => [0.0, 0.0, 1.0, 0.5, 1.0],
        '▔' => [0.0, 0.0, 1.0, 0.08, 1.0],
        '─' => [0.0, 0.47, 1.0, 0.06, 1.0],
        '━' => [0.0, 0.42, 1.0, 0.16, 1.0],
        '│' => [0.44, 0.0, 0.12, 1.0, 1.0],
        '┃' => [0.36, 0.0, 0.28, 1.0, 1.0],
        _ => return None,
    })
}

/// Returns the SVG path for a box-drawing corner or junction, relative to the top left corner of its cell. Returns
/// `None` for any other character.
fn joint(c: char) -> Option<&'static str> {
    Some(match c {
        '╭' => "m10 10q-5 0-5 5v5",
        '╮' => "m0 10q5 0 5 5v5",
        '╰' => "m10 10q-5 0-5-5v-5",
        '╯' => "m0 10q5 0 5-5v-5",
        '├' => "m5 0v20m0-10h5",
        '└' => "m5 0v10h5",
        '┐' => "m0 10h5v10",
        '┘' => "m0 10h5v-10",
        '┬' => "m0 10h10m-5 0v10",
        _ => return None,
    })
}

fn ink_and_paper(theme: &Theme) -> (&'static str, &'static str) {
    if theme.is_light { ("#1c1c1c", "#ffffff") } else { ("#eeeeee", "#16181d") }
}

/// Renders the cells as an SVG that is just large enough for them and the title, which may be empty.
pub fn render(buffer: &Buffer, theme: &Theme, title: &str) -> String {
    let top = MARGIN + if title.is_empty() { 0.0 } else { 2.0 * HEIGHT };
    let width = f64::from(buffer.area.width) * WIDTH;
    let size = (width + 2.0 * MARGIN, f64::from(buffer.area.height) * HEIGHT + top + MARGIN);
    let content = heading(title, theme, width) + &cells_of(buffer, theme);
    page(theme, size, 1.0, 8, &format!("<g transform=\"translate({MARGIN} {top})\">\n{content}</g>\n"))
}

pub fn page(theme: &Theme, (width, height): (f64, f64), scale: f64, corner: u32, content: &str) -> String {
    let (_, paper) = ink_and_paper(theme);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{:.0}\" height=\"{:.0}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\" font-size=\"16.5\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"{corner}\" fill=\"{paper}\"/>\n{content}</svg>\n",
        width * scale,
        height * scale
    )
}

/// Returns the SVG element for the title above the picture, in the largest font size, up to a limit, that fits in
/// `width`.
fn heading(title: &str, theme: &Theme, width: f64) -> String {
    if title.is_empty() {
        return String::new();
    }
    let title = cells::head(&one_line(title), (width / WIDTH) as usize);
    let size = (16.5 * width / WIDTH / cells::width(&title).max(1) as f64).min(26.0);
    let (ink, _) = ink_and_paper(theme);
    format!(
        "<text x=\"{WIDTH}\" y=\"-12\" fill=\"{ink}\" font-size=\"{size:.1}\" font-weight=\"bold\">{}</text>\n",
        escaped(&title)
    )
}

pub fn cells_of(buffer: &Buffer, theme: &Theme) -> String {
    let (ink, paper) = ink_and_paper(theme);
    let colours = |cell: &Cell| {
        let front = hex(cell.fg, ink);
        let back = hex(cell.bg, paper);
        if cell.modifier.contains(Modifier::REVERSED) { (back, front) } else { (front, back) }
    };
    let mut shapes = String::new();
    let mut glyphs = String::new();
    let mut rectangle = |[x, y, width, height, opacity]: [f64; 5], fill: &str| {
        let x = x * WIDTH;
        let y = y * HEIGHT;
        let width = width * WIDTH;
        let height = height * HEIGHT;
        let opacity = if opacity < 1.0 { format!(" opacity=\"{opacity}\"") } else { String::new() };
        // Turn off anti-aliasing for large rectangles, where it would leave seams between neighbours. Thin lines keep
        // it, as they could vanish without it.
        let edges = if width.min(height) > 2.0 { " shape-rendering=\"crispEdges\"" } else { "" };
        shapes += &format!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.2}\" height=\"{height:.1}\" fill=\"{fill}\"{opacity}{edges}/>\n"
        );
    };
    for (y, row) in (0..).map(f64::from).zip(buffer.content.chunks(usize::from(buffer.area.width).max(1))) {
        let mut x = 0.0;
        // Merge neighbouring cells that have the same style. Identical blocks become one rectangle, which avoids seams,
        // and ASCII characters become one `<text>` element.
        let is_letter = |cell: &Cell| cell.symbol().is_ascii();
        let joins = |a: &Cell, b: &Cell| {
            let fills_cell = a.symbol().chars().next().and_then(block).is_some_and(|shape| shape[2] == 1.0);
            a.style() == b.style() && ((is_letter(a) && is_letter(b)) || (fills_cell && a.symbol() == b.symbol()))
        };
        let mut covered = 0.0;
        for run in row.chunk_by(joins) {
            let cell = &run[0];
            let length = run.len() as f64;
            let (front, back) = colours(cell);
            let first = cell.symbol().chars().next().unwrap_or(' ');
            let span = length.max(cells::width(cell.symbol()) as f64);
            if back != paper && x >= covered {
                rectangle([x, y, span, 1.0, 1.0], &back);
            }
            if cell.modifier.contains(Modifier::UNDERLINED) {
                rectangle([x, y + 0.9, span, 0.06, 1.0], &front);
            }
            if let Some([left, top, width, height, opacity]) = block(first) {
                rectangle([x + left, y + top, width * length, height, opacity], &front);
            } else if let Some(path) = joint(first) {
                glyphs += &format!(
                    "<path d=\"M{} {}{path}\" fill=\"none\" stroke=\"{front}\" stroke-width=\"1.2\"/>\n",
                    x * WIDTH,
                    y * HEIGHT
                );
            } else {
                glyphs += &text(run, x, y, &front);
            }
            covered = x + span;
            x += length;
        }
    }
    shapes + &glyphs
}

fn text(run: &[Cell], x: f64, y: f64, fill: &str) -> String {
    let all: String = run.iter().map(Cell::symbol).collect();
    let words = all.trim_matches(' ');
    let indent = all.len() - all.trim_start_matches(' ').len();
    if words.is_empty() {
        return String::new();
    }
    let letters = if words.is_ascii() { words.len() } else { 1 };
    let columns: Vec<String> =
        (indent..indent + letters).map(|column| ((x + column as f64) * WIDTH).to_string()).collect();
    let weight = if run[0].modifier.contains(Modifier::BOLD) { " font-weight=\"bold\"" } else { "" };
    let words = escaped(words);
    format!(
        "<text x=\"{}\" y=\"{}\" fill=\"{fill}\"{weight} xml:space=\"preserve\">{words}</text>\n",
        columns.join(" "),
        y * HEIGHT + 15.5
    )
}
