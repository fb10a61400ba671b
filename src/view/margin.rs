//! Writes the sentences that describe a margin and its verdict, and those that say how a word of the prompt affects a
//! race.

use crate::analysis::influence::Influence;
use crate::analysis::verdict::{Margin, Measure, Seen, TokenRace, Verdict};
use crate::text::{cells, format, one_line};
use crate::token::Spelling;

/// Returns a phrase that names the source of variation against which the margin was measured, such as a simulated busy
/// server or repeats on a real one.
pub fn measure(margin: &Margin) -> &'static str {
    match margin.measure {
        // A saved margin that has no `change_probability` was written by an older version of neartie, which tried every
        // split in turn.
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

/// Describes the verdict and the chance of a change, as a phrase that can follow "The answer". An example is `is at
/// risk: it changes in about 1 run in 200`.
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

/// Formats the chance of a different answer for a table cell. The string is empty if that chance is unknown.
pub fn changes(margin: &Margin) -> String {
    margin.change_probability.map(format::one_in).unwrap_or_default()
}

/// Formats how many of a server's runs gave a different answer, such as `2 of 20`, for a table cell. The string is
/// empty if no run did.
pub fn seen_changes(margin: &Margin) -> String {
    match margin.seen {
        Some(Seen { runs, changed: changed @ 1.. }) => format!("{changed} of {runs}"),
        _ => String::new(),
    }
}

pub const SIMULATED: &str = "That is simulated, not seen on a server.";

/// Returns a sentence that says whether a change of answer was actually seen on a server, or was only simulated or
/// estimated.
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

/// Explains the margin's verdict in a few sentences, with the chance of a change, the evidence for it and the wobble.
/// `subject` is what the verdict is about: "reply" or "answer".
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

/// Returns warnings about the limits of a verdict that was measured on a server: that hardly any drift was seen, or
/// that some tokens had no log-probabilities. The string is empty if neither applies.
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

/// Describes the margin's verdict and its closest race, briefly enough for the few lines that are available on screen.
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

/// Says which token would lead the race if one word were left out of the prompt, as in `“Positive” would lead by 0.52`.
/// `gap_change` is how much leaving that word out changes the gap.
pub fn without_word(influence: &Influence, gap_change: f64, spelling: &Spelling) -> String {
    let TokenRace { first, second, gap, .. } = influence.race;
    let leader = cells::head(&spelling.mention(if gap + gap_change >= 0.0 { first } else { second }), 16);
    format!("{leader} would lead by {}", format::gap(Some((gap + gap_change).abs())))
}

pub fn quoted(text: &str, most_cells: usize) -> String {
    format!("“{}”", cells::head(&one_line(text.trim_matches(' ')), most_cells))
}
