//! Entry points for this crate's own benchmarks. They aren't part of the public interface, and may change at any time.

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

/// Returns, for each model that neartie recommends, its name, the size of its weights in MB, and whether it is a chat
/// model.
pub fn recommended_models() -> impl Iterator<Item = (&'static str, f64, bool)> {
    RECOMMENDED.iter().map(|model| (model.name, model.bytes as f64 / 1e6, model.is_for_chat))
}

/// The fixture for benchmarks: one loaded model, which runs in f32 on two threads.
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

    /// Sets the JSON schema that later replies must fit, or removes the schema if `schema` is `None`.
    pub fn set_schema(&mut self, schema: Option<serde_json::Value>) -> Result<()> {
        self.setup.settings.sampling.schema = schema.map(Schema::new).transpose().map_err(anyhow::Error::msg)?;
        Ok(())
    }

    /// Samples one run of up to `length` tokens with this seed, and returns how many tokens it generated.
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

    /// Reads about `bytes` bytes of the model's weights, in chunks spread evenly over all of them, and sums them on the
    /// model's threads. Timing this measures the memory bandwidth.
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

    /// Generates `runs` sampled runs at T = 1, as the `compare` command does, but without that command's greedy run.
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

    /// Opens the terminal interface on `prompt` in the plain view, which is the default. The model's cache starts
    /// empty, and the interface renders to a buffer of `size` columns and rows.
    pub fn plain_screen(&self, prompt: &str, size: (u16, u16)) -> Result<Screen> {
        let mut app = App::new(Session::new(self.setup.clone(), Pending::Prompt(Input::Text(prompt.into()))));
        app.set_size(size);
        Ok(Screen(Headless::new(app, Engine::new(&self.setup.resources, Isa::from_env()?)?, vec![self.model.clone()])))
    }

    /// Writes to `path` an exploration whose tree of paths has `nodes` nodes, each of which is one token. One run comes
    /// from the model, and the other nodes are random branches that reuse that run's scores.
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

    /// Opens the terminal interface with details shown, rendering to a buffer of 160×45 cells. It starts on the saved
    /// exploration in `file`, or on the default prompt if there is none.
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
    /// Sends the key presses to the interface, and then renders and returns one frame.
    pub fn press(&mut self, keys: &[KeyCode]) -> ratatui::buffer::Buffer {
        keys.iter().for_each(|&key| self.0.press(key));
        self.0.frame()
    }

    pub fn settle(&mut self) {
        self.0.settle();
    }

    /// Does one short unit of work on the terminal interface's most urgent background computation. Returns false if
    /// there was no work to do.
    pub fn step(&mut self) -> bool {
        self.0.step()
    }

    pub fn cache_bytes(&mut self) -> usize {
        self.0.runner.engine().cache_bytes()
    }
}
