//! Explore's one sentence about the chart.

use ratatui::style::Style;

use crate::text::cells;
use crate::text::format::{self, count, counted, percent};
use crate::tui::widgets::chart::Chart;
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::workspace::state::Workspace;

/// With its style. `None` without a chart.
pub fn describe(workspace: &Workspace, theme: &Theme) -> Option<(String, Style)> {
    let document = &workspace.document;
    let vocabulary = workspace.vocabulary();
    if let Some((_, warning)) =
        document.warning.filter(|&(end, _)| end == document.cursor && workspace.editor.is_none())
    {
        return Some((warning.into(), theme.tie));
    }
    let chart = workspace.chart.as_ref()?;
    let label = |rank: usize| cells::head(&vocabulary.mention(chart.token_at(rank)), 16);
    let is_after_stop =
        document.cursor != document.prompt_end() && chart.prefix.ids.last().is_some_and(|&id| vocabulary.is_stop(id));
    Some(if is_after_stop {
        ("The model ended the text. What follows would start a new one.".into(), PLAIN)
    } else if let Some(text) = filters(chart) {
        (text, PLAIN)
    } else if chart.scores().tied(chart.settings.tie_gap) > 1 {
        (near_tie(chart, &label(1), &label(2)), theme.tie)
    } else {
        (race(chart, label), PLAIN)
    })
}

/// Where they cut more than half.
fn filters(chart: &Chart) -> Option<String> {
    let scores = chart.scores();
    let kept = Some(chart.distribution.kept()).filter(|&kept| kept < 2048 && !chart.settings.sampling.is_greedy())?;
    let cut = 1.0 - scores.top(kept).iter().map(|&id| scores.raw_probability(id)).sum::<f64>();
    (cut > 0.5).then(|| {
        format!("The filters keep {} and cut {} of the model's probability.", counted(kept, "token"), percent(cut))
    })
}

fn near_tie(chart: &Chart, first: &str, second: &str) -> String {
    let is_greedy = chart.settings.sampling.is_greedy();
    let is_exact = chart.scores().gap() == Some(0.0);
    let gap = format::gap(chart.scores().gap());
    match (is_greedy, is_exact) {
        (false, _) if chart.distribution.kept() == 1 => {
            format!("Near-tie: {first} leads {second} by only {gap}, but a filter cuts the rival.")
        }
        (false, true) => format!("Exact tie: {first} and {second} have equal chances at any T above 0."),
        (true, true) => format!("Exact tie: {first} and {second} have the same logit, so a rule must choose."),
        (true, false) => format!("Near-tie: greedy takes {first}, though {second} is only {gap} behind."),
        (false, false) => {
            let odds = format::odds(chart.distribution.odds());
            format!("Near-tie: {first} leads {second} by {gap}, odds {odds} at this T.")
        }
    }
}

fn race(chart: &Chart, label: impl Fn(usize) -> String) -> String {
    let first = label(1);
    let best = chart.distribution.probability(1);
    let share = percent(best);
    let rest = percent(1.0 - best);
    let is_clear = chart.scores().gap().is_none_or(|gap| gap >= 0.5);
    if chart.settings.sampling.is_greedy() {
        format!("Greedy: no draw matters, and {first} is always taken.")
    } else if best >= 0.9 {
        format!("Almost settled: {first} has {share}, so draws will rarely differ.")
    } else if best < 0.05 {
        let sides = count(chart.distribution.entropy_bits().exp2().round() as usize);
        format!("Flat: the best token has only {share}, as doubtful as a die with {sides} sides.")
    } else if is_clear && best < 0.2 {
        format!("{first} leads with {share}, but the other tokens share {rest}.")
    } else if is_clear {
        format!("Clear leader: {first} has {share}, and the other tokens share {rest}.")
    } else {
        format!(
            "An open race: {first} has {share} and {} has {}.",
            label(2),
            percent(chart.distribution.probability(2))
        )
    }
}
