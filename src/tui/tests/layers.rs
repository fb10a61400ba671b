//! Tests of the Layers screen, and of how the Precision screen shows the routing in a mixture-of-experts model.

use super::*;
use crate::session::export::{ExportKind, Picture};
use crate::testing::Tiny;

#[test]
fn the_layers_follow_the_text_say_what_they_are_and_are_saved_and_exported() {
    let mut ui = couch();
    ui.keys(".:layers\n").shows("not the model's own output").shows("only in the last of the 12 layers");
    insta::assert_snapshot!("layers-plain-80x24", ui.text());
    let exported: serde_json::Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    assert_eq!(exported["layers"][7]["candidates"][0]["text"], " sidelines");
    let slide = ui.export(&ExportKind::Picture(Picture { is_slide: true, ..Picture::default() }));
    assert!(slide.contains("sidelines") && slide.contains("reading"));

    assert!(!ui.keys("→").text().contains("sidelines"));
    ui.reopened().shows("The best tokens after each layer");
    ui.keys("⎋").shows("all others");
    typed("a=1,b=0").keys(":layers").shows("No action has those words");
}

#[test]
fn layers_that_do_not_fit_scroll() {
    let mut ui = start(crate::testing::smollm2(), "I sat on the");
    ui.keys(":layers\n").shows("│  30 ");
    ui.keys(&"↑".repeat(40)).shows("│   1 ");
    ui.keys(&"↓".repeat(18)).shows("│  30 ");
}

#[test]
fn a_mixture_of_experts_shows_its_routers_and_their_swaps() {
    let mut ui = start(&Tiny::granite().load(), "I sat on the");
    ui.keys(":layers\n").shows("experts").shows("The closest choice of");
    ui.keys("4").shows("swapped, against f32");
    assert!(!ui.text().contains("recorded"));
    let exported: serde_json::Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    let trials = exported["experts"]["trials"].as_array().unwrap();
    assert_eq!(trials.len(), 3);
    for trial in trials {
        let is_unmoved = trial["by_swaps_alone"] == exported["experts"]["probability"];
        assert_eq!(trial["swaps"].as_array().unwrap().is_empty(), is_unmoved);
    }
    assert!(!couch().keys("4").text().contains("experts"));
}
