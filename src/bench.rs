//! Handles for this crate's own benchmarks. Not part of the public interface: they may change at any time.

use std::path::Path;
use std::sync::{Arc, PoisonError, Weak};

use anyhow::Result;
use crossterm::event::KeyCode;

use crate::analysis::beam::BeamSearch;
use crate::analysis::runs::{Mode, Run, Runs};
use crate::analysis::{Job, compare};
use crate::backend::{Model, ModelSpec, Reach};
use crate::exploration::tree::{ChosenBy, Edge, Tree};
use crate::exploration::{Exploration, ModelIdentity, Setup, ViewState};
use crate::kernels::{Isa, RECENT, Region, share};
use crate::model::RECOMMENDED;
use crate::sampling::random::{Purpose, Stream};
use crate::sampling::{Schema, Settings};
use crate::scorer::{Engine, Input, Prefix, Query, Resources, ScorerId, Source};
use crate::session::Session;
use crate::session::workspace::document::Pending;
use crate::tui::{App, Headless};

/// Each one's name, its weights in MB, and whether it chats.
pub fn recommended_models() -> impl Iterator<Item = (&'static str, f64, bool)> {
    RECOMMENDED.iter().map(|model| (model.name, model.bytes as f64 / 1e6, model.is_for_chat))
}

/// One model in f32 on two threads.
pub struct Rig {
    setup: Setup,
    model: Arc<Model>,
    engine: Engine,
    weights: Vec<Arc<Region>>,
}

impl Rig {
    fn prefix(&self, ids: &[u32]) -> Prefix {
        let source = Source { scorer: ScorerId::of(&self.setup.spec), ..Source::default() };
        Prefix { source, ids: ids.into(), ..Prefix::default() }
    }

    pub fn load(model: &str) -> Result<Self> {
        let mut setup = Setup { resources: Resources { threads: 2, ..Resources::default() }, ..Setup::for_screen() };
        setup.settings.seed = 7;
        setup.spec = ModelSpec::on_hub(model);
        let mut engine = Engine::new(&setup.resources, Isa::from_env()?)?;
        let model = Arc::new(Model::load(&setup.spec, Reach::default(), &engine.compute.threads, &|_| ())?);
        engine.set_model(model.clone());
        let packed = std::mem::take(&mut *RECENT.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Self { setup, model, engine, weights: packed.iter().filter_map(Weak::upgrade).collect() })
    }

    /// From now on, replies must fit this schema, or none.
    pub fn set_schema(&mut self, schema: Option<serde_json::Value>) -> Result<()> {
        self.setup.settings.sampling.schema = schema.map(Schema::new).transpose().map_err(anyhow::Error::msg)?;
        Ok(())
    }

    /// Gives the number of tokens that a run with this seed has drawn.
    pub fn draw(&mut self, prompt: &str, length: usize, seed: u64) -> Result<usize> {
        let run = Run::new(self.read(prompt)?, Settings { seed, ..self.setup.settings.clone() }, Mode::Draw, length);
        Ok(Runs::new([run]).finish(&mut self.engine, &|_| ())?.runs[0].steps.len())
    }

    pub fn empty_cache(&mut self) {
        self.engine.set_model(self.model.clone());
    }

    pub fn predict(&mut self, texts: &[Vec<u32>]) -> Result<()> {
        let queries: Vec<Query> = texts.iter().map(|ids| Query::next(self.prefix(ids))).collect();
        self.engine.predict(&queries).map(drop)
    }

    /// Adds up so many bytes of the weights, spread over all of them, on the model's threads.
    pub fn read_weights(&self, bytes: usize) {
        let all: usize = self.weights.iter().map(|matrix| matrix.len()).sum();
        let mut runs: Vec<(&[u8], u64)> = Vec::new();
        let mut due = 0.0;
        for run in self.weights.iter().flat_map(|matrix| matrix.chunks(1 << 20)) {
            due += run.len() as f64 * bytes as f64 / all as f64;
            if due > 0.0 {
                due -= run.len() as f64;
                runs.push((run, 0));
            }
        }
        let add = |sum: u64, &word: &u64| sum.wrapping_add(word);
        self.engine
            .compute
            .threads
            .run(|| share(&mut runs, |(run, sum)| *sum = bytemuck::cast_slice(run).iter().fold(0, add)));
        std::hint::black_box(runs);
    }

