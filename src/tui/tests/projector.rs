//! Tests of the features for teaching with a projector: the plain view, the masking of obscene words, the `:` menu and
//! pinned charts.

use super::*;
use crate::lesson::Lesson;
use crate::session::export::{ExportKind, Picture};
use crate::testing::Tiny;
use crate::text::format::percent;
use crate::tui::app::palette::Palette;
use crate::tui::widgets::line::TypedText;
use crate::tui::widgets::theme::Theme;

fn plain(mut ui: Headless) -> Headless {
    ui.keys(".");
    ui
}

/// Returns the length of the longest bar on screen, in whole cells.
fn leaders_bar(ui: &mut Headless) -> usize {
    ui.text().lines().map(|line| line.matches('█').count()).max().unwrap()
}

fn open_lesson(name: &str) -> Headless {
    let mut ui = couch();
    ui.app.session.start_lesson(Lesson::find(name.as_ref()).unwrap());
    ui.send(Message::Tick);
    ui.keys("");
    ui
}

#[test]
fn the_plain_view_has_at_most_thirteen_figures_and_shows_what_is_not_at_its_default() {
    let mut ui = plain(start(gpt2(), crate::scorer::DEFAULT_PROMPT));
    let text = ui.shows("near-tie").shows("all others").shows("your own text").shows("a small, old model").text();
    let below_tabs = text.lines().skip(1).flat_map(str::split_whitespace);
    let figures = below_tabs.filter(|word| word.contains(|c: char| c.is_ascii_digit())).count();
    assert!(
        figures <= 13 && !["min-p", "the draw", "Lab", "Audit"].iter().any(|word| text.contains(word)),
        "{figures} in\n{text}"
    );
    ui.keys(".Mo.")
        .shows("in the order top-k, then top-p")
        .keys(".a.")
        .shows("min-p")
        .shows("gpt2 · f16")
        .keys(" ")
        .shows("the last draw");
}

#[test]
fn the_leaders_bar_never_shrinks_as_it_gains_and_a_lesson_step_has_one_axis() {
    let mut ui = plain(start(gpt2(), "For breakfast I had a cup of"));
    let lengths: Vec<usize> = (0..15).map(|_| leaders_bar(ui.keys("k"))).collect();
    assert!(lengths.is_sorted(), "{lengths:?}");

    let mut ui = open_lesson("filters");
    let axis = ui.keys("3\n").app.session.workspace.charts.live.as_ref().unwrap().axis;
    let before = leaders_bar(&mut ui);
    assert_eq!(ui.keys("3").keys("").app.session.workspace.charts.live.as_ref().unwrap().axis, axis);
    assert!(leaders_bar(&mut ui) > 2 * before);
}

#[test]
fn the_race_stays_visible_behind_greedys_choice() {
    let mut ui = typed("a=1,b=0.9,c=-3");
    ui.keys("0").shows("░░░░").keys(".").shows("┃was 52.0%").shows("░ was 47.0%");
}

#[test]
fn rows_above_and_below_are_counted_apart() {
    let mut ui = couch();
    ui.press(KeyCode::PageDown);
    ui.shows("2 above").shows("17.5%").shows("50,246 more").keys(".").shows("the 2 tokens above").shows("53.0%");
}

#[test]
fn running_text_is_readable_in_any_script_with_straight_borders() {
    for (prompt, shown) in [("مرحبا", "مرحبا"), ("नमस्ते", "नमस्ते"), ("a\u{a0}b", "a b")]
    {
        let mut ui = start(gpt2(), prompt);
        let frame = ui.frame();
        let row: String = (0..80).map(|column| frame[(column, 2)].symbol()).collect();
        assert!(row.contains(shown) && !row.contains('‹') && row.ends_with('│'), "{row}");
    }
    start(gpt2(), "今天天气很").shows("only a piece of a character. GPT-2 learned mostly English");
}

#[test]
fn no_mark_stands_inside_the_prompt_or_a_word() {
    for prompt in ["Je suis", "Hugging"] {
        start(gpt2(), prompt).shows(&format!("{prompt}▌")).keys("4").shows(prompt);
    }
    let mut ui = start(&Tiny::gpt2().load(), "a");
    ui.keys(":find any token\nb\n→←:find any token\nc\n→").shows("ac▌");
}

#[test]
fn the_old_text_starts_selected() {
    let mut ui = start(&Tiny::gpt2().load(), "old");
    assert_eq!(ui.keys("enew\n").written(), "new");
    assert_eq!(ui.keys("e⇲er\n").written(), "newer");
    typed("a=1").keys("eb=2\n").shows("scores: b=2");
}

#[test]
fn while_scores_are_on_their_way_the_last_chart_stays_dimmed_and_a_lesson_waits_in_one_line() {
    let mut ui = couch();
    ui.keys("e").press(key('x'));
    let (column, row) = ui.shows("Scoring…").find("␣floor  ");
    assert_eq!(Some(ui.frame()[(column, row)].fg), Theme::DARK.faint.fg);

    let mut ui = open_lesson("ties");
    ui.press(key('⌫'));
    ui.app.session.workspace.charts.recent_scores.clear();
    ui.press(key('⌫'));
    assert!(!ui.shows("working on this step").text().contains("leads"));
}

