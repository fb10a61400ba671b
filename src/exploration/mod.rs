//! An exploration and its saved file. docs/files.md describes the format.

pub mod autosave;
mod setup;
#[cfg(test)]
mod tests;
pub mod tree;
mod view_state;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use self::tree::{Edge, How, NodeId, Tree};
use crate::limits;
use crate::model::{ModelInfo, ModelSpec};
use crate::sampling::{Settings, Standing, Summary};
use crate::scorer::{Arithmetic, ScorerId, Source, Typed};
use crate::text::files;
use crate::token::TokenId;

#[cfg(test)]
pub use self::setup::DEFAULT_PROMPT;
pub use self::setup::{Input, Setup};
pub use self::view_state::{Experiment, ScreenId, ViewState};

const FORMAT: &str = "neartie exploration";
const VERSION: u64 = 1;

/// The model that an exploration's ids and figures came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelIdentity {
    #[serde(flatten)]
    pub spec: ModelSpec,
    /// Both are empty while no model has been loaded.
    pub model_hash: String,
    pub vocabulary_hash: String,
}

impl ModelIdentity {
    pub fn new(spec: &ModelSpec, info: Option<&ModelInfo>) -> Self {
        let (model_hash, vocabulary_hash) =
            info.map(|info| (info.hash.clone(), info.tokenizer.vocabulary.hash())).unwrap_or_default();
        Self { spec: spec.clone(), model_hash, vocabulary_hash }
    }
}

#[derive(Clone, Debug)]
pub struct Exploration {
    pub origin: ModelIdentity,
    pub settings: Settings,
    pub view_state: ViewState,
    pub tree: Tree,
    pub cursor: NodeId,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u64,
    #[serde(flatten)]
    origin: ModelIdentity,
    fingerprint: String,
    settings: Settings,
    #[serde(rename = "desk")]
    view_state: ViewState,
    cursor: usize,
    roots: Vec<SavedRoot>,
    chosen_under: Vec<Settings>,
    nodes: Vec<SavedNode>,
}

#[derive(Serialize, Deserialize)]
struct SavedRoot {
    /// `None` for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    typed: Option<Arc<Typed>>,
    arithmetic: Arithmetic,
    prompt_end: usize,
}

