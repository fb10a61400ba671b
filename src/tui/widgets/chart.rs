//! The state of the chart: one text's distribution, and how it is being looked at.

use std::ops::Range;
use std::sync::Arc;

use crate::sampling::random::{self, Purpose, Stream};
use crate::sampling::{Distribution, Scores, Settings};
use crate::scorer::Prefix;
use crate::token::TokenId;

pub const BARS: usize = 10;
pub const DEAL: usize = 100;

pub struct Chart {
    pub prefix: Prefix,
    pub settings: Settings,
    pub distribution: Distribution,
    pub draw: f64,
    /// The pending draw: the rank that Space would take, and its stretch.
    pub pick: (usize, Range<f64>),
    /// A rank.
    pub selected: usize,
    /// How many ranks are above the first row.
    pub scroll: usize,
    /// The probability at the right end of the linear axis.
    pub axis: f64,
    /// How many times 100 draws were dealt here, and the ranks that the last ones pick now.
    deals: usize,
    pub dealt: Vec<usize>,
}

impl Chart {
    pub fn new(prefix: Prefix, scores: Arc<Scores>, settings: Settings, selected: Option<TokenId>) -> Self {
        let distribution = prefix.distribution(scores, &settings.sampling);
        let selected = selected.map_or(1, |id| distribution.rank_of(id));
        let mut chart = Self {
            prefix,
            settings,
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
        chart
    }

    pub fn scores(&self) -> &Arc<Scores> {
        self.distribution.scores()
    }

    pub fn follow(&mut self, settings: Settings) {
        if settings != self.settings {
            self.distribution = self.prefix.distribution(self.scores().clone(), &settings.sampling);
            self.settings = settings;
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
        // The axis holds still, so that flattening can be seen, unless a bar would overflow.
        self.axis = self.axis.max(self.fitted_axis());
    }

    pub fn token_at(&self, rank: usize) -> TokenId {
        self.distribution.token_at(rank)
    }

    pub fn fitted_axis(&self) -> f64 {
        let longest = self.distribution.probability(self.distribution.pick(0.0).0);
        let mut ends = (-6..0).flat_map(|power| [1.0, 2.0, 3.0, 4.0, 6.0].map(|digit| digit / 10f64.powi(-power)));
        ends.find(|&end| end >= longest).unwrap_or(1.0)
    }

    pub fn deal(&mut self, again: bool) {
        self.deals = if again { self.deals + 1 } else { 0 };
        self.pick_again();
    }

    /// How many of the dealt draws pick this rank.
    pub fn tally(&self, rank: usize) -> usize {
        self.dealt.iter().filter(|&&dealt| dealt == rank).count()
    }

    pub fn select_by(&mut self, rows: isize) {
        self.selected = self.selected.saturating_add_signed(rows).clamp(1, self.scores().len());
        self.scroll = self.scroll.clamp(self.selected.saturating_sub(BARS), self.selected - 1);
    }

    /// The ranks to show in so many rows. A selection from further down takes the last row.
    pub fn ranks(&self, rows: usize) -> Vec<usize> {
        let mut ranks: Vec<usize> = (self.scroll + 1..=self.scores().len()).take(rows).collect();
        if let (false, Some(last)) = (ranks.contains(&self.selected), ranks.last_mut()) {
            *last = self.selected;
        }
        ranks
    }
}
