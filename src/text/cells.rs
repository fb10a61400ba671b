//! Measures, shortens and pads text in terminal cells, and builds bars out of block characters.

use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

pub fn width(text: &str) -> usize {
    text.width()
}

/// Returns as much of the start of `text` as fits in `room` terminal columns, with an ellipsis at the end if anything
/// was left out.
pub fn head(text: &str, room: usize) -> String {
    match room {
        _ if width(text) <= room => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", text.unicode_truncate(room - 1).0),
    }
}

/// Returns as much of the end of `text` as fits in `room` terminal columns, with an ellipsis in front if anything was
/// left out.
pub fn tail(text: &str, room: usize) -> String {
    if width(text) <= room || room == 0 {
        return head(text, room);
    }
    format!("…{}", text.unicode_truncate_start(room - 1).0)
}

/// Pads or shortens `text` to exactly `room` terminal columns, aligned to the left.
pub fn left(text: &str, room: usize) -> String {
    let text = head(text, room);
    format!("{text}{}", " ".repeat(room.saturating_sub(width(&text))))
}

/// Pads or shortens `text` to exactly `room` terminal columns, aligned to the right.
pub fn right(text: &str, room: usize) -> String {
    let text = head(text, room);
    format!("{}{text}", " ".repeat(room.saturating_sub(width(&text))))
}

/// Returns a horizontal bar of block characters that is `cells` terminal cells long, to the nearest eighth of a cell.
/// The character `body` fills the whole cells. Any length above zero gets at least one eighth, so that the bar is
/// visible.
pub fn bar(cells: f64, body: char) -> String {
    let eighths = ((cells * 8.0).round() as usize).max(usize::from(cells > 0.0));
    let end = (eighths % 8).checked_sub(1).map(|index| ['▏', '▎', '▍', '▌', '▋', '▊', '▉'][index]);
    std::iter::repeat_n(body, eighths / 8).chain(end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_measured_in_cells() {
        assert_eq!(
            [left("世界", 6), left("世界世界", 6), right("λόγος", 6), tail("世界世界", 5)],
            ["世界  ", "世界… ", " λόγος", "…世界"]
        );
        assert_eq!([head("🇩🇪🇫🇷", 3), tail("abe\u{301}x", 3)], ["🇩🇪…", "…e\u{301}x"]);
        assert_eq!([bar(0.0, '█'), bar(1e-9, '█'), bar(2.5, '█')], ["", "▏", "██▌"]);
    }
}
