//! Shows students the room's address, with a QR code that is as large as the window allows.

use qrcode::{EcLevel, QrCode};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::widgets::{Clear, Widget};

use super::canvas::{Canvas, Cut};
use super::flow::Flow;
use super::theme::{BOLD, PLAIN};
use crate::text::format::count;

/// The width of the blank border that a scanner needs around a QR code, in modules (the code's small squares). The
/// standard asks for four, but two are enough for phones.
const BORDER: usize = 2;
/// The QR code's colours, which are black on white in every theme, because scanners expect dark on light.
const INK: Style = Style::new().fg(Color::Indexed(16)).bg(Color::Indexed(231));

#[derive(Clone)]
pub struct Invitation {
    pub address: String,
    pub is_open_to_others: bool,
}

pub fn draw(canvas: &mut Canvas, mut area: Rect, invitation: &Invitation, joined: usize) {
    let theme = canvas.theme;
    Clear.render(area, canvas.buffer);
    area = area.skip_columns(1);
    let address = Flow::of(&invitation.address, theme.accent);
    address.draw(canvas, area.take_bottom(address.wrap(area.cells(), false).len()));
    let has_code = QrCode::with_error_correction_level(&invitation.address, EcLevel::L)
        .is_ok_and(|code| draw_code(canvas, &mut area, &code));
    let mut words = area.skip_columns(2);
    words.take_top(words.lines() / 5);
    let how = match (invitation.is_open_to_others, has_code) {
        (false, _) => {
            "Only this computer can open the address below. For phones, choose “open the room” in the : menu, or start with --listen 0.0.0.0."
        }
        (true, true) => "Scan the code with your phone's camera, or type the address below.",
        (true, false) => "Type the address below into your phone's browser. A larger window has a code to scan.",
    };
    let joined = format!("{} joined", count(joined));
    for (line, style) in [
        ("Join the room", BOLD),
        (how, if invitation.is_open_to_others { PLAIN } else { theme.tie }),
        (&joined, theme.accent),
    ] {
        let flow = Flow::of(line, style);
        flow.draw(canvas, words.take_top(flow.wrap(words.cells(), false).len() + 1));
    }
}

/// Paints the QR code at the left of `area`, and returns false if it doesn't fit. Each of the code's small squares is
/// one cell wide and half a cell high, or a whole multiple of that.
fn draw_code(canvas: &mut Canvas, area: &mut Rect, code: &QrCode) -> bool {
    let modules = code.width() + 2 * BORDER;
    let scale = (2 * area.lines() / modules).min(area.cells().saturating_sub(16) / modules);
    if scale == 0 {
        return false;
    }
    let is_dark = |x: usize, y: usize| {
        let [x, y] = [x, y].map(|dot| (dot / scale).checked_sub(BORDER).filter(|&module| module < code.width()));
        x.zip(y).is_some_and(|module| code[module] == qrcode::Color::Dark)
    };
    let (dots, mut place) = (modules * scale, area.take_left(modules * scale));
    place.take_top(place.lines().saturating_sub(dots.div_ceil(2)) / 2);
    for (row, y) in place.rows().zip((0..dots).step_by(2)) {
        let glyph = |x| match (is_dark(x, y), is_dark(x, y + 1)) {
            (true, true) => '█',
            (true, false) => '▀',
            (false, true) => '▄',
            (false, false) => ' ',
        };
        canvas.put(row, (0..dots).map(glyph).collect::<String>(), INK);
    }
    true
}
