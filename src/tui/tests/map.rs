//! Tests of the map on the Tree screen.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::exploration::ScreenId;
use crate::exploration::tree::{ChosenBy, Edge};
use crate::sampling::random::{Purpose, Stream};
use crate::testing::{Tiny, seeded};
use crate::tui::widgets::theme::Theme;

fn map_of(prompt: &str) -> Headless {
    let mut ui = start(gpt2(), prompt);
    ui.keys(".2");
    ui
}

fn saved_nodes(ui: &Headless) -> usize {
    let workspace = &ui.app.session.workspace;
    let file =
        workspace.document.exploration(workspace.settings().clone(), ui.app.session.screens.view_state(workspace));
    file.unwrap().tree.len()
}

#[test]
fn it_opens_grown_and_saves_only_what_was_visited() {
    let mut ui = map_of("The tour went on for");
    ui.shows("The tour went on for ┬  5.1% three days, and the ┬  4.2% tour was a success")
        .shows("└  4.1% band was able to")
        .shows("├  5.1% a few days,")
        .shows("├  4.9% about two weeks")
        .shows("└  4.9% two ");
    assert_eq!((saved_nodes(&ui), ui.app.session.own_exploration().is_some(), ui.app.session.stamp()), (6, true, None));

    assert_eq!(ui.keys("↓").written(), "The tour went on for three");
    assert_eq!(ui.keys("→↓").written(), "The tour went on for three days, and the band");
    assert_eq!(ui.keys("←←").written(), "The tour went on for");
    let tree = ui.reopened().app.session.workspace.document.tree().clone();
    let prompt_end = tree.roots().next().unwrap().prompt_end;
    assert_eq!(tree[prompt_end].children.len(), 1);
    assert!(tree.len() > 12);
    assert_eq!(
        (ui.keys("→→\n").written().as_str(), ui.app.session.workspace.desk.screen),
        ("The tour went on for three days, and the band", ScreenId::Explore)
    );
}

#[test]
fn its_chances_are_the_charts_and_a_cut_branch_is_dimmed() {
    let mut ui = map_of("The tour went on for");
    ui.keys("=0.5\n");
    let chart = ui.app.session.workspace.charts.live.clone().unwrap();
    for (rank, word) in [(1, "three"), (2, "a few"), (4, "two")] {
        ui.shows(&format!("{} {word}", crate::text::format::percent(chart.distribution.probability(rank))));
    }
    ui.keys("0").shows("100% three").shows("cut a few");
    let (kept, cut) = (ui.find("days, and"), ui.find("few days"));
    let frame = ui.frame();
    assert_eq!((Some(frame[cut].fg), frame[kept].fg == frame[cut].fg), (Theme::DARK.faint.fg, false));
}

#[test]
fn a_click_goes_to_a_token_and_more_grows_as_one_moves() {
    let mut ui = map_of("The tour went on for");
    let (column, row) = ui.find("about two weeks");
    let column = column + "about two ".len() as u16;
    let kind = MouseEventKind::Down(MouseButton::Left);
    ui.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    assert_eq!(ui.written(), "The tour went on for about two weeks");
    let lengths: Vec<usize> = (0..6).map(|_| ui.keys("→").written().len()).collect();
    assert!(lengths.is_sorted_by(|a, b| a < b) && lengths[5] > 100, "{lengths:?}");
    let written = ui.written();
    ui.shows(written.split_whitespace().last().unwrap());
}

#[test]
fn a_text_without_a_near_tie_shows_its_closest_races_and_says_so() {
    let mut ui = map_of("Monday, Tuesday, Wednesday,");
    ui.keys(&"[".repeat(12)).shows("No near-tie in the next 24 tokens").shows("the closest races").shows("┬");
    let before = ui.text();
    assert_eq!(ui.keys("↓↓⇱").text(), before);
}

#[test]
fn a_map_of_one_node_is_one_line_at_both_sizes() {
    let mut ui = typed("a=1");
    ui.keys(".2");
    for (columns, rows) in [(80, 24), (60, 18)] {
        ui.event(Event::Resize(columns, rows)).shows("typed-in scores: a a a").shows("a…");
        assert!(!ui.text().contains('┬'));
    }
}

