//! Handles for this crate's own benchmarks. Not part of the public interface: they may change at any time.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use crossterm::event::KeyCode;

use crate::analysis::runs::{Mode, Run, Runs};
use crate::analysis::{Job, compare};
use crate::exploration::tree::{Edge, How, Tree};
use crate::exploration::{Exploration, ModelIdentity, Setup, ViewState};
use crate::kernels::Isa;
use crate::model::{Access, Model, RECOMMENDED};
use crate::sampling::random::{Purpose, Stream};
use crate::scorer::{Engine, Input, Prefix, Query, Resources};
use crate::tui::{App, Headless, Pending};

/// Each one's name, its weights in MB, and whether it chats.
pub fn recommended_models() -> impl Iterator<Item = (&'static str, f64, bool)> {
    RECOMMENDED.iter().map(|model| (model.name, model.bytes as f64 / 1e6, model.is_for_chat))
}

/// GPT-2 in f32 on two threads.
pub struct Rig {
    setup: Setup,
    model: Arc<Model>,
    engine: Engine,
}

fn prefix(ids: &[u32]) -> Prefix {
    Prefix { ids: ids.into(), ..Prefix::default() }
}

impl Rig {
    pub fn load() -> Result<Self> {
        let mut setup = Setup { resources: Resources { threads: 2, ..Resources::default() }, ..Setup::for_screen() };
        setup.settings.seed = 7;
        let mut engine = Engine::new(&setup.resources, Isa::from_env()?)?;
        let model = Arc::new(Model::load(&setup.spec, Access::default(), &engine.compute.threads, &|_| ())?);
        engine.set_model(model.clone());
        Ok(Self { setup, model, engine })
    }

    pub fn empty_cache(&mut self) {
        self.engine.set_model(self.model.clone());
    }

    pub fn predict(&mut self, texts: &[Vec<u32>]) -> Result<()> {
        self.engine.predict(&texts.iter().map(|ids| Query::next(prefix(ids))).collect::<Vec<_>>()).map(drop)
    }

    /// Sampled runs at T = 1, as `compare` makes them but without the greedy one.
    pub fn sample(&mut self, prompt: &[u32], runs: usize, length: usize) -> Result<()> {
        let plan = compare::plan(&prefix(prompt), &self.setup.settings, compare::Lineup::Seeds(runs), length);
        Runs::new(plan.into_iter().skip(1)).finish(&mut self.engine, &|_| ()).map(drop)
    }

    /// Saves an exploration of this many nodes: one real run, and random branches that copy its figures.
    pub fn write_exploration(&mut self, path: &Path, prompt: &[u32], nodes: usize) -> Result<()> {
        let run = Run::new(prefix(prompt), self.setup.settings.clone(), Mode::Draw, 32);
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
                    Edge { token, how: How::Drawn, under: Some(run.settings.clone()), standing: step.standing },
                )?;
                all.push(cursor);
            }
        }
        let origin = ModelIdentity::new(&self.setup.spec, Some(&self.model.info));
        Exploration {
            origin,
            others: Vec::new(),
            settings: self.setup.settings.clone(),
            view_state: ViewState::default(),
            tree,
            cursor,
            pins: Vec::new(),
        }
        .save(path)
    }

    /// The interface at 160×45, on a saved exploration or else on the default prompt.
    pub fn screen(&self, file: Option<&Path>) -> Result<Screen> {
        let file = file.map(Exploration::open).transpose()?;
        let mut app = App::new(
            self.setup.clone(),
            file.map_or(Pending::Prompt(Input::default()), |file| Pending::File(Box::new(file), None)),
        );
        app.set_size((160, 45));
        app.show_details(true, false);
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
        self.0.settle(&|_| ());
    }

    pub fn cache_bytes(&self) -> usize {
        self.0.cache_bytes()
    }
}