#[test]
fn a_clicker_drives_a_lesson() {
    let mut ui = open_lesson("temperature");
    // At a lesson's question, the first key press reveals the answer and only the second moves to the next step, so
    // each step number is expected twice.
    let forwards = [(KeyCode::PageDown, 2), (KeyCode::PageDown, 2), (KeyCode::Right, 3), (KeyCode::Right, 3)];
    for (code, step) in forwards.into_iter().chain([(KeyCode::PageUp, 2), (KeyCode::Left, 1)]) {
        ui.press(code);
        assert_eq!(ui.keys("").shows(&format!("{step} of 6")).written(), "For breakfast I had a cup of");
    }
}

#[test]
fn a_key_of_another_layout_says_why_it_does_nothing() {
    for letter in ["е", "Е", "τ", "ف", "ะ"] {
        typed("a=1").keys(letter).shows("switch to a Latin keyboard layout");
    }
}

#[test]
fn the_menu_finds_every_action_by_its_name_and_shows_its_key() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    let (_, row) = ui.keys(":raise temp").find("► raise temperature");
    assert!(ui.text().lines().nth(row.into()).unwrap().contains(" T │"));
    assert_eq!(ui.keys("\n").app.session.workspace.settings().sampling.temperature(), 1.05);
    ui.keys(":ladder\n").shows("at a ladder").keys(":zzz").shows("No action has those words");

    let mut palette = Palette::new(&ui.app.session.workspace);
    let names: Vec<String> = palette.matches().iter().map(|entry| entry.name.clone()).collect();
    assert!(names.len() > 70);
    for name in names {
        palette.query = TypedText::new(&name, false);
        assert_eq!(palette.matches().iter().filter(|entry| entry.name == name).count(), 1, "{name}");
    }
}

#[test]
fn a_word_is_masked_across_tokens_on_every_screen_and_in_pictures_but_not_in_data() {
    let mut ui = start(&Tiny::gpt2().load(), "oh fu");
    ui.keys(":find any token\nc\n→").keys(":find any token\nk\n").shows("►∗").keys("→").shows("oh ∗∗∗∗");
    for keys in ["1", "2", "4", ".1", "2", "4", "1|"] {
        let text = ui.keys(keys).shows("∗ masked").text();
        let slide = ui.export(&ExportKind::Picture(Picture { is_slide: true, ..Picture::default() }));
        assert!(!text.contains("fuck") && !slide.contains("fuck"), "{keys}\n{text}");
        assert!(slide.contains("masked"), "{keys}");
    }
    let data = |ui: &mut Headless| {
        (ui.export(&ExportKind::Json), ui.app.session.own_exploration().unwrap().to_json().unwrap())
    };
    let masked = data(&mut ui);
    assert!(!ui.keys(":mask\n").shows("oh fuck").text().contains('∗'));
    assert_eq!(data(&mut ui), masked);
}

#[test]
fn what_the_user_typed_is_never_masked_and_a_sample_with_a_masked_word_is_folded_away() {
    assert!(!start(&Tiny::gpt2().load(), "naked naked").shows("naked naked").text().contains('∗'));
    plain(couch()).keys("3:own top-k\n+++").shows("folded away, as it has a masked word");
}

#[test]
fn a_pin_stands_beside_the_live_chart_and_moves_along_with_a_step() {
    let mut ui = plain(couch());
    ui.keys("=0.5\n|").shows("Pinned.").keys("=1.5\n").shows("pinned: T 0.50").shows("now: T 1.50");
    let alone = |temperature: &str| {
        let chart = couch().keys(&format!("={temperature}\n")).app.session.workspace.charts.live.clone().unwrap();
        percent(chart.distribution.probability(1))
    };
    ui.shows(&format!("␣couch went from {} to {}", alone("0.5"), alone("1.5")));
    ui.keys("→").shows("␣and").shows("pinned: T 0.50 ");
    assert_eq!(ui.app.session.workspace.document.pins()[0].prefix, ui.app.session.workspace.prefix().unwrap());
    assert!(!ui.keys(":remove all pins\n").text().contains("pinned"));
}

#[test]
fn pins_of_other_wordings_are_saved_and_exported() {
    let model = Tiny::gpt2().load();
    let mut ui = plain(start(&model, "one"));
    ui.keys("|etwo\n").keys("|ethree\n").keys("|efour\n").keys("→");
    let screen = ui.shows("pinned: “two”").shows("pinned: “three”").text();
    assert!(!screen.contains("“one”"));
    let json: serde_json::Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    assert_eq!(json["pins"][1]["prompt_ids"].as_array().unwrap().len(), 5);
    assert_eq!(ui.export(&ExportKind::Csv).lines().filter(|line| line.starts_with("pin 2,")).count(), 10);

    assert_eq!(ui.reopened().text(), screen);
}
