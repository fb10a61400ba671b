//! Chooses and writes the single sentence with which the Explore screen describes the current chart.

use super::pinned;
use crate::sampling::{Bias, Mixture, Stage};
use crate::session::slider::Slider;
use crate::session::workspace::made_draw::MadeDraw;
use crate::session::workspace::state::Workspace;
use crate::text::cells;
use crate::text::format::{self, count, counted, percent};
use crate::token::{Spelling, TokenId};
use crate::view::chart::{BARS, Chart, Marker, RowNote};
use crate::view::chart_rows::{self, left_by_schema};
use crate::view::remark::Tone;
use crate::view::steps;

/// Returns the sentence that describes the current chart, and the tone in which to show it, such as plain or
/// cautionary. Returns `None` if there is no chart and nothing else to say.
pub fn describe(workspace: &Workspace) -> Option<(String, Tone)> {
    let document = &workspace.document;
    let spelling = workspace.spelling_next();
    if workspace.draft.is_none()
        && let Some(warning) = document.warning()
    {
        return Some((warning.into(), Tone::Caution));
    }
    if let Some(draw) = workspace.moving_draw() {
        return Some((made(draw), Tone::Plain));
    }
    if workspace.is_reply_finished() {
        return Some(("The model has ended its reply. Enter writes your next message.".into(), Tone::Plain));
    }
    let chart = workspace.charts.live.as_ref()?;
    let label = |rank: usize| cells::head(&spelling.mention(chart.token_at(rank)), 16);
    let is_after_stop = document.cursor() != document.prompt_end()
        && chart.prefix.ids.last().is_some_and(|&id| spelling.vocabulary.is_stop(id));
    let (mut text, tone) = if let Some(problem) = chart.distribution.problem() {
        (format!("! {}.", workspace.mask.apply(problem)), Tone::Error)
    } else if is_after_stop {
        ("The model ended the text here. What follows would start a new one.".into(), Tone::Plain)
    } else if let Some(top) = chart.distribution.among_top() {
        (
            format!("The server shows only its top {top} tokens, so at these settings the shares are among those."),
            Tone::Caution,
        )
    } else if let Some(text) = pinned::sentence(workspace, chart) {
        (text, Tone::Plain)
    } else if workspace.look.row_note == Some(RowNote::Steps) {
        (steps::sentence(chart), Tone::Plain)
    } else if workspace.look.shows_tokens && chart.prefix.transcript.is_some() {
        let tokens = counted(chart.prefix.ids.len(), "token");
        (
            format!(
                "The model reads one long text of {tokens}. The template adds the coloured part, to mark who speaks."
            ),
            Tone::Plain,
        )
    } else if workspace.look.shows_tokens {
        (
            format!(
                "The model reads this text as {}: words, or pieces of words. # joins them again.",
                counted(chart.prefix.ids.len(), "token")
            ),
            Tone::Plain,
        )
    } else if let Some(text) = idle_stage(chart, workspace.desk.focus)
        .or_else(|| schema(chart, &spelling))
        .or_else(|| best_is_cut(chart, &label(1)))
        .or_else(|| adjusted(workspace, chart, &spelling))
    {
        (text, Tone::Plain)
    } else if let Some(text) = stop_or_go_on(chart, &spelling) {
        (text, if chart.tied() > 1 { Tone::Caution } else { Tone::Plain })
    } else if let Some(text) = byte_pieces(workspace, chart, &spelling) {
        (text, Tone::Caution)
    } else if let Some(text) = filters(chart) {
        (text, Tone::Plain)
    } else if chart.tied() > 1 {
        (near_tie(chart, &label(1), &label(2)), Tone::Caution)
    } else {
        (race(chart, label), Tone::Plain)
    };
    if !workspace.desk.details && text.contains('␣') && document.cursor() == document.prompt_end() {
        text += " ␣ is a space.";
    }
    Some((text, tone))
}

