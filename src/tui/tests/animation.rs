//! The README's animation is made of the program's own frames.

use super::*;
use crate::tui::widgets::svg;
use crate::tui::widgets::theme::Theme;

/// Keys, and the tenths of a second for which the frame after them stays.
const SCRIPT: [(&str, u32); 15] = [
    ("", 20),
    ("ttt", 3),
    ("ttt", 3),
    ("ttt", 3),
    ("ttt", 14),
    ("TTTTTT", 3),
    ("TTTTTT", 10),
    (" ", 14),
    (" ", 8),
    (" ", 14),
    ("←←←", 10),
    ("↑↑↑", 8),
    ("→", 10),
    ("   ", 14),
    ("2", 30),
];

/// With `NEARTIE_RECORD=1` this writes the animation anew instead.
#[test]
fn the_animation_is_current() -> std::io::Result<()> {
    let mut ui = couch();
    ui.keys(".");
    let total: u32 = SCRIPT.iter().map(|(_, tenths)| tenths).sum();
    let mut frames = String::new();
    let mut start = 0;
    for (keys, tenths) in SCRIPT {
        let cells = svg::cells_of(&ui.keys(keys).frame(), &Theme::DARK);
        let [from, to] = [start, start + tenths].map(|time| f64::from(time) / f64::from(total));
        // A viewer that doesn't animate shows the first frame.
        let at_rest = if start == 0 { "visible" } else { "hidden" };
        frames += &format!(
            "<g transform=\"translate(10 10)\" visibility=\"{at_rest}\"><animate attributeName=\"visibility\" \
             values=\"hidden;visible;hidden\" keyTimes=\"0;{from:.4};{to:.4}\" calcMode=\"discrete\" dur=\"{total}00ms\" \
             repeatCount=\"indefinite\"/>\n{cells}</g>\n"
        );
        start += tenths;
    }
    let animation = svg::page(&Theme::DARK, (820.0, 500.0), 1.0, 8, &frames);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demo.svg");
    if std::env::var_os("NEARTIE_RECORD").is_some() {
        return std::fs::write(path, animation);
    }
    assert!(std::fs::read_to_string(path)? == animation, "docs/architecture.md says how to make it again");
    Ok(())
}