#[test]
fn the_details_have_the_verdict_the_gaps_and_the_list_of_ties() {
    let mut ui = start(gpt2(), "The tour went on for");
    ui.event(Event::Resize(120, 36)).keys("2").shows("4 near-ties").shows("in the prompt, can't flip");
    ui.shows("94.9% of sampled runs first leave at ␣three").shows("greedy text flips").keys("[[[").shows("1 near-tie ");
}

#[test]
fn the_users_own_branches_are_forks_and_can_be_folded_kept_and_deleted() {
    let mut ui = couch();
    assert_eq!(ui.keys("←").keys("↓→").written(), "I sat on my");
    ui.keys("2").shows("by hand").shows("I sat on ┬").keys("←F").shows("I sat on [folded]");
    assert_eq!(ui.keys("F").keys("↓").written(), "I sat on the");
    let visited = saved_nodes(&ui);
    let kept = saved_nodes(ui.keys("G").shows("now includes the map"));
    assert!(kept > visited + 20);
    assert!(saved_nodes(ui.keys("→").keys("D")) < kept);
    assert_eq!(saved_nodes(ui.keys("u")), kept);
    ui.keys("eabc\n2").shows("↑ I sat on the couch").keys("↑").shows("↓ abc");
}

#[test]
fn its_data_has_what_it_grew_only_once_that_is_kept() {
    let mut ui = map_of("The tour went on for");
    assert!(!ui.export(&ExportKind::Csv).contains(" band was able"));
    let csv = ui.keys("G").export(&ExportKind::Csv);
    let band = csv.lines().find(|line| line.contains(" band was able")).unwrap();
    assert!(band.contains(",grown,0.04") && band.rsplit(',').nth(1).unwrap().starts_with("0.04"), "{csv}");
}

#[test]
fn the_cursor_is_in_sight_among_two_thousand_nodes() {
    let mut ui = start(gpt2(), "I sat on the");
    let mut chance = Stream::new(Purpose::Trial, 0, 0, 0);
    let mut nodes = vec![ui.app.session.workspace.document.cursor()];
    let tree = ui.app.session.workspace.document.edit_tree();
    let words: Vec<u32> = (1000..9000).filter(|&id| gpt2().info.tokenizer.vocabulary.bytes(id)[0] == b' ').collect();
    while tree.len() < 2000 {
        let mut node = nodes[(chance.uniform().powi(2) * nodes.len() as f64) as usize];
        for _ in 0..6 {
            let token = words[(chance.uniform() * words.len() as f64) as usize];
            node = tree.add(node, Edge { how: ChosenBy::Hand, ..Edge::given(token) }).unwrap();
            nodes.push(node);
        }
    }
    ui.keys(".:mask\n2");
    for (columns, rows) in [(80, 24), (60, 18)] {
        ui.event(Event::Resize(columns, rows)).keys("⇱");
        insta::assert_snapshot!(format!("2000-nodes-{columns}x{rows}"), ui.keys("").text());
        for key in "↓↓↓→↓→→↓←↓↓↓↓↓↓↓↓↓↓↓↓↓↓↓↓→↑↑←←".chars()
        {
            ui.press(super::key(key));
            let last = ui.app.session.workspace.prefix().unwrap().ids.last().copied().unwrap();
            // Look for only the token's first five characters, since a long token may be truncated at the edge of the
            // screen.
            let word = gpt2().info.tokenizer.vocabulary.token_text(last);
            ui.shows(&word.trim().chars().take(5).collect::<String>());
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn what_joins_the_tree_is_marked_as_the_model_ranks_it(
        keys in prop::collection::vec(select(vec!["↓", "↓", "↑", "→", "←", "]", "t", " ", "F", "D", "u"]), 1..30),
    ) {
        let mut ui = start(&Tiny::gpt2().load(), "ab");
        ui.keys("2]]");
        for key in keys {
            ui.keys(key).text();
        }
        let tree = ui.app.session.workspace.document.tree().clone();
        for node in tree.roots().flat_map(|root| tree.below(root.top)) {
            let Some((parent, edge)) = &tree[node].link else { continue };
            let rank = ui.runner.engine().next(&tree.prefix(*parent)).map(|scores| scores.rank_of(edge.token));
            match edge.how {
                ChosenBy::Greedy => prop_assert_eq!(rank.unwrap(), 1),
                ChosenBy::Grown => prop_assert!(rank.unwrap() > 1),
                _ => {}
            }
        }
    }
}