fn made(draw: &MadeDraw) -> String {
    let rank = draw.chart.pick.0;
    let token = cells::head(&draw.spelling.mention(draw.chart.token_at(rank)), 16);
    match draw.marker() {
        Marker::Landed => format!(
            "The draw picks {token}, which had a chance of {}.",
            percent(draw.chart.distribution.probability(rank))
        ),
        _ => "The bars are laid end to end, and a random number falls on them…".into(),
    }
}

/// If the stage whose slider has the focus is on but has no effect on this chart, returns a sentence that says why.
fn idle_stage(chart: &Chart, focus: Slider) -> Option<String> {
    let stage = focus.stage().filter(|&stage| chart.settings.sampling.is_on(stage))?;
    let has_cut = chart.distribution.mixture(1).is_some() || chart.distribution.cut_by(1).is_some();
    match stage {
        Stage::Presence | Stage::Frequency if chart.prefix.reply_length == 0 => Some(format!(
            "The {} penalty counts only the reply, which is still empty. Space draws a token.",
            stage.label()
        )),
        Stage::Xtc if !has_cut => Some("XTC does nothing here: it needs two tokens of 10% or more.".into()),
        _ => None,
    }
}

/// If a schema is set, returns a sentence on how many tokens the schema still allows. The sentence also names the
/// model's top token if the schema forbids that token.
fn schema(chart: &Chart, spelling: &Spelling) -> Option<String> {
    chart.settings.sampling.schema.as_ref()?;
    let favourite = Some(chart.scores().at_rank(1)).filter(|&id| chart.distribution.is_forbidden(id));
    let wish = favourite.map(|id| format!(" It wanted {}.", cells::head(&spelling.mention(id), 16)));
    Some(left_by_schema(&chart.distribution) + &wish.unwrap_or_default())
}

/// If the XTC stage or the typical-sampling stage cuts the top token, returns a sentence that says so. `first` is the
/// top token as it is displayed.
fn best_is_cut(chart: &Chart, first: &str) -> Option<String> {
    match (chart.distribution.mixture(1), chart.distribution.cut_by(1)) {
        (Some(Mixture { chance, acted: 0.0, .. }), None) => Some(format!(
            "In {} of draws XTC cuts the top choices, such as {first}. The bars mix both cases: ▓ is from those draws.",
            chart_rows::share(chance)
        )),
        (_, Some(Stage::Xtc)) => {
            Some(format!("XTC cuts the top choices, such as {first}, and keeps only the last of them."))
        }
        (_, Some(Stage::Typical)) => {
            Some(format!("Typical sampling cuts {first}: it is too predictable to be typical here."))
        }
        _ => None,
    }
}

/// Returns a sentence on how a penalty or a bias has changed one token's score, or `None` if no such token is found.
/// The sentence is about the token whose bias slider has the focus, or else the likeliest token that was lowered, or
/// else the likeliest that was raised.
fn adjusted(workspace: &Workspace, chart: &Chart, spelling: &Spelling) -> Option<String> {
    let distribution = &chart.distribution;
    let raised = || distribution.ranking().top(BARS).iter().copied().find(|&id| distribution.adjustment(id) > 0.0);
    let focused = workspace
        .desk
        .focus
        .bias(&workspace.controls)
        .and_then(|bias| spelling.vocabulary.spelled(&bias.text).first().copied());
    let id =
        focused.filter(|&id| distribution.adjustment(id) != 0.0).or_else(|| chart.lowered().next()).or_else(raised)?;
    let token = cells::head(&spelling.mention(id), 16);
    let own = percent(chart.scores().raw_probability(id));
    let rank = distribution.rank_of(id);
    Some(match distribution.adjustment(id) {
        Bias::BAN => format!("{token} is banned. The model gave it {own}, which the other tokens now share."),
        change if change > 0.0 => {
            format!("{change:.2} is added to the score of {token}, to which the model gave {own}.")
        }
        change => {
            let place = if rank == 1 { "still leads".into() } else { format!("now ranks {}", count(rank)) };
            format!("{:.2} is taken off the score of {token}, which had {own} (░) and {place}.", -change)
        }
    })
}

