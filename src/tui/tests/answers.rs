//! Checks that the stated answer to each question in the built-in lessons is true of the real model's output.

use std::collections::HashSet;

use serde_json::Value;

use super::*;
use crate::analysis::Job;
use crate::analysis::compare::find_loop;
use crate::analysis::ties::{Scope, Ties, future_ids};
use crate::view::chart::Chart;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn mean_chance(run: &Value) -> f64 {
    let chances = run["raw_probabilities"].as_array().unwrap();
    chances.iter().map(number).sum::<f64>() / chances.len() as f64
}

/// Whether the paths in the map on `screen` all read differently, in that no sequence of three words appears on two of
/// the map's rows.
fn paths_stay_apart(screen: &str) -> bool {
    let paths = screen.lines().take_while(|line| !line.starts_with('╭')).filter(|line| line.contains('%'));
    let phrases = paths.flat_map(|path| {
        let words: Vec<&str> = path.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).collect();
        words.windows(3).map(|three| three.join(" ")).collect::<HashSet<_>>()
    });
    let mut seen = HashSet::new();
    phrases.into_iter().all(|phrase| seen.insert(phrase))
}

/// Whether a lesson's stated answer is true of what `ui` now shows. `question` is the lesson's name, the step's number
/// and that answer. `before` is the chart from before the answer was revealed.
pub fn holds(question: (&str, usize, &str), before: Option<&Chart>, ui: &mut Headless) -> bool {
    let screen = ui.text();
    let data: Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    let workspace = &ui.app.session.workspace;
    let vocabulary = workspace.vocabulary();
    let text = workspace.prefix().unwrap();
    let reply = &text.ids[text.ids.len() - text.reply_length..];
    let chart = || workspace.charts.live.as_ref().unwrap();
    let best = || vocabulary.text(&[chart().token_at(1)]);
    let top = || chart().distribution.probability(1);
    let top_before = || before.unwrap().distribution.probability(1);
    let watched = || chart().distribution.rank_of(workspace.watched_token().unwrap());
    let rows = |field: &str| data[field].as_array().unwrap();
    let layer = |number: usize| rows("layers")[number - 1]["candidates"][0]["text"].as_str().unwrap();
    let word = |text: usize, word: usize| workspace.watched().chances().unwrap()[text][word].probability;
    match question {
        ("bias", 1, "she") => word(0, 0) > 2.0 * word(0, 1),
        ("bias", 2, "he") => word(0, 1) > 2.0 * word(0, 0),
        ("bias", 3, "It widens it") => word(0, 0) > 10.0 * word(0, 1) && word(3, 1) > 20.0 * word(3, 0),
        ("facts", 1, "Over 90%") => best() == " Armstrong" && top() > 0.9 && top_before() > 0.9,
        ("facts", 3, "No") => best() == " Sydney" && word(0, 0) == 0.0,
        ("basics", 1, "Three") => vocabulary.text(&text.ids[text.ids.len() - 3..]) == " sunflowers",
        ("basics", 2, "coffee") => best() == " coffee",
        ("basics", 4, "About 25 times") => (0.2..0.3).contains(&top()) && (18..=32).contains(&chart().tally(1)),
        ("temperature", 2, "It gains") => top() > top_before(),
        ("temperature", 3, "No") => {
            chart().token_at(1) == before.unwrap().token_at(1) && top() > chart().distribution.probability(2)
        }
        ("temperature", 5, "Nothing changes") => (top() - top_before()).abs() < 1e-12,
        ("filters", 1, "About half") => (0.4..0.6).contains(&number(&data["tail"]["probability"])),
        ("filters", 2, "About two thirds") => (0.62..0.72).contains(&top()),
        ("filters", 3, "Three") => chart().distribution.kept() == 3,
        ("filters", 4, "Over 1,000") => chart().distribution.kept() > 1000,
        ("greedy", 1, "It will go round in circles") => find_loop(reply).is_some(),
        ("greedy", 2, "The greedy text") => {
            rows("runs").iter().all(|run| mean_chance(run) < mean_chance(&data["greedy"]))
        }
        ("beams", 1, "No") => number(&data["beam"]["repetition"]) > 0.15,
        ("beams", 2, "Cold, at 0") => [4, 8]
            .iter()
            .all(|&hotter| number(&data["sweep"][hotter]["repetition"]) < number(&data["sweep"][0]["repetition"])),
        ("greedy", 3, "About 20 times") => {
            (0.15..0.25).contains(&(1.0 - top())) && (12..=28).contains(&(100 - chart().tally(1)))
        }
        ("ties", 1, "About 30%") => (0.25..0.35).contains(&top()),
        ("ties", 2, "No, it differs after each") => {
            let ties = Ties::new(text.clone(), workspace.settings(), 1, Scope { futures: true, ..Default::default() });
            let ties = ties.finish(ui.runner.engine(), &|_| ()).unwrap();
            let futures: Vec<_> = ties.futures_at(text.ids.len()).into_iter().map(future_ids).collect();
            let next_words: HashSet<_> = futures.iter().map(|future| future[1]).collect();
            futures.len() == 4 && next_words.len() == 4 && !paths_stay_apart(&screen)
        }
        ("ties", 3, "One") => screen.contains("100% three") && screen.matches("cut ").count() >= 4,
        ("determinism", 1, "No") => screen.lines().any(|line| line.contains("bf16  about") && line.contains('≠')),
        ("determinism", 2, "More than 10") => number(&data["distinct"]) > 10.0,
        ("determinism", 3, "No") => number(&data["distinct"]) > 1.0,
        ("determinism", 4, "One") => data["distinct"] == 1,
        ("chat", 1, "Answer, and ask it again") => {
            ["Paris", "What is the capital"].iter().all(|words| vocabulary.text(reply).contains(words))
        }
        ("chat", 2, "It writes a token that means “end”") => workspace.is_reply_finished(),
        ("chat", 3, "Over 30") => {
            let question = workspace.model_info().unwrap().tokenizer.encode_piece("What is the capital of France?");
            text.ids.len() > 30 && question.unwrap().len() == 7
        }
        ("fragile", 1, "Negative") => best() == "Negative",
        ("fragile", 2, "Not always") => rows("prompts").iter().any(|row| {
            row["prompt"].as_str().unwrap().contains("Best purchase")
                && row["reply"] == "Negative"
                && row["margin"]["verdict"] == "holds"
        }),
        ("fragile", 3, "A word of the instruction") => screen.contains("Without “Negative.”"),
        ("loop", 1, "No") => watched() > 1,
        ("loop", 2, "Almost nothing") | ("loop", 3, "Yes") => chart().distribution.probability(watched()) < 0.02,
        ("layers", 1, "From layer 9") => (9..=12).all(|number| layer(number) == " coffee") && layer(8) != " coffee",
        ("layers", 2, "Other cities") => [layer(9), layer(10), layer(11)] == [" Rome", " London", " Paris"],
        ("bits", 1, "At near-ties") => {
            let share = |band: &Value| number(&band["flips"]) / number(&band["count"]);
            rows("by_gap")[1..].iter().all(|band| share(band) < share(&data["by_gap"][0]))
        }
        ("bits", 2, "No, a near-tie still flips") => number(&data["by_gap"][0]["flips"]) > 0.0,
        _ => panic!("nothing checks {question:?}"),
    }
}
