//! Reads and writes the JSON file in which an exploration is saved. `docs/files.md` describes the format.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::tree::{ChosenBy, Edge, NodeId, Root, Tree};
use super::{Draft, Exploration, LoggedReply, ModelIdentity, Pin, SavedPanel, ScreenId, ViewState};
use crate::analysis::audit::Record;
use crate::analysis::diff::DiffRecord;
use crate::analysis::explain::ExplainRecord;
use crate::backend::{Host, ModelSpec};
use crate::limits;
use crate::model::Kernels;
use crate::sampling::{RankAndChance, Settings, Summary};
use crate::scorer::{Arithmetic, Prefix, ScorerId, Source, Typed};
use crate::text::format::{count, size};
use crate::text::{fields, files, inputs};
use crate::token::{Learned, TokenId, Transcript};

const FORMAT: &str = "neartie exploration";
pub(super) const VERSION: u64 = 5;

/// The top-level JSON object of a saved exploration. No field uses `#[serde(flatten)]`, because serde would then buffer
/// every unknown field in memory.
#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u64,
    model: String,
    revision: String,
    kernels: Kernels,
    model_hash: String,
    vocabulary_hash: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<SavedServer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_models: Vec<SavedModel>,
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
struct SavedModel {
    model: String,
    revision: String,
    kernels: Kernels,
    model_hash: String,
    vocabulary_hash: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<SavedServer>,
}

#[derive(Serialize, Deserialize)]
struct SavedServer {
    #[serde(rename = "address")]
    host: Host,
    /// For a model on a server or in a log, the bytes of each token that the saved file refers to, keyed by token id.
    tokens: BTreeMap<TokenId, Vec<u8>>,
}

impl SavedModel {
    /// Builds the saved description of a model. `ids` returns every token id that the file uses, so that the bytes of
    /// those tokens can be saved if the model isn't local.
    fn new(identity: &ModelIdentity, ids: &dyn Fn() -> Vec<TokenId>) -> Self {
        let ModelIdentity { spec: ModelSpec { model, revision, kernels, host }, model_hash, vocabulary_hash, learned } =
            identity.clone();
        let token = |id| Some((id, learned.as_ref()?.bytes(id)?.into()));
        let server =
            (host != Host::Local).then(|| SavedServer { host, tokens: ids().into_iter().filter_map(token).collect() });
        Self { model, revision, kernels, model_hash, vocabulary_hash, server }
    }

    fn into_identity(self) -> Result<ModelIdentity> {
        let Self { model, revision, kernels, model_hash, vocabulary_hash, server } = self;
        let mut spec = ModelSpec { model, revision, kernels, host: Host::Local };
        let mut learned = None;
        if let Some(SavedServer { host, tokens }) = server {
            spec.host = host;
            let learned: &mut Arc<Learned> = learned.insert(Arc::default());
            for (id, bytes) in tokens {
                learned.learn_as(id, &bytes);
            }
        }
        Ok(ModelIdentity { spec, model_hash, vocabulary_hash, learned })
    }
}

#[derive(Serialize, Deserialize)]
struct SavedPin {
    #[serde(skip_serializing_if = "Option::is_none")]
    typed: Option<Arc<Typed>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other_model: Option<usize>,
    arithmetic: Arithmetic,
    ids: Vec<TokenId>,
    reply_length: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<Arc<Transcript>>,
    settings: Settings,
}

/// One root of the tree of paths as it is saved: a prompt, and the source of its scores. If `typed` (typed-in scores)
/// and `other_model` are both `None`, the exploration's main model scores the prompt.
#[derive(Serialize, Deserialize)]
struct SavedRoot {
    #[serde(skip_serializing_if = "Option::is_none")]
    typed: Option<Arc<Typed>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other_model: Option<usize>,
    arithmetic: Arithmetic,
    prompt_end: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<Arc<Transcript>>,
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
    how: ChosenBy,
    #[serde(skip_serializing_if = "Option::is_none")]
    under: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standing: Option<RankAndChance>,
}