/// In a chat, if one of the top two tokens would end the reply, returns a sentence that gives that token's chance.
fn stop_or_go_on(chart: &Chart, spelling: &Spelling) -> Option<String> {
    chart.prefix.transcript.as_ref()?;
    let rank = (1..=chart.scores().len().min(2)).find(|&rank| spelling.vocabulary.is_stop(chart.token_at(rank)))?;
    let end = spelling.label(chart.token_at(rank));
    let start = if chart.tied() > 1 { "Near-tie: stop or go on?" } else { "Stop or go on?" };
    Some(format!("{start} {end} ends the reply, and has {}.", percent(chart.distribution.probability(rank))))
}

/// Returns a sentence that explains tokens that contain only some bytes of a character. It is given only if the top
/// token is such a token, or the chart has at least three of them.
fn byte_pieces(workspace: &Workspace, chart: &Chart, spelling: &Spelling) -> Option<String> {
    let pieces: Vec<TokenId> =
        chart.scores().top(BARS).iter().copied().filter(|&id| spelling.vocabulary.is_byte_piece(id)).collect();
    let first = *pieces.first().filter(|&&first| pieces.len() >= 3 || first == chart.token_at(1))?;
    let is_gpt2 = workspace.model().short_name().contains("gpt2");
    let why = if is_gpt2 { "GPT-2 learned mostly English, so it" } else { "This model" };
    Some(format!(
        "{} is only a piece of a character. {why} spells such text a few bytes at a time.",
        spelling.label(first)
    ))
}

/// If the filters cut tokens whose chances add up to more than half, returns a sentence that says how many tokens
/// remain and how much chance was cut.
fn filters(chart: &Chart) -> Option<String> {
    let kept = Some(chart.distribution.kept())
        .filter(|&kept| kept < 2048 && !chart.distribution.keeps_unseen() && !chart.settings.sampling.is_greedy())?;
    let cut = 1.0 - chart.distribution.mass_left_by(chart.settings.sampling.active().last()?)?;
    (cut > 0.5).then(|| {
        format!("The sliders keep {}. Those that they cut had a chance of {}.", counted(kept, "token"), percent(cut))
    })
}

fn near_tie(chart: &Chart, first: &str, second: &str) -> String {
    let is_greedy = chart.settings.sampling.takes_the_best();
    let is_exact = chart.gap() == Some(0.0);
    let gap = format::gap(chart.gap());
    match (is_greedy, is_exact) {
        (false, _) if chart.distribution.kept() == 1 => {
            format!("Near-tie: {first} leads {second} by only {gap} in score, but a slider cuts the rival.")
        }
        (false, true) => format!("Exact tie: {first} and {second} have the same score, and so equal chances."),
        (true, true) => format!("Exact tie: {first} and {second} have the same score, so a rule must choose."),
        (true, false) => {
            format!("At temperature 0 the leader always wins: {first}, though {second} scores only {gap} less.")
        }
        (false, false) => format!("Near-tie: {first} leads {second} by {gap} in score."),
    }
}

fn race(chart: &Chart, label: impl Fn(usize) -> String) -> String {
    let first = label(1);
    let best = chart.distribution.probability(1);
    let share = percent(best);
    let is_clear = chart.gap().is_none_or(|gap| gap >= 0.5);
    if chart.settings.sampling.takes_the_best() {
        format!("At temperature 0 the leader always wins, here {first}. That is called greedy.")
    } else if best >= 0.9 {
        format!("Almost settled: {first} has {share}, so it comes next nearly every time.")
    } else if best < 0.05 {
        format!("Wide open: even the best token has only {share}, so almost anything may come.")
    } else if is_clear && best < 0.5 {
        format!("{first} leads with {share}, but more often than not another token comes.")
    } else if is_clear {
        format!("Clear leader: {first} has {share}, so it comes next most of the time.")
    } else {
        format!("An open race: {first} has {share}, and {} is close behind.", label(2))
    }
}
