//! What each action does.

use super::app::{App, Colouring, Effect, ModelState};
use super::dialog::{Dialog, Purpose};
use super::keymap::Action;
use super::lanes::{Lane, Status};
use super::slider::Slider;
use super::walk::Move;
use super::widgets::curves;
use crate::analysis::{compare, repeat};
use crate::exploration::{Experiment, ScreenId};
use crate::kernels::Precision;
use crate::model::Kernels;
use crate::sampling::random::next_seed;
use crate::sampling::{Sampling, Stage};
use crate::scorer::{Arithmetic, TieBreak};

impl App {
    pub(super) fn act(&mut self, action: Action) {
        use Action::*;
        // These act on a chart or a text, so they bring up a view that has one.
        let needs_chart = matches!(action, Find | Deal | Edit | Scale | Curves)
            || (action == BigText && !matches!(self.screen, ScreenId::Compare | ScreenId::Repeat));
        let needs_text = matches!(action, Draw | Take | Back | ToPrompt | ToEnd | Play | Tie(_) | Colour);
        if needs_chart || (needs_text && matches!(self.screen, ScreenId::Compare | ScreenId::Repeat)) {
            self.screen = ScreenId::Explore;
        }
        let settings = &mut self.setup.settings;
        match action {
            Nudge(slider, up) => {
                slider.nudge(&mut self.setup, up);
                self.focus = slider;
                if !self.sliders().contains(&slider) {
                    self.inform(format!("{} {}", slider.name(), slider.shown(&self.setup)));
                }
            }
            Focus(forward) => {
                let sliders = self.sliders();
                let index = sliders.iter().position(|&slider| slider == self.focus).unwrap_or(0);
                self.focus = sliders[(index + if forward { 1 } else { sliders.len() - 1 }) % sliders.len()];
            }
            TypeValue => self.ask(Purpose::Value(self.focus), ""),
            Greedy if settings.sampling.is_greedy() => {
                settings.sampling.set(Stage::Temperature, self.temperature_before_greedy);
                self.refit();
            }
            Greedy => {
                self.temperature_before_greedy = settings.sampling.temperature();
                settings.sampling.set(Stage::Temperature, 0.0);
            }
            Reset => {
                settings.sampling = Sampling::default();
                self.setup.arithmetic.noise = 0.0;
                self.refit();
            }
            Order => {
                let order = settings.sampling.order.next();
                settings.sampling.order = order;
                self.inform(format!(
                    "The order of {}: {}.",
                    order.name().unwrap_or_default(),
                    order.stages().map(Stage::name).join(", then ")
                ));
            }
            Select(by) => self.select(by),
            Find => self.ask(Purpose::Find(Vec::new()), ""),
            Draw => self.intend(Move::Draw),
            Take => self.intend(Move::Take),
            Back => self.back(),
            ToPrompt => self.go(self.work.prompt_end()),
            ToEnd => self.go(self.work.tree.end(self.work.cursor)),
            Play if self.playing => self.halt(),
            Play => {
                self.playing = true;
                self.intend(Move::Draw);
            }
            Reseed => settings.seed = next_seed(settings.seed, self.setup.arithmetic.server_seed as usize),
            Deal => self.chart.iter_mut().for_each(|chart| chart.deal(true)),
            Edit => self.edit(),
            Examples => self.offer_examples(),
            Tie(true) => self.next_tie(),
            Tie(false) => self.previous_tie(),
            Colour => {
                let all =
                    [Colouring::Ties, Colouring::Gap, Colouring::Probability, Colouring::Rank, Colouring::Entropy];
                self.look.colouring = all[(self.look.colouring as usize + 1) % all.len()];
            }
            Scale => {
                let fits = self.chart.as_ref().is_none_or(|chart| chart.axis == chart.fitted_axis());
                self.look.log_axis = fits && !self.look.log_axis;
                self.refit();
            }
            BigText => self.look.big_text ^= true,
            Curves => self.look.curves = Some(!curves::are_shown(self)),
            Precision => self.change_precision(1),
            Show(screen) => self.screen = screen,
            Lab if self.screen.is_lab() => {
                self.screen = ScreenId::LAB[(self.screen as usize + 1) % ScreenId::LAB.len()]
            }
            Lab => self.screen = self.last_lab,
            Save => self.ask_to_save(),
            Export => self.offer_exports(),
            Lessons => self.offer_lessons(),
            Help => self.dialog = Some(Dialog::Help { scroll: 0 }),
            Quit => self.effects.push(Effect::Quit),
            Open => self.open(),
            Cancel => self.cancel(),
            Grow if self.work.has_text() && !self.is_context_full() && self.growing.is_none() => {
                (self.growing, self.work.is_real) = (Some(self.work.cursor), true);
            }
            Grow => self.growing = None,
            Fold => self.fold(),
            Remove => self.remove(),
            Undo => self.undo(),
            Ladder => self.experiments.ladder ^= true,
            Runs(more) => {
                let size = self.experiment();
                *size = Experiment::new(if more { size.runs + 1 } else { size.runs - 1 }, size.length);
            }
            Length(longer) => {
                let size = self.experiment();
                *size = Experiment::new(size.runs, if longer { size.length * 2 } else { size.length / 2 });
            }
            Busy => self.change_lab(|lab| {
                // In f32 the effect is real but far too rare to show in twenty runs.
                let precision = if !lab.busy && lab.precision == Default::default() {
                    crate::kernels::Precision::Bf16
                } else {
                    lab.precision
                };
                Arithmetic { busy: !lab.busy, split: 1, precision, ..lab }
            }),
            Split => self.change_lab(|lab| Arithmetic {
                busy: false,
                split: if lab.split < 8 { lab.split * 2 } else { 1 },
                ..lab
            }),
            TieBreak => {
                let rule = &mut self.setup.arithmetic.tie_break;
                *rule = if *rule == self::TieBreak::First { self::TieBreak::Coin } else { self::TieBreak::First };
            }
            ServerSeed => {
                self.setup.arithmetic.server_seed =
                    next_seed(self.setup.arithmetic.server_seed, self.settings().seed as usize)
            }
            NextFlip => self.next_flip(),
            FollowGreedy => self.follow_survey(),
        }
    }

