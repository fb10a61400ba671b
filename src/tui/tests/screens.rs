//! Snapshot tests of each screen's text. Colours and exported pictures are checked by separate assertions.

use ratatui::style::Color;

use super::*;
use crate::session::export::{ExportKind, Picture};
use crate::tui::app::draw;
use crate::tui::widgets::theme::Theme;

#[test]
fn every_view_at_two_sizes() {
    let mut ui = couch();
    let views = [
        ("explore", "=0.8\n\t=40\n\t=0.9\n"),
        ("compare", "3"),
        ("tree", "2"),
        ("precision", "4"),
        ("noise", "4WWWW"),
        ("repeat", "R04<<b"),
        ("audit", "5"),
        ("help", "1?"),
    ];
    for (name, keys) in views {
        ui.keys(keys);
        for (columns, rows) in [(80, 24), (160, 45)] {
            insta::assert_snapshot!(format!("{name}-{columns}x{rows}"), ui.event(Event::Resize(columns, rows)).text());
            if name != "help" {
                insta::assert_snapshot!(format!("{name}-plain-{columns}x{rows}"), ui.keys(".").text());
                ui.keys(".");
            }
        }
    }
}

#[test]
fn no_size_is_too_small_or_odd() {
    let mut ui = start(&crate::testing::Tiny::gpt2().load(), "世界 λόγος\n\x1b[2J");
    for keys in ["   d", "v", "2]]]G", "3", "4", "4W", "4", "5", "1:infl\n", "?", "⎋E", "⎋e", "⎋|t|t", "⎋:", "⎋L\n"]
        .into_iter()
        .flat_map(|keys| [keys, "."])
    {
        ui.keys(keys);
        for size in [0, 1, 49, 50, 51, 76, 130]
            .into_iter()
            .flat_map(|columns| [0, 1, 15, 16, 17, 30, 40].map(|rows| (columns, rows)))
        {
            let text = ui.event(Event::Resize(size.0, size.1)).text();
            assert!(size.0 < 50 || size.1 < 16 || !text.contains("too small"));
        }
    }
}

#[test]
fn wide_and_troublesome_labels_leave_the_borders_straight() {
    let mut ui = typed("世界世界世界世界世界=3,λόγος=2,\x1b[2J=1,a\u{200b}b=1,שלום=0,\0\t=0");
    for columns in [50, 51, 80] {
        let frame = ui.event(Event::Resize(columns, 24)).frame();
        let (_, first) = ui.find("1 ►");
        for row in first..first + 6 {
            assert_eq!([0, columns - 1].map(|column| frame[(column, row)].symbol()), ["│", "│"]);
        }
        assert!(!ui.text().replace('\n', "").contains(crate::text::is_control));
    }
}

#[test]
fn neighbours_differ_in_colour_and_nothing_needs_colour() {
    let mut ui = typed("a=3,b=2.95,c=1,d=0");
    let (column, row) = ui.keys("\t=3\n").find("█");
    for theme in [Theme::DARK, Theme::LIGHT] {
        let frame = draw::picture(&ui.app, &theme);
        assert_ne!(frame[(column, row)].fg, frame[(column, row + 1)].fg);
        let is_fixed = |colour| matches!(colour, Color::Reset | Color::Indexed(16..));
        assert!(frame.content.iter().all(|cell| is_fixed(cell.fg) && is_fixed(cell.bg)));
    }
    let plain = draw::picture(&ui.app, &Theme::MONO);
    assert!(plain.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    ui.shows("►a").shows("≈tie").shows("× cut by top-k");
}

#[test]
fn tokens_stay_text_in_exports() {
    let ui = typed("</text><a>=2,=SUM(&1=1");
    let svg = ui.export(&ExportKind::Picture(Picture::default()));
    assert!(svg.contains("&lt;/text&gt;&lt;a&gt;") && svg.contains("=SUM(&amp;1") && !svg.contains("<a>"));
    assert!(ui.export(&ExportKind::Csv).contains(",'=SUM(&1,'=SUM(&1,"));
}
