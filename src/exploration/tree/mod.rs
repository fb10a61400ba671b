//! The tree of all the paths that the user has explored. Its nodes are stored in one vector and refer to each other by
//! index.

mod graft;
mod journal;
mod outline;
mod summaries;
#[cfg(test)]
mod tests;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::backend::ModelSpec;
use crate::limits;
use crate::sampling::{RankAndChance, Settings, Summary};
use crate::scorer::{Arithmetic, Prefix, Source};
use crate::text::format::count;
use crate::token::{TokenId, Transcript};

pub use self::journal::Changes;
pub use self::outline::Segment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChosenBy {
    Given,
    Greedy,
    Drawn,
    Hand,
    /// The token was added to the tree automatically, to show a rival of the top token. That happens in a near-tie, or
    /// at one of the reply's smallest gaps.
    Grown,
    Beam,
    /// The token was chosen in a run that used another arithmetic, and was then copied into this path.
    Carried,
    /// The token was read from a server's logged response, which doesn't say how it was chosen.
    Logged,
}

impl ChosenBy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Greedy => "greedy",
            Self::Drawn => "drawn",
            Self::Hand => "by hand",
            Self::Grown => "rival",
            Self::Beam => "beam",
            Self::Carried => "carried",
            Self::Logged => "logged",
        }
    }
}

/// The link from a node's parent to the node: the token that the node adds, and how that token was chosen.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub token: TokenId,
    pub how: ChosenBy,
    pub under: Option<Settings>,
    pub standing: Option<RankAndChance>,
}

impl Edge {
    pub fn given(token: TokenId) -> Self {
        Self { token, how: ChosenBy::Given, under: None, standing: None }
    }

    pub fn carried(token: TokenId) -> Self {
        Self { how: ChosenBy::Carried, ..Self::given(token) }
    }
}

/// A node of the tree of paths. It represents the text made of all the tokens from its root down to the node.
#[derive(Clone, Debug)]
pub struct Node {
    /// The node's parent, and the token that leads from the parent to this node. It is `None` at a root, which has no
    /// token.
    pub link: Option<(NodeId, Edge)>,
    /// The number of tokens from the root up to and including this node. This is also the index that the next token
    /// will have in the text.
    pub depth: usize,
    /// The top tokens and their gaps for the position after this node, by the model's own scores, or `None` if they
    /// aren't known. [`Tree::summary`] returns the same with the penalties and the bias applied.
    pub summary: Option<Summary>,
    pub children: Vec<NodeId>,
    /// The child of this node that the user visited last, or its first child if none was visited. It is `None` at a
    /// leaf.
    pub next: Option<NodeId>,
    pub folded: bool,
    root: usize,
}

impl Node {
    pub fn parent(&self) -> Option<NodeId> {
        self.link.as_ref().map(|(parent, _)| *parent)
    }

    pub fn edge(&self) -> Option<&Edge> {
        self.link.as_ref().map(|(_, edge)| edge)
    }

    /// Returns whether this node is a part of the prompt: either a root, or a token that was given as input.
    pub fn is_in_prompt(&self) -> bool {
        self.edge().is_none_or(|edge| edge.how == ChosenBy::Given)
    }
}

/// The start of one tree of paths: a prompt, together with the model (or typed-in scores) and the arithmetic that score
/// it.
#[derive(Clone, Debug)]
pub struct Root {
    pub source: Source,
    pub top: NodeId,
    pub prompt_end: NodeId,
    /// If this root's prompt is a chat, the chat's messages, and which of the prompt's tokens belong to each message.
    /// It is `None` for plain text.
    pub transcript: Option<Arc<Transcript>>,
    deleted: bool,
}

impl Root {
    pub fn has_prompt(&self) -> bool {
        self.prompt_end != self.top || !self.source.scorer.reads_text()
    }
}

/// All the paths that the user has explored, with one root for each prompt. A deleted node is only unlinked and stays
/// in `nodes`, so that every `NodeId` stays valid and undo is cheap.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    nodes: Vec<Node>,
    roots: Vec<Root>,
    reachable: usize,
    adjusted: summaries::Adjusted,
    journal: Changes,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0]
    }
}

impl Tree {
    pub fn len(&self) -> usize {
        self.reachable
    }

    pub fn roots(&self) -> impl Iterator<Item = &Root> {
        self.roots.iter().filter(|root| !root.deleted)
    }

    pub fn root_of(&self, node: NodeId) -> &Root {
        &self.roots[self[node].root]
    }

