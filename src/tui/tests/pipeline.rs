//! Tests of the sampling stages that are added from the `:` menu: their sliders, their marks on the chart, and the
//! panel that lists the stages in order.

use super::*;
use crate::sampling::Stage;
use crate::session::workspace::charts::Charts;
use crate::session::workspace::pipeline;
use crate::session::workspace::state::Workspace;

const LOOP: &str = "The library is a good place to start. The library is a good place to";

fn plain(prompt: &str) -> Headless {
    let mut ui = start(gpt2(), prompt);
    ui.keys(".");
    ui
}

fn row(ui: &mut Headless, words: &str) -> String {
    let (_, row) = ui.find(words);
    ui.text().lines().nth(row.into()).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_stage_is_out_of_sight_until_the_menu_adds_it_and_stays_until_a_reset() {
    let mut ui = plain("I sat on the");
    let first_screen = ui.text();
    for stage in Stage::numeric().filter(|stage| !stage.is_basic()) {
        assert!(!first_screen.contains(stage.label()));
        ui.keys(&format!(":add {}\n", stage.label()));
        assert!(ui.app.session.workspace.sampling().is_on(stage), "{stage:?}");
        let added = ui.app.session.workspace.sampling().get(stage);
        assert!(ui.keys("(").app.session.workspace.sampling().get(stage) < added);
        assert!(row(ui.keys("=off\n"), &format!("   {} ", stage.label())).ends_with("off - +"));
        assert_eq!(ui.keys("R").text(), first_screen);
    }
}

#[test]
fn a_penalised_token_keeps_its_row_and_an_outline() {
    let mut ui = plain("My name is Julia. Please call me");
    let fallen = row(ui.keys(":repetition\n"), "␣Julia ");
    assert!(fallen.contains("░░░░") && fallen.contains("was 54.5%"), "{fallen}");
    ui.shows("8.91 is taken off the score of ␣Julia").shows("ranks 853");
    assert!(ui.keys("/Julia\n→").written().ends_with("call me Julia"));
}

#[test]
fn xtc_shows_both_outcomes_and_the_draws_follow_their_mixture() {
    let mut ui = plain("Once upon a time there was");
    assert!(row(ui.keys(":xtc\n"), "␣a ").contains("cut 50% of the time"));
    assert!(row(&mut ui, "␣no ").contains("█▓"));
    let chart = ui.keys("d").app.session.workspace.charts.live.as_ref().unwrap();
    assert_eq!(chart.distribution.probability(1), chart.scores().raw_probability(chart.token_at(1)) / 2.0);
    assert!((8..30).contains(&chart.tally(1)));
}

#[test]
fn a_ban_and_a_bias_go_to_the_selected_token_and_the_last_token_cannot_be_banned() {
    let mut ui = plain("I sat on the");
    assert!(row(ui.keys(":ban\n"), "␣couch  ").contains("banned"));
    assert_eq!(ui.keys("/bed\n:add bias\n)→").written(), "I sat on the bed");

    let mut ui = typed("a=2,b=1");
    ui.keys(":ban\n").keys(":ban\n").shows("that ban isn't set");
    assert_eq!(ui.keys(" ").written(), "b");
    ui.keys(":add bias\n=ban\n").keys(" ").shows("every token that could come next is banned");
    assert_eq!(ui.written(), "b");
}

#[test]
fn the_pipeline_counts_moves_switches_and_removes() {
    let mut ui = typed("a=2,b=1,c=0,d=-1");
    ui.keys("=0.5\n\t\t=0.8\n:pipeline\n").shows("in the order of transformers");
    assert!(row(&mut ui, "► top-p").ends_with("0.80 1 64.4% │"));
    assert!(row(ui.keys("<"), "► top-p").ends_with("0.80 2 88.1% │"));
    assert!(ui.shows("in your own order").find("► top-p").1 < ui.find("temperature  ").1);
    assert!(row(ui.keys(" "), "► top-p").ends_with("off 4 100% │"));
    assert!(row(ui.keys(" ←"), "► top-p").contains("0.75"));
    assert!(!ui.keys("D").text().contains("top-p"));
    ui.keys("oo").shows("in the order of llama.cpp").keys(":ban\n>").shows("always come first");
    assert!(!ui.keys("⎋").text().contains("Pipeline"));
}

#[test]
fn stages_are_saved_with_the_exploration_even_when_switched_off() {
    let mut ui = start(gpt2(), LOOP);
    ui.keys(":dry\n:ban\n").keys(" |:xtc\n:window\n:pipeline\n↑< ");
    assert!(!ui.app.session.workspace.sampling().is_on(Stage::Xtc));
    let mut reopened = ui.reopened();
    assert_eq!(reopened.app.session.workspace.document.pins(), ui.app.session.workspace.document.pins());
    assert_eq!(
        reopened.keys("↓").app.session.workspace.settings(),
        ui.keys(" ").keys(" ").app.session.workspace.settings()
    );
    assert_eq!(pipeline::switched_off(&reopened.app.session.workspace).unwrap().sampling.get(Stage::Xtc), 0.5);
}

#[test]
fn near_ties_along_the_text_are_those_after_the_penalties() {
    let mut ui = start(gpt2(), LOOP);
    ui.keys(":repetition\n");
    for _ in 0..2 {
        assert!(ui.keys("n").app.session.workspace.charts.live.as_ref().unwrap().tied() > 1);
    }
    let Workspace { document, charts: Charts { live: chart, .. }, .. } = &ui.app.session.workspace;
    assert_eq!(document.tree()[document.cursor()].summary, Some(chart.as_ref().unwrap().scores().summary()));
    assert_eq!(document.tree().summary(document.cursor()).unwrap().gap(), chart.as_ref().unwrap().gap());
}

#[test]
fn every_screen_follows_a_ban() {
    let mut ui = couch();
    ui.keys(":ban\n");
    for screen in ["2", "3", "4", "l", "0l"] {
        let text = ui.keys(screen).text().replace("bias ␣couch", "").replace("ban ␣couch", "");
        assert!(text.contains("floor") && !text.contains("the couch") && !text.contains("␣couch"), "{text}");
    }
    ui.keys("5").shows("ban ␣couch");
}

#[test]
fn more_sliders_than_fit_scroll_with_the_focus() {
    let mut ui = plain("I sat on the");
    for _ in 0..15 {
        ui.keys(":ban\n");
    }
    ui.shows("Tab 7 more").shows("- + bias");
    ui.keys(":pipeline\n").shows("► bias").shows("more");
}

#[test]
fn the_sentence_is_about_the_focused_stage() {
    let mut ui = plain(LOOP);
    ui.keys(":presence\n").shows("counts only the reply").keys(":xtc\n").shows("XTC does nothing here");
    ui.keys("R:ban\n").shows("␣start is banned").keys(":add bias\n").shows("1.00 is added to the score of ␣begin");
    ui.keys(":layers\n").shows("Before penalties and bias, ␣start").keys(".t").shows("0.95");
}
