//! A verdict and the influence of words, in words.

use crate::analysis::influence::Influence;
use crate::analysis::verdict::{Margin, Measure, Seen, TokenRace, Verdict};
use crate::text::{cells, format, one_line};
use crate::token::Spelling;

/// What a verdict was measured against.
pub fn measure(margin: &Margin) -> &'static str {
    match margin.measure {
        // A saved margin without a chance was made by a version that tried every split.
        Measure::SimulatedServer if margin.change_probability.is_none() => {
            "bf16 with each split of a simulated busy server"
        }
        Measure::SimulatedServer => "bf16 on a simulated busy server",
        Measure::SimulatedLlamaCpp => {
            "this file in a simulated llama.cpp: 8-bit activations, f16 keys and values, changing splits"
        }
        Measure::RealRepeats => "the drift in repeats on the server",
        Measure::RealTraffic => "repeats among other traffic, with the cache warm and cold",
    }
}

/// The verdict and its chance, in words that follow a subject: `is at risk: it changes in about 1 run in 200`.
fn fate(margin: &Margin) -> String {
    let verdict = match margin.verdict {
        Verdict::Flips => "flips",
        Verdict::AtRisk => "is at risk",
        Verdict::Holds => "holds",
    };
    let draw = if margin.includes_draw { ", the draw included" } else { "" };
    match margin.change_probability {
        Some(chance) => format!("{verdict}: it changes in {}{draw}", format::share_of_runs(chance)),
        None => verdict.into(),
    }
}

/// The chance of another answer, for a column of a table.
pub fn changes(margin: &Margin) -> String {
    margin.change_probability.map(format::one_in).unwrap_or_default()
}

/// How many of a server's runs gave another answer, for a column of a table. It is empty if none did.
pub fn seen_changes(margin: &Margin) -> String {
    match margin.seen {
        Some(Seen { runs, changed: changed @ 1.. }) => format!("{changed} of {runs}"),
        _ => String::new(),
    }
}

pub const SIMULATED: &str = "That is simulated, not seen on a server.";

/// Says whether a change was seen on a server, or only simulated or estimated.
fn evidence(margin: &Margin) -> String {
    match margin.seen {
        _ if margin.measure.is_simulated() => SIMULATED.into(),
        Some(Seen { runs, changed: 0 }) => {
            format!("That is estimated: no change was seen in {}.", format::counted(runs, "run"))
        }
        Some(_) => format!("A change was seen on the server, in {} runs.", seen_changes(margin)),
        None => "That was measured on the server.".into(),
    }
}

/// What a verdict means, with the figures behind it. `subject` is "reply" or "answer".
pub fn verdict(margin: &Margin, subject: &str) -> String {
    format!(
        "The {subject} {}. {}\nMeasured against {}. The wobble at that token is {}.{}",
        fate(margin),
        evidence(margin),
        measure(margin),
        format::gap(Some(margin.wobble)),
        caveats(margin)
    )
}

pub const NO_DRIFT: &str = "Hardly any drift was seen, but a busier server may have more.";

/// What a verdict from a server leaves open.
fn caveats(margin: &Margin) -> String {
    let mut caveats = String::new();
    if margin.saw_no_drift() && margin.verdict == Verdict::Holds {
        caveats += &format!(" {NO_DRIFT}");
    }
    if margin.unmeasured > 0 {
        caveats +=
            &format!(" {} had no figures, and may hide a closer race.", format::counted(margin.unmeasured, "token"));
    }
    caveats
}

/// The verdict and its closest race, in the few rows that a screen has.
pub fn sentence(margin: &Margin, spelling: &Spelling) -> String {
    let TokenRace { first, second, gap, .. } = margin.closest;
    let [first, second] = [first, second].map(|id| cells::head(&spelling.mention(id), 16));
    let gap = format::gap(Some(gap));
    let subject = if margin.includes_draw { "The reply" } else { "The greedy text" };
    format!(
        "{subject} {}. {} Its closest race: {first} leads {second} by {gap}.{}",
        fate(margin),
        evidence(margin),
        caveats(margin)
    )
}

/// How the race stands without one word: `“Positive” would lead by 0.52`.
pub fn without_word(influence: &Influence, gap_change: f64, spelling: &Spelling) -> String {
    let TokenRace { first, second, gap, .. } = influence.race;
    let leader = cells::head(&spelling.mention(if gap + gap_change >= 0.0 { first } else { second }), 16);
    format!("{leader} would lead by {}", format::gap(Some((gap + gap_change).abs())))
}

pub fn quoted(text: &str, most_cells: usize) -> String {
    format!("“{}”", cells::head(&one_line(text.trim_matches(' ')), most_cells))
}
