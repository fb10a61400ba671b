use proptest::prelude::*;

use super::map::MapLine;
use super::sheet::Type;
use super::*;
use crate::testing::seeded;

/// Returns the contrast ratio of two colours, as the accessibility guidelines (WCAG) define it.
fn contrast(palette: Palette, a: Ink, b: Ink) -> f64 {
    let luminance = |ink| {
        let hex = palette.colour(ink);
        let channel = |at: usize| f64::from(u8::from_str_radix(&hex[at..at + 2], 16).unwrap()) / 255.0;
        let linear = |at| ((channel(at) + 0.055) / 1.055).powf(2.4);
        0.2126 * linear(1) + 0.7152 * linear(3) + 0.0722 * linear(5) + 0.05
    };
    (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
}

#[test]
fn inks_stand_out_from_the_paper_and_from_each_other_in_grey() {
    for palette in [Palette::Light, Palette::Dark] {
        for ink in [Ink::Text, Ink::Dim, Ink::Blue, Ink::Orange] {
            assert!(contrast(palette, ink, Ink::Paper) > 4.0, "{ink:?}");
        }
        for (a, b) in [(Ink::Blue, Ink::Orange), (Ink::Blue, Ink::Faint), (Ink::Orange, Ink::Faint)] {
            assert!(contrast(palette, a, b) > 1.5, "{palette:?}: {a:?} and {b:?}");
        }
    }
}

#[test]
fn bars_are_as_long_as_their_values() {
    let bar = |value| Bar { label: "a".into(), value, ..Bar::default() };
    let drawing =
        Drawing { bodies: vec![Body::Bars(Bars::of(vec![bar(0.6), bar(0.15), bar(0.0)]))], ..Drawing::default() };
    let svg = drawing.slide("", Palette::Light);
    let width = |line: &str| line.split("width=\"").nth(1)?.split('"').next()?.parse::<f64>().ok();
    let widths: Vec<f64> = svg.lines().filter(|line| line.contains("class=\"bar\"")).filter_map(width).collect();
    assert!((widths[0] / widths[1] - 4.0).abs() < 0.01 && widths[2] == 0.0, "{widths:?}");
}

#[test]
fn panels_on_one_scale_give_equal_values_equal_bars_whatever_their_words() {
    let panel = |words: &str| {
        let bar = Bar { label: words.into(), note: words.into(), value: 0.5, ..Bar::default() };
        Panel { heading: String::new(), body: Body::Bars(Bars { axis: 1.0, ..Bars::of(vec![bar]) }) }
    };
    let svg = Drawing { bodies: vec![Body::Panels(vec![panel("a"), panel("a longer one")])], ..Drawing::default() }
        .slide("", Palette::Light);
    let widths: Vec<_> =
        svg.lines().filter(|line| line.contains("class=\"bar\"")).map(|line| line.split('"').nth(5)).collect();
    assert!(widths.len() == 2 && widths[0] == widths[1], "{widths:?}");
}

#[test]
fn a_coloured_text_of_three_lines_keeps_its_start_above_a_chart() {
    let shows_start = |kind| {
        let text = vec![Piece::new(format!("First{}", " word".repeat(28)), kind)];
        let bodies = vec![Body::Bars(Bars::of(vec![Bar::default()]))];
        Drawing { text, bodies, ..Drawing::default() }.slide("", Palette::Light).contains("First")
    };
    assert_eq!([shows_start(PieceKind::Heat(1)), shows_start(PieceKind::Plain)], [true, false]);
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_text_stays_text_and_is_cut_to_its_room(text in "[a-z <>&\"'漢é]{0,300}", room in 2.0..40.0) {
        prop_assert!(Type::PLAIN.width(&Type::PLAIN.head(&text, room)) <= room + 1e-6);
        let pieces = |kind| vec![Piece::new(text.clone(), kind)];
        let bodies = vec![
            Body::Words(pieces(PieceKind::Token)),
            Body::Bars(Bars::of(vec![Bar { label: text.clone(), note: text.clone(), ..Bar::default() }])),
            Body::Map(vec![MapLine { rest: text.clone(), ..MapLine::default() }]),
        ];
        let slide = Drawing { text: pieces(PieceKind::Plain), bodies, notes: vec![text.clone()], preface: Vec::new() }.slide(&text, Palette::Light);
        let document = resvg::usvg::roxmltree::Document::parse(&slide).unwrap();
        let known = ["svg", "desc", "rect", "g", "text", "tspan", "path"];
        prop_assert!(document.descendants().filter(|node| node.is_element()).all(|node| known.contains(&node.tag_name().name())));
    }
}
