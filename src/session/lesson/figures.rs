//! Fills in the placeholders in a lesson's wording, such as a token's chance, with values from the current screen.

use crate::analysis::ties::Departures;
use crate::lesson::{Figure, TokenFigure, Which};
use crate::sampling::Stage;
use crate::session::screens::greedy;
use crate::session::screens::screen::Screen;
use crate::session::workspace::pins;
use crate::session::workspace::state::Workspace;
use crate::text::format::{self, count, percent};
use crate::token::TokenId;
use crate::view::chart::{BARS, Chart};
use crate::view::steps::{self, Steps};
use crate::view::watched;

/// Returns the value that replaces the placeholder `figure` in a lesson's wording, such as a token's chance, formatted
/// for display. Returns `None` if the value hasn't been computed yet.
pub fn spell(figure: Figure, workspace: &Workspace, screen: &dyn Screen) -> Option<String> {
    let chart = || workspace.charts.live.as_ref();
    let pinned = || pins::chart_of(workspace, workspace.document.pins().last()?);
    let departures = || greedy::greedy(workspace).and_then(Departures::of);
    Some(match figure {
        Figure::Setting(Stage::Temperature) => workspace.settings().sampling.temperature().to_string(),
        Figure::Setting(stage) => workspace.settings().sampling.shown(stage),
        Figure::Token(which, shown) => {
            let chart = chart()?;
            let rank = match which {
                Which::Rank(rank) => Some(rank).filter(|&rank| rank <= chart.scores().len())?,
                Which::Pick => chart.pick.0,
                Which::Watched => chart.distribution.rank_of(workspace.watched_token()?),
                Which::Favourite => chart.distribution.rank_of(favourite(chart)),
            };
            let id = chart.token_at(rank);
            match shown {
                TokenFigure::Label => workspace.spelling_next().mention(id),
                TokenFigure::Rank => count(rank),
                TokenFigure::Logit => format::logit(chart.scores().logit(id)),
                TokenFigure::Score => steps::number(Steps::of(chart, id).score),
                TokenFigure::Divided => steps::number(Steps::of(chart, id).divided),
                TokenFigure::Weight => steps::number(Steps::of(chart, id).weight),
                TokenFigure::Model => percent(chart.scores().raw_probability(id)),
                TokenFigure::Now => percent(chart.distribution.probability(rank)),
                TokenFigure::Dealt => (!chart.dealt.is_empty()).then(|| count(chart.tally(rank)))?,
            }
        }
        Figure::Last => {
            let text = &chart()?.prefix;
            workspace.spelling_after(&text.cut(text.ids.len().checked_sub(1)?)).mention(*text.ids.last()?)
        }
        Figure::Word { text, word } => watched::figure(workspace.watched.chances()?.get(text)?.get(word)?.probability),
        Figure::Seed => workspace.settings().seed.to_string(),
        Figure::Vocabulary => count(chart()?.scores().len()),
        Figure::Rest => {
            percent(chart()?.distribution.tail(&Vec::from_iter(1..=chart()?.scores().len().min(BARS))).probability)
        }
        Figure::Kept => count(chart()?.distribution.kept()),
        Figure::Gap => format::gap(chart()?.gap()),
        Figure::Odds => format::odds(chart()?.distribution.odds()),
        Figure::Entropy => format::decimal(chart()?.distribution.entropy_bits(), 1),
        Figure::PinFirst => workspace.spelling_after(&pinned()?.prefix).mention(pinned()?.token_at(1)),
        Figure::PinFirstNow => percent(pinned()?.distribution.probability(1)),
        Figure::PinEntropy => format::decimal(pinned()?.distribution.entropy_bits(), 1),
        Figure::Penalty => penalty(chart()?),
        Figure::PinPenalty => penalty(pinned()?),
        Figure::PinLogit => format::logit(pinned()?.scores().best()),
        Figure::Draw => format!("{:.2}", chart()?.draw),
        Figure::LeaveByTies => percent(departures()?.by_ties),
        Figure::LeaveBySpread => percent(departures()?.by_spread),
        Figure::Noise => workspace.controls.lab.noise.to_string(),
        Figure::Fingerprint => screen.conditions(workspace).source.fingerprint(&workspace.model_info()?.hash),
        _ => screen.figure(workspace, figure)?,
    })
}

/// Returns the token with the highest logit, before any penalty or bias is applied.
fn favourite(chart: &Chart) -> TokenId {
    chart.scores().at_rank(1)
}

/// Formats the amount that penalties and biases subtract from the logit of the model's original top token.
fn penalty(chart: &Chart) -> String {
    format::decimal(0.0 - chart.distribution.adjustment(favourite(chart)), 1)
}
