//! One plain sentence about what is on screen, or the notice that takes its place.

use ratatui::style::Style;

use super::flow::Flow;
use crate::analysis::ties::Departures;
use crate::exploration::ScreenId;
use crate::model::Progress;
use crate::text::format::{self, count, percent};
use crate::text::one_line;
use crate::tui::app::{App, ModelState};
use crate::tui::chart::Chart;
use crate::tui::dialog::Dialog;
use crate::tui::lanes::{Lane, Status};
use crate::tui::theme::{BOLD, PLAIN, Theme};
use crate::tui::views;

/// What the user must see, even during a lesson.
pub fn urgent(app: &App, theme: &Theme) -> Option<Flow> {
    if let Some(notice) = &app.notice {
        return Some(if notice.is_error {
            Flow::of(format!("! {}", notice.text), theme.error)
        } else {
            Flow::of(&notice.text, BOLD)
        });
    }
    let recorded = if app.recording.is_some() { "Recorded chart. " } else { "" };
    match (&app.model, &app.dialog) {
        (ModelState::Failed(error), _) if app.needs_model() || app.is_editing() => {
            Some(Flow::of(one_line(&format!("! {error}. {recorded}Enter tries again.")), theme.error))
        }
        (ModelState::Loading(progress), _) => {
            let mut flow = Flow::default();
            if let Progress::Downloading { done, total: total @ 1_000_000.., .. } = progress {
                let filled = (done * 10 / total).min(10) as usize;
                flow.push("▇".repeat(filled), theme.accent);
                flow.push(format!("{} ", "░".repeat(10 - filled)), theme.faint);
            }
            flow.push(one_line(&format!("{progress}. {recorded}")), BOLD);
            Some(flow)
        }
        (_, Some(Dialog::Editor(editor))) => match &editor.draft {
            Some(Err(error)) => Some(Flow::of(one_line(&format!("! {error}")), theme.error)),
            draft => draft.iter().flatten().find_map(|(_, warning)| Some(Flow::of((*warning)?, theme.tie))),
        },
        _ => None,
    }
}

pub fn about_screen(app: &App, theme: &Theme) -> Flow {
    let lane = match app.screen {
        ScreenId::Explore => Lane::Chart,
        ScreenId::Tree if app.growing.is_some() => Lane::Grow,
        ScreenId::Tree => Lane::Survey,
        ScreenId::Compare => Lane::Compare,
        ScreenId::Precision | ScreenId::Noise => Lane::Lab,
        ScreenId::Repeat => Lane::Repeat,
    };
    let (text, style) = match (&app.lanes[lane].status, app.screen) {
        (_, ScreenId::Explore) => explore(app, theme).unwrap_or_default(),
        (Status::Running(progress), _) => {
            let (doing, stop) = match lane {
                Lane::Grow => ("Growing at every near-tie", " Esc stops."),
                Lane::Survey => ("Following the greedy path", ""),
                _ => ("Running", " Esc stops."),
            };
            (format!("{doing}: {:.0}%.{stop}", (progress * 100.0).floor()), theme.accent)
        }
        (Status::Cancelled, _) => ("Stopped part-way. Enter runs it again.".into(), theme.tie),
        (Status::Failed(error), _) => (one_line(&format!("! {error}")), theme.error),
        (Status::Done, ScreenId::Tree) => {
            (app.lanes[lane].finished_runs().map(|runs| Departures::of(&runs[0]).verdict()).unwrap_or_default(), PLAIN)
        }
        (Status::Done, _) => (views::conclusion(app).unwrap_or_default(), PLAIN),
    };
    Flow::of(text, style)
}

fn explore(app: &App, theme: &Theme) -> Option<(String, Style)> {
    let (work, vocabulary) = (&app.work, app.vocabulary());
    if let Some((_, warning)) = work.warning.filter(|&(end, _)| end == work.cursor && !app.is_editing()) {
        return Some((warning.into(), theme.tie));
    }
    let chart: &Chart = app.chart.as_ref()?;
    let (scores, distribution, sampling) = (chart.scores(), &chart.distribution, app.settings().sampling);
    let label = |rank: usize| crate::text::cells::head(&vocabulary.mention(scores.at_rank(rank)), 16);
    let (tied, gap, best) =
        (scores.tied(app.settings().tie_gap), format::gap(scores.gap()), distribution.probability(1));
    let cut_mass = match distribution.kept() {
        kept @ ..2048 => 1.0 - scores.top(kept).iter().map(|&id| scores.raw_probability(id)).sum::<f64>(),
        _ => 0.0,
    };
    let is_after_stop =
        work.cursor != work.prompt_end() && chart.prefix.ids.last().is_some_and(|&id| vocabulary.is_stop(id));
    let is_filtered = !sampling.is_greedy() && cut_mass > 0.5;
    let text = match () {
        () if is_after_stop => "The model ended the text. What follows would start a new one.".into(),
        () if is_filtered => format!(
            "The filters keep {} and cut {} of the model's probability.",
            format::counted(distribution.kept(), "token"),
            percent(cut_mass)
        ),
        () if tied > 1 => {
            let text = match () {
                () if !sampling.is_greedy() && distribution.kept() == 1 => {
                    format!("Near-tie: {} leads {} by only {gap}, but a filter cuts the rival.", label(1), label(2))
                }
                () if scores.gap() == Some(0.0) && !sampling.is_greedy() => {
                    format!("Exact tie: {} and {} have equal chances at any T above 0.", label(1), label(2))
                }
                () if scores.gap() == Some(0.0) => {
                    format!("Exact tie: {} and {} have the same logit, so a rule must choose.", label(1), label(2))
                }
                () if sampling.is_greedy() => {
                    format!("Near-tie: greedy takes {}, though {} is only {gap} behind.", label(1), label(2))
                }
                () => format!(
                    "Near-tie: {} leads {} by {gap}, odds {} at this T.",
                    label(1),
                    label(2),
                    format::odds(distribution.odds())
                ),
            };
            return Some((text, theme.tie));
        }
        () if sampling.is_greedy() => format!("Greedy: no draw matters, and {} is always taken.", label(1)),
        () if best >= 0.9 => {
            format!("Almost settled: {} has {}, so draws will rarely differ.", label(1), percent(best))
        }
        () if best < 0.05 => format!(
            "Flat: the best token has only {}, as doubtful as a die with {} sides.",
            percent(best),
            count(distribution.entropy_bits().exp2().round() as usize)
        ),
        () if best < 0.2 && scores.gap().is_some_and(|gap| gap >= 0.5) => {
            format!("{} leads with {}, but the other tokens share {}.", label(1), percent(best), percent(1.0 - best))
        }
        () if scores.gap().is_none_or(|gap| gap >= 0.5) => format!(
            "Clear leader: {} has {}, and the other tokens share {}.",
            label(1),
            percent(best),
            percent(1.0 - best)
        ),
        () => format!(
            "An open race: {} has {} and {} has {}.",
            label(1),
            percent(best),
            label(2),
            percent(distribution.probability(2))
        ),
    };
    Some((text, PLAIN))
}
