//! The state of the chart: one text's distribution, and how it is being looked at.

use std::ops::Range;
use std::sync::Arc;

use crate::sampling::random::{self, Purpose, Stream};
use crate::sampling::{Distribution, Scores, Settings, Stage, Tail};
use crate::scorer::Prefix;
use crate::text::format::{count, percent};
use crate::token::{TokenId, Vocabulary};

pub const BARS: usize = 10;
/// Tokens that a penalty has pushed off the chart keep up to this many rows.
const FALLEN_ROWS: usize = 3;
pub const DEAL: usize = 100;

/// What a chart lists in the room that it has.
pub struct Rows {
    /// The ranks that have scrolled off the top.
    pub above: Option<Tail>,
    pub ranks: Vec<usize>,
    /// The ranks above and those shown, which are all that `rest` leaves out.
    pub counted: Vec<usize>,
    pub rest: Tail,
}

/// What is shown of a chart's draw.
#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    Hidden,
    /// The marker stands where the next draw would fall.
    Pending,
    /// The marker is on its way, at this share of the strip.
    Running(f64),
    Landed,
}

/// What stands beside each bar.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowNote {
    Score,
    /// The sum of the chances down to this row, which top-p goes by.
    Total,
    /// The steps from the token's score to its chance, which have columns of their own.
    Steps,
}

#[derive(Clone)]
pub struct Chart {
    pub prefix: Prefix,
    pub settings: Settings,
    vocabulary: Arc<Vocabulary>,
    pub distribution: Distribution,
    pub draw: f64,
    /// The pending draw: the rank that Space would take, and its stretch.
    pub pick: (usize, Range<f64>),
    /// The rank of the selected token.
    pub selected: usize,
    /// How many ranks are above the first row.
    pub scroll: usize,
    /// The probability at the right end of the linear axis.
    pub axis: f64,
    /// How many times 100 draws were dealt here. `dealt` has the ranks that the last 100 pick now.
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

    /// Gives the scores as greedy sees them, after penalties and bias.
    pub fn greedy_scores(&self) -> Arc<Scores> {
        let sampling = &self.settings.sampling;
        if sampling.adjusts_first() {
            return self.distribution.ranking().clone();
        }
        self.prefix.adjust(self.prefix.ids.len(), self.scores(), &sampling.to_greedy(), &self.vocabulary)
    }

    /// Gives the note for each of these ranks. The steps have columns of their own, and give none.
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

    /// Applies new settings. Unless it is to be refitted, the axis holds still, so that flattening can be seen. It
    /// grows just enough for the longest bar, so a bar never gets shorter as its chance rises.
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
            // A token that the user has selected stays so when a penalty moves it, unless it is banned.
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

    /// Gives the rank of the token with these bytes, or `None` if the scorer has no such token, or doesn't show it.
    pub fn rank_of_bytes(&self, vocabulary: &Vocabulary, bytes: &[u8]) -> Option<usize> {
        let near = (1..=self.scores().len().min(64)).find(|&rank| vocabulary.bytes(self.token_at(rank)) == bytes);
        near.or_else(|| Some(self.distribution.rank_of(vocabulary.find(bytes)?)))
    }

    /// The rank that the marker points at.
    pub fn marked(&self, marker: Marker) -> Option<usize> {
        matches!(marker, Marker::Pending | Marker::Landed).then_some(self.pick.0)
    }

    /// Gives the label of a server's row after the bars. `more` is how many of the tokens that it showed aren't on
    /// screen.
    pub fn unseen_row(&self, more: usize) -> Option<String> {
        self.scores().unseen().map(|_| match (self.distribution.among_top(), more) {
            (Some(top), _) => format!("{more} more; shares are among the top {top}"),
            (None, 0) => "all unseen tokens".into(),
            (None, _) => format!("{more} more, and all unseen tokens"),
        })
    }

    /// Says how many tokens a stage leaves. A plus, as in `20+`, stands for a server's unseen ones.
    pub fn left_by(&self, stage: Stage) -> String {
        let left = self.distribution.left_by(stage);
        count(left) + if self.scores().unseen().is_some_and(|unseen| unseen.after <= left) { "+" } else { "" }
    }

    /// Gives the greatest chance among the bars and their outlines.
    pub fn longest(&self) -> f64 {
        let outlines = self.lowered().map(|id| self.scores().raw_probability(id));
        let spared = self.distribution.mixture(1).map(|mixture| mixture.spared);
        outlines.chain(spared).fold(self.distribution.greatest_probability(), f64::max)
    }

    /// Those of the model's own best tokens that a penalty or a bias has lowered, best first.
    pub fn lowered(&self) -> impl Iterator<Item = TokenId> {
        self.scores().top(BARS).iter().copied().filter(|&id| self.distribution.adjustment(id) < 0.0)
    }

    /// The first round number that holds the longest bar.
    pub fn fitted_axis(&self) -> f64 {
        let longest = self.longest();
        let mut ends = (-6..0).flat_map(|power| [1.0, 2.0, 3.0, 4.0, 6.0].map(|digit| digit / 10f64.powi(-power)));
        ends.find(|&end| end >= longest).unwrap_or(1.0)
    }

    pub fn deal(&mut self, again: bool) {
        self.deals = if again { self.deals + 1 } else { 0 };
        self.pick_again();
    }

    /// How many of the dealt draws pick this rank.
    pub fn tally(&self, rank: usize) -> usize {
        self.tally_where(|dealt| dealt == rank)
    }

    pub fn select_by(&mut self, rows: isize) {
        self.selected = self.selected.saturating_add_signed(rows).clamp(1, self.scores().len());
        // Once it has scrolled, one row counts the ranks above.
        let least = if self.selected <= BARS { 0 } else { self.selected - (BARS - 1) };
        self.scroll = self.scroll.clamp(least, self.selected - 1);
    }

    /// How many tokens are in a near-tie for first place; 0 if there is none.
    pub fn tied(&self) -> usize {
        Some(self.distribution.ranking().tied(self.settings.tie_gap)).filter(|&tied| tied > 1).unwrap_or(0)
    }

    /// Chooses the rows. `room` includes those for the ranks above and for the rest.
    pub fn rows(&self, room: usize) -> Rows {
        let above: Vec<usize> = (1..=self.scroll).collect();
        let ranks = self.ranks(room.min(BARS + 1).saturating_sub(1 + usize::from(self.scroll > 0)));
        let counted = [&above[..], &ranks].concat();
        let rest = self.distribution.tail(&counted);
        Rows { above: (self.scroll > 0).then(|| self.distribution.sum(&above)), ranks, counted, rest }
    }

    /// How many of the dealt draws pick a rank for which this holds.
    pub fn tally_where(&self, holds: impl Fn(usize) -> bool) -> usize {
        self.dealt.iter().filter(|&&rank| holds(rank)).count()
    }

    /// Gives the ranks to show in this many rows. Tokens that a penalty has pushed down, and a selection from further
    /// down, take the last rows.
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
