//! A verdict and the influence of words, in words.

use crate::analysis::influence::Influence;
use crate::analysis::verdict::{Margin, Measure, TokenRace, Verdict};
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

/// What a verdict means, with the figures behind it.
pub fn verdict(margin: &Margin) -> String {
    let wobble = format::gap(Some(margin.wobble));
    let caveats = caveats(margin);
    let meaning = match margin.verdict {
        Verdict::Flips if !margin.measure.is_simulated() => "another token wins or ties",
        Verdict::Flips => "another token wins",
        Verdict::AtRisk if margin.unmeasured > 0 => "the reply stays, but not surely",
        Verdict::AtRisk => "the reply stays, but only just",
        Verdict::Holds => "the reply stays",
    };
    format!(
        "Verdict: {}. Measured against {}, {meaning}. The wobble there is {wobble}.{caveats}",
        margin.verdict.name(),
        measure(margin)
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

/// For a screen, in two rows.
pub fn sentence(margin: &Margin, spelling: &Spelling) -> String {
    let TokenRace { first, second, gap, .. } = margin.closest;
    let [first, second] = [first, second].map(|id| cells::head(&spelling.mention(id), 16));
    let fate = match margin.verdict {
        Verdict::Flips => "flips under",
        Verdict::AtRisk => "is at risk from",
        Verdict::Holds => "holds against",
    };
    let gap = format::gap(Some(gap));
    let cause = match margin.measure {
        Measure::SimulatedServer => "a simulated busy server's rounding",
        Measure::SimulatedLlamaCpp => "a simulated llama.cpp's rounding",
        _ => measure(margin),
    };
    format!("The greedy text {fate} {cause}. Its closest race: {first} leads {second} by {gap}.{}", caveats(margin))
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