    /// Those on this screen.
    pub(super) fn sliders(&self) -> Vec<Slider> {
        let own = match self.screen {
            ScreenId::Tree => Some(Slider::TieGap),
            // This panel is about T = 0.
            ScreenId::Noise => return vec![Slider::Noise],
            _ => None,
        };
        Stage::all().map(Slider::Stage).chain(own).collect()
    }

    pub(super) fn refit(&mut self) {
        self.sync_chart();
        self.chart.iter_mut().for_each(|chart| chart.axis = chart.fitted_axis());
    }

    pub(super) fn selected_row(&mut self) -> &mut usize {
        if self.screen == ScreenId::Compare { &mut self.selected.run } else { &mut self.selected.output }
    }

    fn experiment(&mut self) -> &mut Experiment {
        if self.screen == ScreenId::Compare { &mut self.experiments.compare } else { &mut self.experiments.repeat }
    }

    fn select(&mut self, by: isize) {
        let rows = match self.screen {
            ScreenId::Explore | ScreenId::Noise => return self.chart.iter_mut().for_each(|chart| chart.select_by(by)),
            ScreenId::Tree => return self.select_row(by),
            ScreenId::Precision => return self.change_precision(if by > 0 { 1 } else { Precision::ALL.len() - 1 }),
            ScreenId::Compare => self.lanes[Lane::Compare].runs().map_or(1, |runs| runs.runs.len()),
            ScreenId::Repeat => self.lanes[Lane::Repeat].runs().map_or(1, |runs| repeat::outputs(&runs.runs).len()),
        };
        let first = if self.screen == ScreenId::Compare { self.experiments.first_compared() } else { 0 };
        let selected = self.selected_row();
        *selected = (*selected).min(rows - 1).saturating_add_signed(by).min(rows - 1).max(first);
    }

