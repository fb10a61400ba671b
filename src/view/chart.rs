//! Holds the state of the chart: the next-token chances after one text, together with the selection, the scrolling and
//! the scale.

use std::ops::Range;
use std::sync::Arc;

use crate::sampling::random::{self, Purpose, Stream};
use crate::sampling::{Distribution, Scores, Settings, Stage, Tail};
use crate::scorer::Prefix;
use crate::text::format::{count, percent};
use crate::token::{TokenId, Vocabulary};

pub const BARS: usize = 10;
/// A penalty can push one of the model's top tokens down so far that it would leave the chart. This is the maximum
/// number of rows that the chart keeps for such tokens.
const FALLEN_ROWS: usize = 3;
pub const DEAL: usize = 100;

/// The tokens that a chart lists in the number of rows that is available.
pub struct Rows {
    /// The count and the total chance of the tokens that have scrolled off the top. It is `None` if the chart isn't
    /// scrolled.
    pub above: Option<Tail>,
    pub ranks: Vec<usize>,
    /// The ranks of the tokens that are shown or have scrolled off the top. `rest` sums up all the other tokens.
    pub counted: Vec<usize>,
    pub rest: Tail,
}

/// The state of the marker that shows where a draw's random number falls among the tokens' chances, which are laid end
/// to end from 0 to 1.
#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    Hidden,
    /// The marker on the strip shows where the random number of the next draw would fall, before that draw is made.
    Pending,
    /// The marker is being animated towards the draw's random number, and is now at this position between 0 and 1.
    Running(f64),
    Landed,
}

/// The kind of extra number that is shown beside each bar of the chart.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowNote {
    Score,
    /// Beside each bar is the running total of the chances from the top token down to that row. Top-p compares this
    /// total with its threshold.
    Total,
    /// Beside each bar are the three numbers that lead to the token's chance: its score, the score divided by T, and e
    /// raised to that quotient. Each has its own column.
    Steps,
}

#[derive(Clone)]
pub struct Chart {
    pub prefix: Prefix,
    pub settings: Settings,
    vocabulary: Arc<Vocabulary>,
    pub distribution: Distribution,
    pub draw: f64,
    /// The result of the next draw, which the Space key makes: the rank of the token that it would pick, and the range
    /// of random numbers that pick that token.
    pub pick: (usize, Range<f64>),
    /// The rank of the selected token.
    pub selected: usize,
    /// The number of tokens that have scrolled off the top of the chart.
    pub scroll: usize,
    /// The probability at the right end of the bars' linear scale.
    pub axis: f64,
    /// How many times the user has asked for a batch of 100 draws on this chart. `dealt` has the rank of the token that
    /// each draw of the latest batch picks under the current settings.
    deals: usize,
    pub dealt: Vec<usize>,
}

impl Chart {
    pub fn new(
        prefix: Prefix,
        scores: Arc<Scores>,
        settings: Settings,
        vocabulary: Arc<Vocabulary>,
        selected: Option<TokenId>,
    ) -> Self {
        let distribution = prefix.distribution(scores, &settings.sampling, &vocabulary);
        let selected = selected.map_or(1, |id| distribution.rank_of(id));
        let mut chart = Self {
            prefix,
            settings,
            vocabulary,
            distribution,
            draw: 0.0,
            pick: (1, 0.0..1.0),
            selected,
            scroll: 0,
            axis: 0.0,
            deals: 0,
            dealt: Vec::new(),
        };
        chart.pick_again();
        chart.axis = chart.fitted_axis();
        chart
    }

    /// Gives the model's own scores, from before any stage.
    pub fn scores(&self) -> &Arc<Scores> {
        self.distribution.scores()
    }

    /// Returns the scores from which greedy picks the top token, which are the model's scores after any penalties and
    /// bias.
    pub fn greedy_scores(&self) -> Arc<Scores> {
        let sampling = &self.settings.sampling;
        if sampling.adjusts_first() {
            return self.distribution.ranking().clone();
        }
        self.prefix.adjust(self.prefix.ids.len(), self.scores(), &sampling.to_greedy(), &self.vocabulary)
    }

