//! Text and bars measured in terminal cells.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn width(text: &str) -> usize {
    text.width()
}

fn take(chars: impl Iterator<Item = char>, room: usize) -> impl Iterator<Item = char> {
    chars.scan(room, |room, c| {
        *room = room.checked_sub(c.width().unwrap_or(0))?;
        Some(c)
    })
}

/// The start of `text` in at most `room` cells.
pub fn head(text: &str, room: usize) -> String {
    match room {
        _ if width(text) <= room => text.to_owned(),
        0 => String::new(),
        _ => take(text.chars(), room - 1).chain(['…']).collect(),
    }
}

/// The end of `text` in at most `room` cells.
pub fn tail(text: &str, room: usize) -> String {
    if width(text) <= room || room == 0 {
        return head(text, room);
    }
    let end: Vec<char> = take(text.chars().rev(), room - 1).collect();
    ['…'].into_iter().chain(end.into_iter().rev()).collect()
}

/// Exactly `room` cells, with the text on the left.
pub fn left(text: &str, room: usize) -> String {
    let text = head(text, room);
    format!("{text}{}", " ".repeat(room.saturating_sub(width(&text))))
}

/// Exactly `room` cells, with the text on the right.
pub fn right(text: &str, room: usize) -> String {
    let text = head(text, room);
    format!("{}{text}", " ".repeat(room.saturating_sub(width(&text))))
}

/// A bar of `cells` cells, to the nearest eighth. Anything above zero shows.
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
        assert_eq!([bar(0.0, '█'), bar(1e-9, '█'), bar(2.5, '█')], ["", "▏", "██▌"]);
    }
}