impl Exploration {
    pub fn open(path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::JSON_BYTES)?;
        let opened = Self::from_json(&text);
        let opened = opened.with_context(|| format!("can't open {}, which stays untouched", path.display()))?;
        if opened.log.is_none() {
            inputs::mark_as_saved_work(path);
        }
        Ok(opened)
    }

    pub fn to_json(&self) -> Result<String> {
        let tree = &self.tree;
        let order: Vec<NodeId> = tree.roots().flat_map(|root| tree.below(root.top)).collect();
        let index: HashMap<NodeId, usize> = order.iter().copied().zip(0..).collect();
        let mut chosen_under = Vec::new();
        let mut intern = |settings: &Settings| {
            // The saved file has a table of sampling settings, to which the tree's nodes refer by index. Reuse an equal
            // entry among the last 64 in that table. Neighbouring nodes mostly have the same settings, so this short
            // search is enough to keep the table small.
            let recent = (0..chosen_under.len()).rev().take(64).find(|&index| chosen_under[index] == *settings);
            recent.unwrap_or_else(|| {
                chosen_under.push(settings.clone());
                chosen_under.len() - 1
            })
        };
        let mut save = |&id: &NodeId| {
            let node = &tree[id];
            let edge = node.link.as_ref().map(|(parent, edge)| {
                let under = edge.under.as_ref().map(&mut intern);
                SavedEdge { parent: index[parent], token: edge.token, how: edge.how, under, standing: edge.standing }
            });
            SavedNode {
                edge,
                summary: node.summary.clone(),
                next: node.next.map(|next| index[&next]),
                folded: node.folded,
            }
        };
        let other_model =
            |source: &Source| self.others.iter().position(|other| source.scorer.model() == Some(&other.spec));
        let root = |root: &Root| SavedRoot {
            typed: root.source.scorer.typed_scores().cloned(),
            other_model: other_model(&root.source),
            arithmetic: root.source.arithmetic,
            prompt_end: index[&root.prompt_end],
            transcript: root.transcript.clone(),
        };
        let pin = |Pin { prefix, sampling }: &Pin| SavedPin {
            typed: prefix.source.scorer.typed_scores().cloned(),
            other_model: other_model(&prefix.source),
            arithmetic: prefix.source.arithmetic,
            ids: prefix.ids.to_vec(),
            reply_length: Some(prefix.reply_length),
            transcript: prefix.transcript.clone(),
            settings: self.settings.with(sampling.clone()),
        };
        let ids = || {
            let leaders = order
                .iter()
                .flat_map(|&node| &tree[node].summary)
                .flat_map(|summary| &summary.leaders)
                .map(|&(id, _)| id);
            let pinned = self.pins.iter().flat_map(|pin| pin.prefix.ids.iter().copied());
            let audited = self.view_state.audit.iter().flat_map(Record::ids);
            let explained = self.view_state.explain.iter().flat_map(|record| {
                let seen = record.passage.seen.iter().flat_map(|summary| &summary.leaders).map(|&(id, _)| id);
                record.passage.ids.iter().copied().chain(seen)
            });
            leaders
                .chain(tree.tokens(&order))
                .chain(pinned)
                .chain(audited)
                .chain(explained)
                .chain(self.view_state.replies.ids())
                .collect()
        };
        let SavedModel { model, revision, kernels, model_hash, vocabulary_hash, server } =
            SavedModel::new(&self.origin, &ids);
        let file = File {
            format: FORMAT.into(),
            version: VERSION,
            model,
            revision,
            kernels,
            model_hash,
            vocabulary_hash,
            server,
            other_models: self.others.iter().map(|other| SavedModel::new(other, &ids)).collect(),
            fingerprint: tree.root_of(self.cursor).source.fingerprint(&self.origin.model_hash),
            settings: self.settings.clone(),
            view_state: self.view_state.clone(),
            cursor: index[&self.cursor],
            roots: tree.roots().map(root).collect(),
            nodes: order.iter().map(&mut save).collect(),
            chosen_under,
            pins: self.pins.iter().map(pin).collect(),
        };
        let text = serde_json::to_string(&file)? + "\n";
        ensure!(
            text.len() as u64 <= limits::JSON_BYTES,
            "it would be over {}, which is too large to open again",
            size(limits::JSON_BYTES)
        );
        Ok(text)
    }

    pub fn from_json(text: &str) -> Result<Self> {
        /// The result of a first, cheap parse of a saved exploration: its format, its version and the lengths of its
        /// lists. The lists' entries are skipped, so an oversized file can be refused without loading them.
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Label {
            nodes: Vec<IgnoredAny>,
            roots: Vec<IgnoredAny>,
            chosen_under: Vec<IgnoredAny>,
            format: Option<String>,
            version: Option<u64>,
        }
        let label = serde_json::from_str::<Label>(text);
        if !label.as_ref().is_ok_and(|label| label.format.as_deref() == Some(FORMAT))
            && let Some(logged) = LoggedReply::read(text)
        {
            return Self::of_log(logged?);
        }
        let label = label.context("it is damaged, or isn't JSON")?;
        ensure!(
            label.format.as_deref() == Some(FORMAT),
            "it isn't an exploration, as Ctrl-S and --save write, nor a server's response"
        );
        if let Some(version) = label.version.filter(|&version| version > VERSION) {
            bail!("a newer neartie wrote it (format {version}; this one reads up to {VERSION}); upgrade neartie");
        }
        let longest = [label.nodes, label.roots, label.chosen_under].iter().map(Vec::len).max().unwrap_or(0);
        ensure!(longest <= limits::NODES, "it is over the limit of {} nodes", count(limits::NODES));
        fields::from_json(text).and_then(Self::from_file).context("it is damaged")
    }

    fn from_file(file: File) -> Result<Self> {
        let File { model, revision, kernels, model_hash, vocabulary_hash, server, .. } = file;
        let origin = SavedModel { model, revision, kernels, model_hash, vocabulary_hash, server }.into_identity()?;
        let others: Vec<ModelIdentity> =
            file.other_models.into_iter().map(SavedModel::into_identity).collect::<Result<_>>()?;
        let source = |typed: &Option<Arc<Typed>>, other_model: Option<usize>, arithmetic| -> Result<Source> {
            let model = other_model.map_or(Some(&origin), |index| others.get(index)).context("a model is missing")?;
            let scorer = typed.clone().map_or_else(|| ScorerId::of(&model.spec), ScorerId::Typed);
            Ok(Source { scorer, arithmetic })
        };
        let mut tree = Tree::default();
        let mut ids = Vec::new();
        let mut tops = Vec::new();
        let at = |ids: &[NodeId], index: usize| {
            ids.get(index).copied().with_context(|| format!("node {index} is missing or out of order"))
        };
        for (index, saved) in file.nodes.iter().enumerate() {
            let id = match &saved.edge {
                None => {
                    let SavedRoot { typed, other_model, arithmetic, .. } =
                        file.roots.get(tops.len()).context("a root is missing")?;
                    *tops.push_mut(tree.add_root(source(typed, *other_model, *arithmetic)?)?)
                }
                Some(SavedEdge { parent, token, how, under, standing }) => {
                    let under = under
                        .map(|under| file.chosen_under.get(under).cloned().context("some settings are missing"))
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
            let fits = root.transcript.as_ref().is_none_or(|transcript| transcript.length == tree[end].depth);
            ensure!(fits, "a chat's length isn't that of its prompt");
            tree.end_prompt_at(end, root.transcript.clone());
        }
        let cursor = at(&ids, file.cursor)?;
        ensure!(
            tree[cursor].depth >= tree.root_of(cursor).source.first_scored(),
            "the cursor is before the first token"
        );
        ensure!(file.pins.len() <= limits::PINS, "it has more than {} pins", limits::PINS);
        let pin = |saved: SavedPin| {
            let source = source(&saved.typed, saved.other_model, saved.arithmetic)?;
            // Older files don't store `reply_length`, the number of tokens that follow the prompt, for a pinned chart.
            // In that case, find the chart's text in the tree of paths, which records where the prompt ends and the
            // reply begins.
            let in_tree =
                || tree.roots().find_map(|root| Some(tree.prefix(tree.find(root.top, &saved.ids)?).reply_length));
            let reply_length = saved.reply_length.or_else(in_tree).unwrap_or(0);
            ensure!(reply_length <= saved.ids.len(), "a pin's reply is longer than its text");
            let prefix = Prefix { source, ids: saved.ids.into(), reply_length, transcript: saved.transcript };
            Ok(Pin { prefix, sampling: saved.settings.sampling })
        };
        if let Some(Draft::Chat(chat)) = &file.view_state.draft {
            chat.check()?;
        }
        if let Some(answers) = &file.view_state.answers {
            answers.check()?;
        }
        file.view_state.replies.check()?;
        file.view_state.audit.iter().try_for_each(Record::check)?;
        file.view_state.explain.iter().try_for_each(ExplainRecord::check)?;
        file.view_state.diff.iter().try_for_each(DiffRecord::check)?;
        let pins = file.pins.into_iter().map(pin).collect::<Result<_>>()?;
        let mut view_state = file.view_state;
        if view_state.panel.take_if(|panel| *panel == SavedPanel::Layers).is_some()
            && view_state.view == ScreenId::Explore
        {
            view_state.view = ScreenId::Layers;
        }
        Ok(Self { origin, others, settings: file.settings, view_state, tree, cursor, pins, log: None })
    }
}
