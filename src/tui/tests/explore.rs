//! Tests of what the Explore screen shows, and of its display options.

use crossterm::event::{KeyEvent, KeyModifiers};

use super::*;

#[test]
fn a_watched_word_keeps_its_row_as_the_text_changes_until_it_is_named_again() {
    let mut ui = start(gpt2(), "The first woman in space was");
    ui.keys("./Valentina Tereshkova\n").shows("␣Valentina Tereshkova").shows("1 in 1.3").shows("6 tokens");
    assert!(!ui.keys("eShe is").shows("␣Valentina Tereshkova").text().contains("1 in 1.3"));
    assert!(!ui.keys("\n/Valentina Tereshkova\n").text().contains("Valentina"));
    ui.keys("u").shows("␣Valentina Tereshkova");
}

#[test]
fn the_steps_move_with_the_slider_and_are_saved() {
    let mut ui = typed("tea=3,coffee=2,milk=1");
    ui.keys(".S").shows("score    ÷ T weight").shows("−1.00  −1.00   0.37").shows("1 of 1.50 in all: 66.5%");
    ui.keys("=0.5\n").shows("−1.00  −2.00   0.14").shows("−2.00  −4.00   0.02").shows("86.7%");
    ui.reopened().shows("−1.00  −2.00   0.14");
    ui.keys("0").shows("−1.00     −∞      0");
}
use crate::session::tasks::protocol::Priority;
use crate::testing::Tiny;

#[test]
fn the_sentence_fits_the_chart() {
    let flat: Vec<String> = (0..30).map(|index| format!("t{index}={}", if index == 0 { 0.2 } else { 0.0 })).collect();
    let cases = [
        ("a=1,b=0.99", "", "Near-tie: a leads b by 0.010"),
        ("a=1,b=0.99", "0", "always wins: a, though b"),
        ("a=1,b=0.99", "\t=1\n", "a slider cuts the rival"),
        ("a=1,b=1", "0", "a rule must choose"),
        ("a=2,b=1", "0", "That is called greedy"),
        ("a=2,b=1", "", "Clear leader: a has 73.1%"),
        ("a=2,b=1.8", "", "An open race"),
        (&flat.join(","), "", "even the best token has only 4.0%"),
        (&flat.join(","), "\t=3\n", "keep 3 tokens. Those that they cut had a chance of 89.3%"),
    ];
    for (list, keys, sentence) in cases {
        typed(list).keys(keys).shows(sentence);
    }
}

#[test]
fn the_draw_holds_still_while_temperature_moves_its_pick() {
    couch()
        .shows("0.35 would hit ␣sofa")
        .keys("=0.5\n")
        .shows("0.35 would hit ␣floor")
        .keys("0")
        .shows("0.35 would hit ␣couch");
}

#[test]
fn the_order_of_the_stages_shows_and_changes() {
    let mut ui = typed("a=3,b=2,c=1");
    ui.keys("=0.5\n\t\t=0.8\n").shows("order T › k › p › m").shows("0.80      1 kept");
    ui.keys("o").shows("order k › p › m › T").shows("0.80      2 kept");
}

#[test]
fn the_selection_scrolls_past_the_tenth_token() {
    let mut ui = couch();
    let text = ui.keys(&"↓".repeat(11)).shows("12 ►").text();
    assert!(text.contains(" 4  ␣edge") && !text.contains(" 3  ␣bench"));
}

#[test]
fn the_axis_holds_still_until_it_is_refitted_and_keys_change_the_layout() {
    let mut ui = couch();
    ui.shows("10%┬").keys("=2\n").shows("10%┬").keys("z").shows("0.6%┬").keys("z").shows("100%┬").shows(" log ");
    ui.keys("v").shows("Probability against temperature").shows("T 2.00▲");
    let chart_top = ui.keys("v").find("Next token").1;
    assert!(ui.keys("f").find("Next token").1 > chart_top);
}

#[test]
fn a_prompt_can_have_several_lines_or_come_from_the_examples() {
    let mut ui = start(&Tiny::gpt2().load(), "a");
    ui.keys("e⇲").event(Event::Key(KeyEvent::new(key('j'), KeyModifiers::CONTROL)));
    assert_eq!(ui.keys("b\n").written(), "a\nb");
    assert_eq!(ui.keys("E").shows("A clear leader").keys("↓\n").written(), "For breakfast I had a cup of");
}

#[test]
fn each_colouring_has_a_legend_and_reaches_into_the_prompt() {
    let mut ui = couch();
    for legend in ["gap:", "probability:", "rank:", "entropy in bits:"] {
        let (column, row) = ui.keys("c").shows(legend).find("I sat on the");
        assert!(
            (column..column + 12).any(|column| ui.frame()[(column, row)].bg != ratatui::style::Color::Reset),
            "{legend}"
        );
    }
}

#[test]
fn looking_ahead_yields_to_the_chart_and_stops_when_done() {
    let mut ui = start(&Tiny::gpt2().load(), "a");
    assert_eq!(ui.runner.next_priority(), None);
    ui.press(key('→'));
    assert_eq!(ui.runner.next_priority(), Some(Priority::LookAhead));
    ui.press(key('→'));
    assert_eq!(ui.runner.next_priority(), Some(Priority::Chart));
    assert_eq!(ui.keys("").runner.next_priority(), None);
}

#[test]
fn a_lessons_text_cannot_send_a_control() {
    let mut ui = typed("a=1");
    let lesson = crate::lesson::Lesson::parse("title = \"\\u001b]0;\"\n[[step]]\nsay = \"\\u001b[2J\"").unwrap();
    ui.app.session.start_lesson(lesson);
    ui.shows("‹1B›]0; · 1 of 1").shows("‹1B›[2J");
}

#[test]
fn a_blank_is_pointed_out_and_never_continued_as_text() {
    let mut ui = start(gpt2(), "The {job} said that");
    ui.keys("./she\n").shows("The model reads {job} as it stands");
    ui.keys(":fill a blank\nnurse,engineer\n").shows("14.9%").shows("0.81%");
    ui.keys("2").shows("This prompt has a blank").shows("14.9%");
}
