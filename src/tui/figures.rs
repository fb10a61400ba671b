//! A lesson's figures, read from what is on screen.

use super::app::App;
use super::lanes::{Lane, Status};
use crate::analysis::compare;
use crate::analysis::scan::Scan;
use crate::analysis::ties::Departures;
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::lesson::{Figure, TokenFigure};
use crate::sampling::Stage;
use crate::text::format::{self, count, percent};

impl App {
    /// `None` while it isn't computed.
    pub(super) fn figure(&self, figure: Figure) -> Option<String> {
        let chart = || self.chart.as_ref();
        let compared =
            || self.lanes[Lane::Compare].finished_runs().filter(|_| self.screen == ScreenId::Compare)?.split_first();
        let departures = || Some(Departures::of(self.lanes[Lane::Survey].finished_runs()?.first()?));
        let scan = |screen| -> Option<&Scan> {
            self.lanes[Lane::Lab]
                .scan()
                .filter(|_| self.screen == screen && self.lanes[Lane::Lab].status == Status::Done)
        };
        let (position, bf16) = (self.work.position(), Precision::Bf16 as usize);
        Some(match figure {
            Figure::Setting(Stage::Temperature) => self.settings().sampling.temperature().to_string(),
            Figure::Setting(stage) => self.settings().sampling.shown(stage),
            Figure::Token(rank, shown) => {
                let chart = chart()?;
                let rank = Some(rank.unwrap_or(chart.pick.0)).filter(|&rank| rank <= chart.scores().len())?;
                let id = chart.scores().at_rank(rank);
                match shown {
                    TokenFigure::Label => self.vocabulary().mention(id),
                    TokenFigure::Logit => format::logit(chart.scores().logit(id)),
                    TokenFigure::Model => percent(chart.scores().raw_probability(id)),
                    TokenFigure::Now => percent(chart.distribution.probability(rank)),
                    TokenFigure::Dealt => (!chart.dealt.is_empty()).then(|| count(chart.tally(rank)))?,
                }
            }
            Figure::Seed => self.settings().seed.to_string(),
            Figure::Vocabulary => count(chart()?.scores().len()),
            Figure::Rest => percent(
                chart()?
                    .distribution
                    .tail(&Vec::from_iter(1..=chart()?.scores().len().min(super::chart::BARS)))
                    .probability,
            ),
            Figure::Kept => count(chart()?.distribution.kept()),
            Figure::Gap => format::gap(chart()?.scores().gap()),
            Figure::Odds => format::odds(chart()?.distribution.odds()),
            Figure::Entropy => format!("{:.1}", chart()?.distribution.entropy_bits()),
            Figure::Draw => format!("{:.2}", chart()?.draw),
            Figure::Runs if self.screen == ScreenId::Repeat => count(self.experiments.repeat.runs),
            Figure::Runs => count(compared()?.1.len()),
            Figure::Distinct if self.screen == ScreenId::Repeat => {
                count(compare::distinct(self.lanes[Lane::Repeat].finished_runs()?))
            }
            Figure::Distinct => count(compare::distinct(compared()?.1)),
            Figure::GreedyChance => format::chance(Departures::of(compared()?.0).log_stays),
            Figure::GreedyRepetition => percent(compare::repetition(&compared()?.0.ids())),
            Figure::LeaveByTies => percent(departures()?.by_ties),
            Figure::LeaveBySpread => percent(departures()?.by_spread),
            Figure::Bf16Step => {
                Precision::Bf16.step_near(scan(ScreenId::Precision)?.at(bf16, position)?.best_logit).to_string()
            }
            Figure::Bf16Flips => count(scan(ScreenId::Precision)?.count_flips(bf16)),
            Figure::Bf16Ties => count(scan(ScreenId::Precision)?.count_exact_ties(bf16)),
            Figure::Noise => self.setup.arithmetic.noise.to_string(),
            Figure::Flip => percent(scan(ScreenId::Noise)?.at(0, position)?.flip_probability),
            Figure::ReplyFlip => percent(*scan(ScreenId::Noise)?.changes(0, self.work.reply_start()).last()?),
            Figure::Fingerprint => self.request_source().fingerprint(&self.model_info()?.hash),
        })
    }
}
