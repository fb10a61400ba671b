//! Checks that the animation in docs/views.md matches the frames that the program renders now.

use super::*;
use crate::tui::widgets::svg;
use crate::tui::widgets::theme::Theme;

/// The steps of the animation. Each has the keys to press, and how long the resulting frame is shown, in tenths of a
/// second. `~` isn't a key: it advances the animation of a random draw by three frames.
const SCRIPT: [(&str, u32); 24] = [
    ("", 20),
    ("ttt", 3),
    ("ttt", 3),
    ("ttt", 12),
    ("TTTT", 3),
    ("T", 10),
    (" ", 1),
    ("~", 1),
    ("~", 1),
    ("~", 1),
    ("~", 1),
    ("~", 16),
    ("~~~~~", 12),
    (" ", 1),
    ("~~", 1),
    ("~", 1),
    ("~", 1),
    ("~", 14),
    ("~~~~~", 12),
    ("←←", 10),
    ("↓", 6),
    ("→", 10),
    ("   ~~~~~~~~~~", 14),
    ("2", 30),
];

const STILL: u32 = 56;

/// Checks that assets/demo.svg matches what the program renders now. With `NEARTIE_RECORD=1`, the test rewrites that
/// file instead.
#[test]
fn the_animation_is_current() -> std::io::Result<()> {
    let mut ui = start(gpt2(), crate::scorer::DEFAULT_PROMPT);
    ui.keys(".");
    let total: u32 = SCRIPT.iter().map(|(_, tenths)| tenths).sum();
    let mut frames = String::new();
    let mut time = 0;
    for (keys, tenths) in SCRIPT {
        for c in keys.chars() {
            match c {
                '~' => (0..3).for_each(|_| _ = ui.send(Message::Frame)),
                _ => ui.press(key(c)),
            }
            while ui.step() {}
        }
        let cells = svg::cells_of(&ui.frame(), &Theme::DARK);
        let [from, to] = [time, time + tenths].map(|time| f64::from(time) / f64::from(total));
        // An SVG viewer that can't animate shows only one frame: the one at time `STILL`, in which a random draw has
        // just picked its token.
        let at_rest = if time == STILL { "visible" } else { "hidden" };
        frames += &format!(
            "<g transform=\"translate(10 10)\" visibility=\"{at_rest}\"><animate attributeName=\"visibility\" \
             values=\"hidden;visible;hidden\" keyTimes=\"0;{from:.4};{to:.4}\" calcMode=\"discrete\" dur=\"{total}00ms\" \
             repeatCount=\"indefinite\"/>\n{cells}</g>\n"
        );
        time += tenths;
    }
    let animation = svg::page(&Theme::DARK, (820.0, 500.0), 1.0, 8, &frames);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demo.svg");
    if std::env::var_os("NEARTIE_RECORD").is_some() {
        return std::fs::write(path, animation);
    }
    assert!(std::fs::read_to_string(path)? == animation, "CONTRIBUTING.md says how to make it again");
    Ok(())
}
