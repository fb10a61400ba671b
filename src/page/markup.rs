//! Renders the parts of a page, such as bars, tables and paragraphs, as HTML. Text stays real text that the browser can
//! wrap, and only plots become SVG images.

use crate::drawing::{Bar, BarKind, Bars, Body, Drawing, Ink, Lanes, MapLine, Panel, Piece, PieceKind, Trace, escaped};
use crate::text::in_type;
use crate::view::grid::{Block, Grid};
use crate::view::steps::HEADINGS;

/// A table cell with more characters than this may wrap at any character, so that a long URL can't widen its table.
const LONG_CELL: usize = 24;

/// Escapes `words` so that they can be used as the content of an HTML element or attribute.
pub fn text(words: &str) -> String {
    escaped(&in_type(words, None))
}

/// Renders an illustration as an HTML `<figure>` with a caption. The caption starts with the words in `when`, such as
/// "Recorded figure", which tell the reader when the numbers were computed.
pub fn figure(drawing: &Drawing, when: &str) -> String {
    let lead = if drawing.text.is_empty() { String::new() } else { prose("text", &drawing.text) };
    let content: String = [lead].into_iter().chain(drawing.bodies.iter().map(body)).collect();
    let caption = text(&drawing.caption(&content));
    format!("<figure>{content}<figcaption dir=\"auto\">{when} · {caption}</figcaption></figure>\n")
}

pub fn blocks(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Heading(words) => format!("<h2 dir=\"auto\">{}</h2>\n", text(words)),
        Block::Words(words) => format!("<p dir=\"auto\">{}</p>\n", text(words)),
        Block::Table(grid) => table(grid),
    };
    blocks.iter().map(block).collect()
}

fn body(shown: &Body) -> String {
    match shown {
        Body::Words(pieces) => prose("prose", pieces),
        Body::Passage(pieces) => prose("text passage", pieces),
        Body::Bars(shown) => bars(shown),
        Body::Strip(strip) => format!("<p class=\"detail\">{}</p>", text(&strip.in_words())),
        Body::Slider(slider) => format!("<p>{}</p>", text(&slider.words)),
        Body::Plot(plot) => plot.for_page(),
        Body::Map(lines) => format!("<ul class=\"map\" dir=\"ltr\">{}</ul>", map_line(lines, 0)),
        Body::Lanes(shown) => lanes(shown),
        Body::Table(grid) => table(grid),
        Body::Panels(panels) => {
            let panel = |panel: &Panel| format!("<div><h3>{}</h3>{}</div>", text(&panel.heading), body(&panel.body));
            format!("<div class=\"panels\" dir=\"ltr\">{}</div>", panels.iter().map(panel).collect::<String>())
        }
    }
}

fn ink_class(ink: Ink) -> &'static str {
    match ink {
        Ink::Blue | Ink::Orange => ink.into(),
        _ => "strong",
    }
}

fn prose(class: &str, pieces: &[Piece]) -> String {
    let mut html = format!("<p class=\"{class}\" dir=\"auto\">");
    let mut previous = None;
    for Piece { text, kind } in pieces.iter().filter(|piece| !piece.text.is_empty()) {
        let words = in_type(text, previous);
        previous = words.chars().next_back();
        let class = match kind {
            PieceKind::Plain => String::new(),
            PieceKind::Dim => "dim".into(),
            PieceKind::Strong(ink) => ink_class(*ink).into(),
            PieceKind::Token => "token".into(),
            PieceKind::Heat(heat) => format!("heat-{heat}"),
        };
        // A leading space goes outside the styled `<span>`, so that it has no background colour and words stay visibly
        // separate.
        let word = words.trim_start_matches(' ');
        html += &words[..words.len() - word.len()];
        let word = if *kind == PieceKind::Token { escaped(word) } else { escaped(word).replace('↵', "↵\n") };
        html += &if class.is_empty() { word } else { format!("<span class=\"{class}\">{word}</span>") };
    }
    html + "</p>\n"
}

/// Renders a bar chart as HTML. The script of an interactive chart builds the same markup for its rows, so the two must
/// agree.
pub fn bars(bars: &Bars) -> String {
    let has_steps = bars.rows.iter().any(|row| row.steps.is_some());
    let steps = |steps: &[&str]| {
        steps.iter().map(|step| format!("<span class=\"step\">{}</span>", text(step))).collect::<String>()
    };
    let width = |value: f64| {
        if value > 0.0 { format!("max(1px, {:.2}%)", 100.0 * (value / bars.axis).min(1.0)) } else { "0".into() }
    };
    let row = |row: &Bar| {
        let kind = match row.kind {
            BarKind::Plain if row.before.is_some() => " lowered",
            BarKind::Plain => "",
            BarKind::Tied => " tied",
            BarKind::Marked => " marked",
            BarKind::Cut => " cut",
            BarKind::Rest => " rest",
        };
        let beyond = if row.value > bars.axis * (1.0 + 1e-9) { " beyond" } else { "" };
        let own_steps = row.steps.clone().unwrap_or_default();
        format!(
            "<div class=\"row{kind}{beyond}\"><span class=\"label\"><bdi>{}</bdi></span> {}<span class=\"track\">\
             <span class=\"before\" style=\"width: {}\"></span><span class=\"bar\" style=\"width: {}\"></span></span> \
             <span class=\"figure\">{}</span> <span class=\"note\">{}</span></div>\n",
            text(&row.label),
            if has_steps { steps(&own_steps.each_ref().map(String::as_str)) } else { String::new() },
            width(row.before.unwrap_or(0.0)),
            width(row.value),
            text(&row.figure),
            text(&row.note)
        )
    };
    let (class, heading) = if has_steps {
        let steps = steps(&HEADINGS);
        (
            " with-steps",
            format!(
                "<div class=\"heading\"><span></span>{steps}<span class=\"track\"></span><span class=\"figure\">chance</span></div>"
            ),
        )
    } else {
        (
            if bars.rows.iter().all(|row| row.note.is_empty()) && !bars.holds_still { " no-notes" } else { "" },
            String::new(),
        )
    };
    format!("<div class=\"bars{class}\" dir=\"ltr\">{heading}{}</div>\n", bars.rows.iter().map(row).collect::<String>())
}