#[derive(Serialize, Deserialize)]
struct SavedNode {
    #[serde(skip_serializing_if = "Option::is_none")]
    edge: Option<SavedEdge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    folded: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedEdge {
    parent: usize,
    token: TokenId,
    how: How,
    #[serde(skip_serializing_if = "Option::is_none")]
    under: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standing: Option<Standing>,
}

impl Exploration {
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_whole(path, self.to_json()?.as_bytes())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::JSON_BYTES)?;
        Self::from_json(&text).with_context(|| format!("can't open {}, which stays untouched", path.display()))
    }

    pub fn to_json(&self) -> Result<String> {
        let tree = &self.tree;
        let order: Vec<NodeId> = tree.roots().flat_map(|root| tree.below(root.top)).collect();
        let index: HashMap<NodeId, usize> = order.iter().copied().zip(0..).collect();
        let mut chosen_under = Vec::new();
        let mut intern = |settings: Settings| {
            // Neighbours mostly share their settings, so a short look back keeps the table small.
            let recent = (0..chosen_under.len()).rev().take(64).find(|&index| chosen_under[index] == settings);
            recent.unwrap_or_else(|| {
                chosen_under.push(settings);
                chosen_under.len() - 1
            })
        };
        let mut save = |&id: &NodeId| {
            let node = &tree[id];
            let edge = node.link.as_ref().map(|(parent, edge)| {
                let under = edge.under.map(&mut intern);
                SavedEdge { parent: index[parent], token: edge.token, how: edge.how, under, standing: edge.standing }
            });
            SavedNode {
                edge,
                summary: node.summary.clone(),
                next: node.next.map(|next| index[&next]),
                folded: node.folded,
            }
        };
        let file = File {
            format: FORMAT.into(),
            version: VERSION,
            origin: self.origin.clone(),
            fingerprint: tree.root_of(self.cursor).source.fingerprint(&self.origin.model_hash),
            settings: self.settings,
            view_state: self.view_state,
            cursor: index[&self.cursor],
            roots: tree
                .roots()
                .map(|root| SavedRoot {
                    typed: root.source.scorer.typed_scores().cloned(),
                    arithmetic: root.source.arithmetic,
                    prompt_end: index[&root.prompt_end],
                })
                .collect(),
            nodes: order.iter().map(&mut save).collect(),
            chosen_under,
        };
        Ok(serde_json::to_string(&file)? + "\n")
    }

    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Label {
            format: Option<String>,
            version: Option<u64>,
        }
        let label: Label = serde_json::from_str(text).context("it is damaged, or isn't JSON")?;
        ensure!(label.format.as_deref() == Some(FORMAT), "it isn't an exploration; s and --save write those");
        if let Some(version) = label.version.filter(|&version| version > VERSION) {
            bail!("a newer neartie wrote it (format {version}; this one reads up to {VERSION}); upgrade neartie");
        }
        serde_json::from_str(text).map_err(Into::into).and_then(Self::from_file).context("it is damaged")
    }

    fn from_file(file: File) -> Result<Self> {
        file.view_state.check().map_err(|error| anyhow!(error))?;
        let (mut tree, mut ids, mut tops) = (Tree::default(), Vec::new(), Vec::new());
        let at = |ids: &[NodeId], index: usize| {
            ids.get(index).copied().with_context(|| format!("node {index} is missing or out of order"))
        };
        for (index, saved) in file.nodes.iter().enumerate() {
            let id = match &saved.edge {
                None => {
                    let SavedRoot { typed, arithmetic, .. } =
                        file.roots.get(tops.len()).context("a root is missing")?;
                    let source = Source {
                        scorer: typed.clone().map_or(ScorerId::Local, ScorerId::Typed),
                        arithmetic: *arithmetic,
                    };
                    source.arithmetic.check().map_err(|error| anyhow!(error))?;
                    *tops.push_mut(tree.add_root(source)?)
                }
                Some(SavedEdge { parent, token, how, under, standing }) => {
                    let under = under
                        .map(|under| file.chosen_under.get(under).copied().context("some settings are missing"))
                        .transpose()?;
                    let parent = at(&ids, *parent)?;
                    let typed = tree.root_of(parent).source.scorer.typed_scores();
                    ensure!(
                        typed.is_none_or(|typed| (*token as usize) < typed.vocabulary.len()),
                        "node {index} has an unknown token"
                    );
                    ensure!(tree.child(parent, *token).is_none(), "node {index} repeats another");
                    tree.add(parent, Edge { token: *token, how: *how, under, standing: *standing })?
                }
            };
            (tree[id].summary, tree[id].folded) = (saved.summary.clone(), saved.folded);
            ids.push(id);
        }
        for (saved, &id) in file.nodes.iter().zip(&ids) {
            if let Some(next) = saved.next.map(|next| at(&ids, next)).transpose()? {
                ensure!(tree[next].parent() == Some(id), "a node's next isn't its child");
                tree[id].next = Some(next);
            }
        }
        ensure!(tops.len() == file.roots.len(), "a root has no nodes");
        for (root, top) in file.roots.iter().zip(tops) {
            let end = at(&ids, root.prompt_end)?;
            let given = tree.path(end).iter().all(|&node| tree[node].is_in_prompt());
            ensure!(
                given && tree.root_of(end).top == top && (end == top) == root.typed.is_some(),
                "a root has no prompt"
            );
            tree.end_prompt_at(end);
        }
        let cursor = at(&ids, file.cursor)?;
        ensure!(
            tree[cursor].depth >= tree.root_of(cursor).source.first_scored(),
            "the cursor is before the first token"
        );
        Ok(Self { origin: file.origin, settings: file.settings, view_state: file.view_state, tree, cursor })
    }

    pub fn needs_model(&self) -> bool {
        self.tree.roots().any(|root| root.source.scorer.needs_model())
    }

    /// Carries the exploration over to the model now loaded, and says so if that is another one.
    pub fn adopt(&mut self, now: ModelIdentity, info: &ModelInfo) -> Result<Option<String>> {
        let (then, tree) = (&self.origin, &self.tree);
        let differs = |then: &str, now: &str| !then.is_empty() && then != now && self.needs_model();
        ensure!(
            !differs(&then.vocabulary_hash, &now.vocabulary_hash),
            "it was made with {}, whose tokens differ from those of {}; open it without --model",
            then.spec.model,
            now.spec.model
        );
        let nodes = tree.roots().filter(|root| root.source.scorer.needs_model()).flat_map(|root| tree.below(root.top));
        let fits = |node: NodeId| {
            let known = tree[node].edge().is_none_or(|edge| (edge.token as usize) < info.tokenizer.vocabulary.len());
            known && tree[node].depth <= info.context + 1
        };
        ensure!({ nodes }.all(fits), "it has a token or a path that {} can't read", now.spec.model);
        let notice = differs(&then.model_hash, &now.model_hash).then(|| {
            let [before, after] =
                [then, &now].map(|origin| tree.root_of(self.cursor).source.fingerprint(&origin.model_hash));
            format!(
                "Saved with {} (fingerprint {before}), now {} ({after}): the paths are kept and scored anew.",
                then.spec.short_name(),
                now.spec.short_name()
            )
        });
        if notice.is_some() {
            self.tree.forget_figures();
        }
        self.origin = now;
        Ok(notice)
    }
}