    fn room_for(&self, nodes: usize) -> Result<()> {
        ensure!(
            self.reachable + nodes <= limits::NODES,
            "the tree is at its limit of {} nodes; delete a branch",
            count(limits::NODES)
        );
        Ok(())
    }

    fn push(&mut self, link: Option<(NodeId, Edge)>, depth: usize, root: usize) -> NodeId {
        self.nodes.push(Node { link, depth, summary: None, children: Vec::new(), next: None, folded: false, root });
        NodeId(self.nodes.len() - 1)
    }

    /// Adds a new root to the tree of paths, and returns the root's node. The root has no prompt tokens yet. `source`
    /// is the model and arithmetic that will score its paths.
    pub fn add_root(&mut self, source: Source) -> Result<NodeId> {
        self.room_for(1)?;
        let top = self.push(None, 0, self.roots.len());
        self.roots.push(Root { source, top, prompt_end: top, transcript: None, deleted: false });
        self.attach(top, 0);
        Ok(top)
    }

    pub fn end_prompt_at(&mut self, node: NodeId, transcript: Option<Arc<Transcript>>) {
        let root = self[node].root;
        self.roots[root].prompt_end = node;
        self.roots[root].transcript = transcript;
    }

    /// Adds `prompt` under a new root, unless the tree already has the same prompt with the same model and arithmetic.
    /// Returns the node at which the prompt ends.
    pub fn add_prompt(&mut self, prompt: &Prefix) -> Result<NodeId> {
        let same = |root: &&Root| {
            let ours = &root.source;
            let theirs = &prompt.source;
            ours.scorer == theirs.scorer
                && ours.arithmetic.effective() == theirs.arithmetic.effective()
                && root.transcript == prompt.transcript
                && self.find(root.top, &prompt.ids) == Some(root.prompt_end)
        };
        if let Some(root) = self.roots().find(same) {
            return Ok(root.prompt_end);
        }
        self.room_for(prompt.ids.len() + 1)?;
        let top = self.add_root(prompt.source.clone())?;
        let end = prompt.ids.iter().try_fold(top, |node, &token| self.add(node, Edge::given(token)))?;
        self.end_prompt_at(end, prompt.transcript.clone());
        Ok(end)
    }

    pub fn child(&self, parent: NodeId, token: TokenId) -> Option<NodeId> {
        self[parent].children.iter().copied().find(|&child| self[child].edge().is_some_and(|edge| edge.token == token))
    }

    pub fn find(&self, from: NodeId, ids: &[TokenId]) -> Option<NodeId> {
        ids.iter().try_fold(from, |node, &token| self.child(node, token))
    }

    /// Adds a child with the token of `edge` to `parent`, and returns the child. If `parent` already has a child with
    /// that token, that child is returned, and it keeps its record of how it was first chosen.
    pub fn add(&mut self, parent: NodeId, edge: Edge) -> Result<NodeId> {
        if let Some(child) = self.child(parent, edge.token) {
            self.set_standing(child, edge.standing);
            return Ok(child);
        }
        self.room_for(1)?;
        ensure!(self[parent].depth < limits::DEPTH, "a path is over the limit of {} tokens", count(limits::DEPTH));
        let child = self.push(Some((parent, edge)), self[parent].depth + 1, self[parent].root);
        self.attach(child, self[parent].children.len());
        self.set_next(parent, self[parent].next.or(Some(child)));
        Ok(child)
    }

    fn set_standing(&mut self, node: NodeId, standing: Option<RankAndChance>) {
        if let Some((_, edge)) = &mut self[node].link {
            edge.standing = standing.or(edge.standing);
        }
    }

    /// Copies the path through `node` to another root of the tree, which has the same prompt but is scored with
    /// `arithmetic`. The path runs from the start of the prompt, through `node`, and on through the children that the
    /// user last visited to a leaf. Returns the copy of `node`.
    pub fn copy_under(&mut self, node: NodeId, arithmetic: Arithmetic) -> Result<NodeId> {
        let prompt = self.prefix(self.root_of(node).prompt_end).under(arithmetic);
        let end = self.add_prompt(&prompt)?;
        let mut copies = vec![self.root_of(end).top];
        for original in self.path(self.end(node)) {
            let Some(edge) = self[original].edge() else { continue };
            let copy = if edge.how == ChosenBy::Given { Edge::given } else { Edge::carried }(edge.token);
            copies.push(self.add(copies[copies.len() - 1], copy)?);
        }
        self.visit(copies[copies.len() - 1]);
        Ok(copies[self[node].depth])
    }

