//! What must be true of the live model for each built-in question's answer to be right.

use serde_json::Value;

use super::*;
use crate::analysis::Job;
use crate::analysis::compare::find_loop;
use crate::analysis::ties::{Scope, Ties, future_ids, rejoin};
use crate::view::chart::Chart;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn mean_chance(run: &Value) -> f64 {
    let chances = run["raw_probabilities"].as_array().unwrap();
    chances.iter().map(number).sum::<f64>() / chances.len() as f64
}

/// `question` is a lesson, a step and its answer. `before` is the chart while it was open.
pub fn holds(question: (&str, usize, &str), before: Option<&Chart>, ui: &mut Headless) -> bool {
    let screen = ui.text();
    let data: Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    let workspace = &ui.app.workspace;
    let vocabulary = workspace.vocabulary();
    let text = workspace.prefix().unwrap();
    let reply = &text.ids[text.ids.len() - text.reply_length..];
    let chart = || workspace.chart.as_ref().unwrap();
    let best = || vocabulary.text(&[chart().token_at(1)]);
    let top = || chart().distribution.probability(1);
    let top_before = || before.unwrap().distribution.probability(1);
    let watched = || chart().distribution.rank_of(workspace.watched_token().unwrap());
    let rows = |field: &str| data[field].as_array().unwrap();
    let layer = |number: usize| rows("layers")[number - 1]["candidates"][0]["text"].as_str().unwrap();
    match question {
        ("basics", 1, "Three") => vocabulary.text(&text.ids[text.ids.len() - 3..]) == " sunflowers",
        ("basics", 2, "coffee") => best() == " coffee",
        ("basics", 4, "About 25 times") => (0.2..0.3).contains(&top()) && (18..=32).contains(&chart().tally(1)),
        ("temperature", 1, "It gains") => top() > top_before(),
        ("temperature", 2, "No") => {
            chart().token_at(1) == before.unwrap().token_at(1) && top() > chart().distribution.probability(2)
        }
        ("temperature", 4, "Nothing changes") => (top() - top_before()).abs() < 1e-12,
        ("filters", 1, "About half") => (0.4..0.6).contains(&number(&data["tail"]["probability"])),
        ("filters", 2, "About two thirds") => (0.62..0.72).contains(&top()),
        ("filters", 3, "Three") => chart().distribution.kept() == 3,
        ("filters", 4, "Over 1,000") => chart().distribution.kept() > 1000,
        ("greedy", 1, "It will go round in circles") => find_loop(reply).is_some(),
        ("greedy", 2, "The greedy text") => {
            rows("runs").iter().all(|run| mean_chance(run) < mean_chance(&data["greedy"]))
        }
        ("greedy", 3, "No") => number(&data["beam"]["repetition"]) > 0.15,
        ("greedy", 4, "Cold, at 0") => [4, 8]
            .iter()
            .all(|&hotter| number(&data["sweep"][hotter]["repetition"]) < number(&data["sweep"][0]["repetition"])),
        ("greedy", 5, "About 20 times") => {
            (0.15..0.25).contains(&(1.0 - top())) && (12..=28).contains(&(100 - chart().tally(1)))
        }
        ("ties", 1, "About 30%") => (0.25..0.35).contains(&top()),
        ("ties", 2, "No, they stay apart") => {
            let ties = Ties::new(text.clone(), workspace.settings(), 1, Scope { futures: true, ..Default::default() });
            let ties = ties.finish(&mut ui.scheduler.engine, &|_| ()).unwrap();
            let futures: Vec<_> = ties.futures_at(text.ids.len()).into_iter().map(future_ids).collect();
            rejoin(&futures[0], &futures[1]).is_none()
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