    /// Whether this source can be run that way; if not, says why.
    fn allows(&mut self, arithmetic: Arithmetic) -> bool {
        let checked = self.setup.capabilities(&self.work.source().scorer).check(&arithmetic);
        checked.map_err(|why| self.inform(why)).is_ok()
    }

    fn change_lab(&mut self, change: impl FnOnce(Arithmetic) -> Arithmetic) {
        let changed = change(self.setup.arithmetic);
        if self.allows(changed) {
            self.setup.arithmetic = changed;
        }
    }

    fn change_precision(&mut self, steps: usize) {
        let advance = |from: Arithmetic| Arithmetic {
            precision: (0..steps).fold(from.precision, |precision, _| precision.next()),
            ..from
        };
        if self.screen.is_lab() { self.change_lab(advance) } else { self.move_text_to(advance(self.work.arithmetic())) }
    }

    fn move_text_to(&mut self, arithmetic: Arithmetic) {
        if self.work.has_text() && self.allows(arithmetic) {
            let copy = self.work.tree.copy_under(self.work.cursor, arithmetic);
            self.attempt(copy).into_iter().for_each(|node| self.go(node));
        }
    }

    fn next_flip(&mut self) {
        let (Some(scan), line) = (self.lanes[Lane::Lab].scan(), self.work.line()) else { return };
        let onward = (self.work.position() + 1..line.len()).chain(0..=self.work.position());
        match { onward }.find(|&position| (1..scan.prefixes.len()).any(|prefix| scan.flips(prefix, position))) {
            Some(position) => self.go(line[position]),
            None => self.inform("Every precision picks the same tokens along this text."),
        }
    }

    fn cancel(&mut self) {
        self.halt();
        self.growing = None;
        self.chart.iter_mut().for_each(|chart| chart.deal(false));
        for lane in [Lane::Compare, Lane::Repeat, Lane::Lab] {
            self.effects.extend(self.lanes.cancel(lane).map(Effect::Order));
        }
    }

    /// Enter tries again after a failure or a stop, and otherwise opens the selection in Explore.
    fn open(&mut self) {
        if let ModelState::Failed(_) = self.model {
            self.model = ModelState::NotAsked;
            return;
        }
        let lane = match self.screen {
            ScreenId::Compare => Lane::Compare,
            ScreenId::Repeat => Lane::Repeat,
            ScreenId::Precision | ScreenId::Noise => Lane::Lab,
            ScreenId::Explore | ScreenId::Tree => Lane::Chart,
        };
        if matches!(self.lanes[lane].status, Status::Cancelled | Status::Failed(_)) {
            self.lanes[lane].task = None;
            return;
        }
        match lane {
            Lane::Compare | Lane::Repeat => self.open_run(lane),
            Lane::Lab => self.move_text_to(self.request_source().arithmetic),
            _ => {}
        }
        self.screen = ScreenId::Explore;
    }

    /// The run joins the tree, beside the one that it parts from, and the cursor goes to the fork.
    fn open_run(&mut self, lane: Lane) {
        let Some(runs) = self.lanes[lane].runs().map(|runs| &runs.runs) else { return };
        let (run, other) = if lane == Lane::Compare {
            (&runs[self.selected.run.min(runs.len() - 1)], &runs[0])
        } else {
            let outputs = repeat::outputs(runs);
            let output = &outputs[self.selected.output.min(outputs.len() - 1)];
            (output.run, output.fork.as_ref().map_or(output.run, |fork| outputs[fork.from].run))
        };
        let grafted = self.work.tree.graft_fork(run, other);
        if let Some(fork) = self.attempt(grafted) {
            self.go(fork);
            (self.chart, self.work.is_real) = (None, true);
        }
    }
}