    /// Sampled runs at T = 1, as `compare` makes them but without the greedy one.
    pub fn sample(&mut self, prompt: &[u32], runs: usize, length: usize) -> Result<()> {
        let plan = compare::plan(&self.prefix(prompt), &self.setup.settings, compare::Lineup::Seeds(runs), length);
        Runs::new(plan.into_iter().skip(1)).finish(&mut self.engine, &|_| ()).map(drop)
    }

    pub fn greedy(&mut self, prompt: &str, length: usize) -> Result<()> {
        let run = Run::new(self.read(prompt)?, self.setup.settings.clone(), Mode::Greedy, length);
        Runs::new([run]).finish(&mut self.engine, &|_| ()).map(drop)
    }

    pub fn beam_search(&mut self, prompt: &str, beams: usize, length: usize) -> Result<()> {
        BeamSearch::new(&self.read(prompt)?, &self.setup.settings, beams, length)
            .finish(&mut self.engine, &|_| ())
            .map(drop)
    }

    fn read(&self, prompt: &str) -> Result<Prefix> {
        Ok(self.prefix(&self.model.info.tokenizer.encode(prompt)?.ids))
    }

    /// The plain view of a prompt, with an empty cache.
    pub fn plain_screen(&self, prompt: &str, size: (u16, u16)) -> Result<Screen> {
        let mut app = App::new(Session::new(self.setup.clone(), Pending::Prompt(Input::Text(prompt.into()))));
        app.set_size(size);
        Ok(Screen(Headless::new(app, Engine::new(&self.setup.resources, Isa::from_env()?)?, vec![self.model.clone()])))
    }

    /// Saves an exploration of this many nodes: one real run, and random branches that copy its figures.
    pub fn write_exploration(&mut self, path: &Path, prompt: &[u32], nodes: usize) -> Result<()> {
        let run = Run::new(self.prefix(prompt), self.setup.settings.clone(), Mode::Draw, 32);
        let run = &Runs::new([run]).finish(&mut self.engine, &|_| ())?.runs[0];
        let mut tree = Tree::default();
        let mut chance = Stream::new(Purpose::Trial, 0, 0, 0);
        let mut cursor = tree.graft(run)?;
        let mut all = tree.path(cursor).split_off(prompt.len());
        while tree.len() < nodes {
            cursor = all[(chance.uniform() * all.len() as f64) as usize];
            for step in &run.steps[..8.min(nodes - tree.len())] {
                tree[cursor].summary = Some(step.summary.clone());
                let token = (chance.uniform() * 50_000.0) as u32;
                cursor = tree.add(
                    cursor,
                    Edge { token, how: ChosenBy::Drawn, under: Some(run.settings.clone()), standing: step.standing },
                )?;
                all.push(cursor);
            }
        }
        let origin = ModelIdentity::new(&self.setup.spec, Some(&self.model.info));
        let exploration = Exploration {
            origin,
            others: Vec::new(),
            settings: self.setup.settings.clone(),
            view_state: ViewState::default(),
            tree,
            cursor,
            pins: Vec::new(),
            log: None,
        };
        Ok(std::fs::write(path, exploration.to_json()?)?)
    }

    /// The interface at 160×45, on a saved exploration or else on the default prompt.
    pub fn screen(&self, file: Option<&Path>) -> Result<Screen> {
        let file = file.map(Exploration::open).transpose()?;
        let mut app = App::new(Session::new(
            self.setup.clone(),
            file.map_or(Pending::Prompt(Input::default()), |file| Pending::File(Box::new(file), None)),
        ));
        app.set_size((160, 45));
        app.session.show_details(true, false);
        Ok(Screen(Headless::new(app, Engine::new(&self.setup.resources, Isa::from_env()?)?, vec![self.model.clone()])))
    }
}

pub struct Screen(Headless);

impl Screen {
    /// Presses the keys, and draws one frame.
    pub fn press(&mut self, keys: &[KeyCode]) -> ratatui::buffer::Buffer {
        keys.iter().for_each(|&key| self.0.press(key));
        self.0.frame()
    }

    pub fn settle(&mut self) {
        self.0.settle();
    }

    /// One step of the worker's, unless it has nothing to do.
    pub fn step(&mut self) -> bool {
        self.0.step()
    }

    pub fn cache_bytes(&mut self) -> usize {
        self.0.runner.engine().cache_bytes()
    }
}
