//! An exploration's saved file. docs/files.md describes the format.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::tree::{Edge, How, NodeId, Tree};
use super::{Exploration, ModelIdentity, Pin, ViewState};
use crate::limits;
use crate::model::{Kernels, ModelSpec};
use crate::sampling::{Settings, Standing, Summary};
use crate::scorer::{Arithmetic, Prefix, ScorerId, Source, Typed};
use crate::text::format::count;
use crate::text::{fields, files, saving};
use crate::token::TokenId;

const FORMAT: &str = "neartie exploration";
const VERSION: u64 = 1;

/// Nothing here is flattened, as serde would then hold every unknown field in memory.
#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u64,
    model: String,
    revision: String,
    kernels: Kernels,
    model_hash: String,
    vocabulary_hash: String,
    fingerprint: String,
    settings: Settings,
    #[serde(rename = "desk")]
    view_state: ViewState,
    cursor: usize,
    roots: Vec<SavedRoot>,
    chosen_under: Vec<Settings>,
    nodes: Vec<SavedNode>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pins: Vec<SavedPin>,
}

#[derive(Serialize, Deserialize)]
struct SavedPin {
    #[serde(skip_serializing_if = "Option::is_none")]
    typed: Option<Arc<Typed>>,
    arithmetic: Arithmetic,
    ids: Vec<TokenId>,
    settings: Settings,
}

/// `None` for the model.
fn saved_scorer(scorer: &ScorerId) -> Option<Arc<Typed>> {
    match scorer {
        ScorerId::Local => None,
        ScorerId::Typed(typed) => Some(typed.clone()),
    }
}

fn opened_source(typed: &Option<Arc<Typed>>, arithmetic: Arithmetic) -> Source {
    Source { scorer: typed.clone().map_or(ScorerId::Local, ScorerId::Typed), arithmetic }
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
        saving::write_whole(path, self.to_json()?.as_bytes())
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
        let ModelIdentity { spec: ModelSpec { model, revision, kernels }, model_hash, vocabulary_hash } =
            self.origin.clone();
        let file = File {
            format: FORMAT.into(),
            version: VERSION,
            model,
            revision,
            kernels,
            model_hash,
            vocabulary_hash,
            fingerprint: tree.root_of(self.cursor).source.fingerprint(&self.origin.model_hash),
            settings: self.settings,
            view_state: self.view_state,
            cursor: index[&self.cursor],
            roots: tree
                .roots()
                .map(|root| SavedRoot {
                    typed: saved_scorer(&root.source.scorer),
                    arithmetic: root.source.arithmetic,
                    prompt_end: index[&root.prompt_end],
                })
                .collect(),
            nodes: order.iter().map(&mut save).collect(),
            chosen_under,
            pins: self
                .pins
                .iter()
                .map(|Pin { prefix, sampling }| SavedPin {
                    typed: saved_scorer(&prefix.source.scorer),
                    arithmetic: prefix.source.arithmetic,
                    ids: prefix.ids.to_vec(),
                    settings: Settings { sampling: *sampling, ..self.settings },
                })
                .collect(),
        };
        Ok(serde_json::to_string(&file)? + "\n")
    }

    pub fn from_json(text: &str) -> Result<Self> {
        /// Counts the lists without holding them.
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Label {
            nodes: Vec<IgnoredAny>,
            roots: Vec<IgnoredAny>,
            chosen_under: Vec<IgnoredAny>,
            format: Option<String>,
            version: Option<u64>,
        }
        let label: Label = serde_json::from_str(text).context("it is damaged, or isn't JSON")?;
        ensure!(label.format.as_deref() == Some(FORMAT), "it isn't an exploration; s and --save write those");
        if let Some(version) = label.version.filter(|&version| version > VERSION) {
            bail!("a newer neartie wrote it (format {version}; this one reads up to {VERSION}); upgrade neartie");
        }
        let longest = [label.nodes, label.roots, label.chosen_under].iter().map(Vec::len).max().unwrap_or(0);
        ensure!(longest <= limits::NODES, "it is over the limit of {} nodes", count(limits::NODES));
        fields::from_json(text).and_then(Self::from_file).context("it is damaged")
    }

    fn from_file(file: File) -> Result<Self> {
        let mut tree = Tree::default();
        let mut ids = Vec::new();
        let mut tops = Vec::new();
        let at = |ids: &[NodeId], index: usize| {
            ids.get(index).copied().with_context(|| format!("node {index} is missing or out of order"))
        };
        for (index, saved) in file.nodes.iter().enumerate() {
            let id = match &saved.edge {
                None => {
                    let SavedRoot { typed, arithmetic, .. } =
                        file.roots.get(tops.len()).context("a root is missing")?;
                    let source = opened_source(typed, *arithmetic);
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
            tree[id].summary = saved.summary.clone();
            tree[id].folded = saved.folded;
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
        ensure!(file.pins.len() <= limits::PINS, "it has more than {} pins", limits::PINS);
        let pin = |saved: &SavedPin| Pin {
            prefix: Prefix { source: opened_source(&saved.typed, saved.arithmetic), ids: saved.ids.as_slice().into() },
            sampling: saved.settings.sampling,
        };
        let pins = file.pins.iter().map(pin).collect();
        let spec = ModelSpec { model: file.model, revision: file.revision, kernels: file.kernels };
        let origin = ModelIdentity { spec, model_hash: file.model_hash, vocabulary_hash: file.vocabulary_hash };
        Ok(Self { origin, settings: file.settings, view_state: file.view_state, tree, cursor, pins })
    }
}