/// Renders the map's branch at `index`, with all its descendants, as nested HTML lists. The likelier a branch's first
/// token is, the thicker is the border beside it.
fn map_line(lines: &[MapLine], index: usize) -> String {
    let Some(line) = lines.get(index) else { return String::new() };
    let likeliest = lines.iter().filter_map(|line| line.chance).fold(f64::MIN_POSITIVE, f64::max);
    let ways: String =
        (0..lines.len()).filter(|&way| lines[way].parent == Some(index)).map(|way| map_line(lines, way)).collect();
    let (class, name_class) = match (line.is_cut, line.is_greedy) {
        (true, _) => ("cut", "strong"),
        (false, true) => ("greedy", "blue"),
        (false, false) => ("", "strong"),
    };
    let mark = match line.mark() {
        (words, _) if words.is_empty() => words,
        (words, ink) => format!("<span class=\"{}\">{}</span>", ink_class(ink), text(&words)),
    };
    format!(
        "<li class=\"{class}\" style=\"border-width: {:.1}px\"><span class=\"chance\">{}</span> <bdi><span class=\"{name_class}\">{}</span>{}</bdi>{mark}{}</li>\n",
        1.0 + 5.0 * line.chance.unwrap_or(0.0) / likeliest,
        text(&line.chance_in_words),
        text(&line.name),
        text(&line.rest),
        if ways.is_empty() { ways } else { format!("<ul>{ways}</ul>") }
    )
}

fn lanes(Lanes { lanes }: &Lanes) -> String {
    let share = 100.0 / lanes.iter().map(|lane| lane.chances.len()).max().unwrap_or(0).max(1) as f64;
    let mark = |chance: &Option<f64>| match chance {
        Some(chance) => format!("<span style=\"width: {share:.3}%; height: max(1px, {:.0}%)\"></span>", 100.0 * chance),
        None => format!("<span class=\"unknown\" style=\"width: {share:.3}%\">?</span>"),
    };
    let lane = |lane: &Trace| {
        let ink = ink_class(lane.ink);
        let mut html =
            format!("<div class=\"lane\"><h3 class=\"{ink}\">{}</h3>{}", text(&lane.name), prose("prose", &lane.text));
        if !lane.chances.is_empty() {
            let marks: String = lane.chances.iter().map(mark).collect();
            let words = text(&lane.mean_in_words());
            html +=
                &format!("<div class=\"trace {ink}\" role=\"img\" aria-label=\"{words}\" dir=\"ltr\">{marks}</div>");
        }
        html + &format!("<p class=\"detail\">{}</p></div>\n", text(&lane.detail))
    };
    lanes.iter().map(lane).collect()
}

/// Escapes the text of a table cell. In a cell such as `word 12%`, the word is isolated with `<bdi>`, because a
/// right-to-left word would otherwise swap places with the percentage.
fn cell_text(words: &str) -> String {
    match words.rsplit_once(' ') {
        Some((label, figure)) if figure.ends_with('%') => format!("<bdi>{}</bdi> {}", text(label), text(figure)),
        _ => text(words),
    }
}

fn table(grid: &Grid) -> String {
    let class = |is_number: bool, words: &str| match is_number {
        _ if words.chars().count() > LONG_CELL => " class=\"long\"",
        true => " class=\"number\"",
        false => "",
    };
    let heading = |(name, is_number)| format!("<th scope=\"col\"{}>{}</th>", class(is_number, ""), text(name));
    let row = |row: &Vec<String>| {
        let cell = |(words, (_, is_number)): (&String, (&str, bool))| {
            format!("<td{}><bdi>{}</bdi></td>", class(is_number, words), cell_text(words))
        };
        format!("<tr>{}</tr>\n", row.iter().zip(grid.columns()).map(cell).collect::<String>())
    };
    format!(
        "<div class=\"table\" tabindex=\"0\" role=\"group\" aria-label=\"Table\" dir=\"ltr\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
        grid.columns().map(heading).collect::<String>(),
        grid.rows.iter().map(row).collect::<String>()
    )
}