    /// Returns the text to show beside the bar of each of these ranks: the token's score, or the running total of the
    /// chances. For `RowNote::Steps` the vector is empty, as those numbers have separate columns.
    pub fn notes(&self, note: RowNote, ranks: &[usize]) -> Vec<String> {
        if note == RowNote::Steps {
            return Vec::new();
        }
        if note == RowNote::Score {
            return ranks
                .iter()
                .map(|&rank| format!("score {:.1}", self.scores().logit(self.token_at(rank))))
                .collect();
        }
        let mut sampling = self.settings.sampling.clone();
        let from_top_p = sampling.order.stages().into_iter().skip_while(|&stage| stage != Stage::TopP);
        from_top_p.for_each(|stage| sampling.turn_off(stage));
        let before = self.prefix.distribution(self.scores().clone(), &sampling, &self.vocabulary);
        let total = |&rank: &usize| format!("total {}", percent(before.sum(&Vec::from_iter(1..=rank)).probability));
        ranks.iter().map(total).collect()
    }

    /// Gives the gap between the two best tokens, after penalties and bias.
    pub fn gap(&self) -> Option<f64> {
        self.distribution.ranking().gap()
    }

    /// Applies new settings to the chart. If `refit` is true, the chart's scale is fitted to the new bars. Otherwise
    /// the scale stays fixed, so that the user can see the chances even out, and grows only as far as the longest bar
    /// needs. Either way, the longest bar never gets shorter on screen while its chance rises.
    pub fn follow(&mut self, settings: &Settings, refit: bool) {
        let before = self.longest();
        let length_before = before / self.axis;
        self.apply(settings);
        let longest = self.longest();
        self.axis = if refit { self.fitted_axis() } else { self.axis.max(longest) };
        if refit && longest > before {
            self.axis = self.axis.min(longest / length_before);
        }
    }

    fn apply(&mut self, settings: &Settings) {
        if *settings != self.settings {
            let chosen = (self.selected > 1).then(|| self.token_at(self.selected));
            self.distribution = self.prefix.distribution(self.scores().clone(), &settings.sampling, &self.vocabulary);
            // If a penalty changes the selected token's rank, the selection follows that token, unless the token is now
            // banned.
            let moves = settings.sampling.adjusts() || self.settings.sampling.adjusts();
            if let Some(id) = chosen.filter(|&id| moves && self.distribution.adjustment(id).is_finite()) {
                self.selected = self.distribution.rank_of(id);
                self.scroll = self.scroll.min(self.selected - 1);
            }
            self.settings = settings.clone();
            self.pick_again();
        }
    }

    fn pick_again(&mut self) {
        let seed = self.settings.seed;
        let position = self.prefix.ids.len();
        self.draw = random::draw(seed, position);
        self.pick = self.distribution.pick(self.draw);
        let mut stream = Stream::new(Purpose::Deal, seed, self.deals, position);
        self.dealt =
            self.distribution.pick_all((0..if self.deals > 0 { DEAL } else { 0 }).map(|_| stream.uniform()).collect());
    }

    pub fn token_at(&self, rank: usize) -> TokenId {
        self.distribution.token_at(rank)
    }

    /// Returns the rank of the token with these bytes, or `None` if the model has no such token, or a server didn't
    /// show it.
    pub fn rank_of_bytes(&self, vocabulary: &Vocabulary, bytes: &[u8]) -> Option<usize> {
        let near = (1..=self.scores().len().min(64)).find(|&rank| vocabulary.bytes(self.token_at(rank)) == bytes);
        near.or_else(|| Some(self.distribution.rank_of(vocabulary.find(bytes)?)))
    }

    /// Returns the rank of the token that the draw's marker points at, or `None` while the marker is hidden or moving.
    pub fn marked(&self, marker: Marker) -> Option<usize> {
        matches!(marker, Marker::Pending | Marker::Landed).then_some(self.pick.0)
    }

    /// Returns the label of the last row of a server's chart, which sums up all the tokens that have no bar. `more` is
    /// the number of tokens that the server reported but that aren't on screen. Returns `None` if every token's score
    /// is known.
    pub fn unseen_row(&self, more: usize) -> Option<String> {
        self.scores().unseen().map(|_| match (self.distribution.among_top(), more) {
            (Some(top), _) => format!("{more} more; shares are among the top {top}"),
            (None, 0) => "all unseen tokens".into(),
            (None, _) => format!("{more} more, and all unseen tokens"),
        })
    }