    pub fn sources_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        self.roots.iter_mut().map(|root| &mut root.source)
    }

    /// Discards the scores, ranks and chances that are stored for the paths of `model`, and keeps the tokens. This is
    /// needed when those numbers were computed with other weights than the loaded model has.
    pub fn forget_figures(&mut self, model: &ModelSpec) {
        self.adjusted.forget();
        for node in self.nodes.iter_mut().filter(|node| self.roots[node.root].source.scorer.model() == Some(model)) {
            node.summary = None;
            if let Some((_, edge)) = &mut node.link {
                edge.standing = None;
            }
        }
    }

    /// Returns the nodes from the root to `node`, including both. A node's index in the result equals its depth.
    pub fn path(&self, node: NodeId) -> Vec<NodeId> {
        let mut path: Vec<NodeId> = std::iter::successors(Some(node), |&node| self[node].parent()).collect();
        path.reverse();
        path
    }

    /// Returns the leaf that is reached from `node` by always following the child that was last visited.
    pub fn end(&self, node: NodeId) -> NodeId {
        std::iter::successors(Some(node), |&node| self[node].next).last().unwrap_or(node)
    }

    /// Returns the whole path through `node`: from the root to `node`, and on through the last visited children to a
    /// leaf.
    pub fn line(&self, node: NodeId) -> Vec<NodeId> {
        self.path(self.end(node))
    }

    /// Returns the number of prompt tokens on the path through `node`, which is the index at which the reply starts.
    /// This is the prompt's full length, unless the path branches off inside the prompt.
    pub fn reply_start(&self, node: NodeId) -> usize {
        self.line(node)[1..].iter().filter(|&&node| self[node].is_in_prompt()).count()
    }

    /// Returns whether `node` is still a part of this tree, and hasn't been deleted. For an id from another tree, the
    /// result may be either true or false.
    pub fn contains(&self, node: NodeId) -> bool {
        let is_attached =
            |&node: &NodeId| self[node].parent().is_none_or(|parent| self[parent].children.contains(&node));
        node.0 < self.nodes.len() && !self.root_of(node).deleted && self.path(node).iter().all(is_attached)
    }

    pub fn tokens(&self, nodes: &[NodeId]) -> Vec<TokenId> {
        nodes.iter().filter_map(|&node| Some(self[node].edge()?.token)).collect()
    }

    pub fn prefix(&self, node: NodeId) -> Prefix {
        let source = self.root_of(node).source.clone();
        let path = self.path(node);
        let reply_length = path.iter().filter(|&&node| !self[node].is_in_prompt()).count();
        Prefix { source, ids: self.tokens(&path).into(), reply_length, transcript: self.transcript(node).cloned() }
    }

    /// Returns the chat that is the prompt of `node`'s path, with a record of which tokens belong to each message.
    /// Returns `None` if the prompt is plain text, or if the path to `node` branches off inside the prompt.
    pub fn transcript(&self, node: NodeId) -> Option<&Arc<Transcript>> {
        let transcript = self.root_of(node).transcript.as_ref()?;
        let mut upwards = std::iter::successors(Some(node), |&node| self[node].parent());
        let last = upwards.find(|&node| self[node].depth <= transcript.length)?;
        self[last].is_in_prompt().then_some(transcript)
    }

    /// Marks each node on the path to `node` as its parent's last visited child, and expands any collapsed branches on
    /// that path.
    pub fn visit(&mut self, mut node: NodeId) {
        while let Some(parent) = self[node].parent() {
            self.set_next(parent, Some(node));
            if self[parent].folded {
                self.toggle_fold(parent);
            }
            node = parent;
        }
    }

    /// Returns `node` and all its descendants, with each parent before its children.
    pub fn below(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let mut waiting = vec![node];
        std::iter::from_fn(move || waiting.pop().inspect(|&node| waiting.extend(self[node].children.iter().rev())))
    }

    /// Deletes `node` and all its descendants. If `node` is a part of a prompt, the whole prompt is deleted, with every
    /// path under it.
    pub fn delete(&mut self, node: NodeId) {
        let gone = if self[node].is_in_prompt() { self.root_of(node).top } else { node };
        self.detach(gone);
        if let Some(parent) = self[gone].parent().filter(|&parent| self[parent].next == Some(gone)) {
            self.set_next(parent, self[parent].children.first().copied());
        }
    }
}
