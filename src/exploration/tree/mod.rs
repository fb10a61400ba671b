//! Every explored path, as an arena of nodes.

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
    /// A rival in a near-tie, or in one of the closest races.
    Grown,
    Beam,
    /// Chosen under another arithmetic, and copied here.
    Carried,
    /// Read from a log, which doesn't say how it was chosen.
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

/// A token, and how it came to follow its parent.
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

/// The text from its root up to here.
#[derive(Clone, Debug)]
pub struct Node {
    /// `None` at a root, which holds no token.
    pub link: Option<(NodeId, Edge)>,
    /// The number of tokens in the text, which is the position of the next.
    pub depth: usize,
    /// Of the model's own scores for what follows. [`Tree::summary`] has the penalties and the bias too.
    pub summary: Option<Summary>,
    pub children: Vec<NodeId>,
    /// The child last visited.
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

    /// A root, or a given token.
    pub fn is_in_prompt(&self) -> bool {
        self.edge().is_none_or(|edge| edge.how == ChosenBy::Given)
    }
}

/// A prompt and the source that scores it.
#[derive(Clone, Debug)]
pub struct Root {
    pub source: Source,
    pub top: NodeId,
    pub prompt_end: NodeId,
    /// If the prompt is a chat.
    pub transcript: Option<Arc<Transcript>>,
    deleted: bool,
}

impl Root {
    pub fn has_prompt(&self) -> bool {
        self.prompt_end != self.top || !self.source.scorer.reads_text()
    }
}

/// Deleted nodes stay in the arena, out of reach, so that ids stay valid and undo is cheap.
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

    /// A root whose prompt is still empty.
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

    /// The end of this prompt, under a new root if it hasn't one yet.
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

    /// The child with this token. One that is already there keeps the way it was first chosen.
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

    /// Copies the line through `node` to a root with other arithmetic, and gives `node`'s copy.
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

    /// For when the figures came from other weights.
    pub fn forget_figures(&mut self, model: &ModelSpec) {
        self.adjusted.forget();
        for node in self.nodes.iter_mut().filter(|node| self.roots[node.root].source.scorer.model() == Some(model)) {
            node.summary = None;
            if let Some((_, edge)) = &mut node.link {
                edge.standing = None;
            }
        }
    }

    /// From the root to `node`, so that a node's index is its depth.
    pub fn path(&self, node: NodeId) -> Vec<NodeId> {
        let mut path: Vec<NodeId> = std::iter::successors(Some(node), |&node| self[node].parent()).collect();
        path.reverse();
        path
    }

    /// Where the children last visited lead from here.
    pub fn end(&self, node: NodeId) -> NodeId {
        std::iter::successors(Some(node), |&node| self[node].next).last().unwrap_or(node)
    }

    /// The path through `node`, from the root to where it was last followed.
    pub fn line(&self, node: NodeId) -> Vec<NodeId> {
        self.path(self.end(node))
    }

    /// How many of the line's tokens were given: the prompt's, unless the line branches off inside it.
    pub fn reply_start(&self, node: NodeId) -> usize {
        self.line(node)[1..].iter().filter(|&&node| self[node].is_in_prompt()).count()
    }

    /// False for a deleted node, and may be for one of another tree.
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

    /// Its root's, unless the path to `node` has left the prompt before that ended.
    pub fn transcript(&self, node: NodeId) -> Option<&Arc<Transcript>> {
        let transcript = self.root_of(node).transcript.as_ref()?;
        let mut upwards = std::iter::successors(Some(node), |&node| self[node].parent());
        let last = upwards.find(|&node| self[node].depth <= transcript.length)?;
        self[last].is_in_prompt().then_some(transcript)
    }

    /// Makes the path to `node` the one last visited, and opens folds along it.
    pub fn visit(&mut self, mut node: NodeId) {
        while let Some(parent) = self[node].parent() {
            self.set_next(parent, Some(node));
            if self[parent].folded {
                self.toggle_fold(parent);
            }
            node = parent;
        }
    }

    /// `node` and all below it, parents before children.
    pub fn below(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let mut waiting = vec![node];
        std::iter::from_fn(move || waiting.pop().inspect(|&node| waiting.extend(self[node].children.iter().rev())))
    }

    /// Takes away `node` and all below it; a part of a prompt takes its whole root.
    pub fn delete(&mut self, node: NodeId) {
        let gone = if self[node].is_in_prompt() { self.root_of(node).top } else { node };
        self.detach(gone);
        if let Some(parent) = self[gone].parent().filter(|&parent| self[parent].next == Some(gone)) {
            self.set_next(parent, self[parent].children.first().copied());
        }
    }
}