    /// Returns the number of tokens that remain after `stage`, as text. A plus sign, as in `20+`, means that tokens
    /// that the server didn't show may remain too.
    pub fn left_by(&self, stage: Stage) -> String {
        let left = self.distribution.left_by(stage);
        count(left) + if self.scores().unseen().is_some_and(|unseen| unseen.after <= left) { "+" } else { "" }
    }

    /// Returns the greatest chance that the chart's scale must fit. That includes the chances that tokens had before a
    /// penalty or a bias lowered them, which the chart shows as outlines of bars.
    pub fn longest(&self) -> f64 {
        let outlines = self.lowered().map(|id| self.scores().raw_probability(id));
        let spared = self.distribution.mixture(1).map(|mixture| mixture.spared);
        outlines.chain(spared).fold(self.distribution.greatest_probability(), f64::max)
    }

    /// Returns the tokens among the model's own top ten whose scores a penalty or a bias has lowered, best first.
    pub fn lowered(&self) -> impl Iterator<Item = TokenId> {
        self.scores().top(BARS).iter().copied().filter(|&id| self.distribution.adjustment(id) < 0.0)
    }

    /// Returns an end for the chart's scale: the smallest round number, such as 0.2 or 0.6, that is at least as great
    /// as the longest bar.
    pub fn fitted_axis(&self) -> f64 {
        let longest = self.longest();
        let mut ends = (-6..0).flat_map(|power| [1.0, 2.0, 3.0, 4.0, 6.0].map(|digit| digit / 10f64.powi(-power)));
        ends.find(|&end| end >= longest).unwrap_or(1.0)
    }

    pub fn deal(&mut self, again: bool) {
        self.deals = if again { self.deals + 1 } else { 0 };
        self.pick_again();
    }

    /// Returns how many draws in the latest batch of 100 pick the token at `rank`.
    pub fn tally(&self, rank: usize) -> usize {
        self.tally_where(|dealt| dealt == rank)
    }

    pub fn select_by(&mut self, rows: isize) {
        self.selected = self.selected.saturating_add_signed(rows).clamp(1, self.scores().len());
        // When the chart is scrolled, its first row sums up the tokens above, so one token fewer is visible.
        let least = if self.selected <= BARS { 0 } else { self.selected - (BARS - 1) };
        self.scroll = self.scroll.clamp(least, self.selected - 1);
    }

    /// Returns the number of tokens that are in a near-tie for first place, or 0 if there is no near-tie.
    pub fn tied(&self) -> usize {
        Some(self.distribution.ranking().tied(self.settings.tie_gap)).filter(|&tied| tied > 1).unwrap_or(0)
    }

    /// Chooses the tokens that the chart lists in at most `room` rows. That number includes the summary rows for the
    /// tokens scrolled off the top and for the tail.
    pub fn rows(&self, room: usize) -> Rows {
        let above: Vec<usize> = (1..=self.scroll).collect();
        let ranks = self.ranks(room.min(BARS + 1).saturating_sub(1 + usize::from(self.scroll > 0)));
        let counted = [&above[..], &ranks].concat();
        let rest = self.distribution.tail(&counted);
        Rows { above: (self.scroll > 0).then(|| self.distribution.sum(&above)), ranks, counted, rest }
    }

    /// Returns how many draws in the latest batch of 100 pick a rank for which the predicate `holds` is true.
    pub fn tally_where(&self, holds: impl Fn(usize) -> bool) -> usize {
        self.dealt.iter().filter(|&&rank| holds(rank)).count()
    }

    /// Returns the ranks of the tokens to show in this many rows. The last rows go to top tokens that a penalty has
    /// pushed off the chart, and to the selected token if it wouldn't be visible otherwise.
    pub fn ranks(&self, rows: usize) -> Vec<usize> {
        let mut ranks: Vec<usize> = (self.scroll + 1..=self.scores().len()).take(rows).collect();
        let has_fallen = |rank: &usize| self.scroll == 0 && *rank > rows;
        let fallen = self.lowered().map(|id| self.distribution.rank_of(id)).filter(has_fallen);
        let wanted: Vec<usize> = fallen.take(FALLEN_ROWS.min(rows / 3)).chain([self.selected]).collect();
        for &rank in &wanted {
            let spare = ranks.iter().rposition(|other| !wanted.contains(other));
            if !ranks.contains(&rank)
                && let Some(index) = spare
            {
                ranks[index] = rank;
            }
        }
        ranks.sort_unstable();
        ranks
    }
}
