//! The paths that the Tree view's map generates automatically, which are called "grown" paths here. They are kept apart
//! from the tree of paths that the user made, and are added to that tree only when the user visits them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::tree::{ChosenBy, Edge, NodeId, Tree};
use crate::analysis::answer::{Ending, Reader};
use crate::analysis::grow::{ForkChance, ForkChances, Grow};
use crate::sampling::{Sampling, Scores, Settings, Summary};
use crate::scorer::{Prefix, ScorerInfo};
use crate::token::TokenId;

const CLOSEST_RACES: usize = 3;

/// A hash of a text's tokens, used as the key for that text in hash maps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextKey(u64);

impl TextKey {
    fn then(self, token: TokenId) -> Self {
        Self(xxh3_64_with_seed(&token.to_le_bytes(), self.0))
    }

    fn of(text: &Prefix) -> Self {
        text.ids.iter().copied().fold(Self::default(), Self::then)
    }
}

/// A position on a path, either just after one token or before the first token. The position may be a node in the tree
/// of paths that the user has explored, or may lie on a path that the Tree view's map generated automatically.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub key: TextKey,
    /// The token that leads to this position. It is `None` at a root of the tree, which has no token.
    pub token: Option<TokenId>,
    /// This position's node in the tree of paths that the user has explored. It is `None` if the position exists only
    /// on a path that the Tree view's map generated automatically.
    pub node: Option<NodeId>,
    pub depth: usize,
    pub is_in_prompt: bool,
}

#[derive(Default)]
pub struct Growth {
    /// The prompt and the greedy sampling settings for which the map's automatically generated paths were computed. The
    /// paths' scores and chances are discarded when either changes.
    under: Option<(Prefix, Sampling)>,
    /// The top next tokens, with their gaps, after each text that has been scored. The value is `None` if a server
    /// ended its reply at that text.
    summaries: HashMap<TextKey, Option<Summary>>,
    /// For each text, the chance of its last token, together with the sampling settings under which that chance was
    /// computed.
    chances: HashMap<TextKey, (ForkChance, Sampling)>,
}

impl Growth {
    /// Discards all automatically generated paths if the prompt has changed, or if the settings have changed in a way
    /// that affects greedy generation.
    pub fn follow(&mut self, prompt: Prefix, sampling: &Sampling) {
        let under = Some((prompt, sampling.to_greedy()));
        if self.under != under {
            *self = Self { under, ..Self::default() };
        }
    }

    pub fn add(&mut self, grown: &Grow) {
        self.summaries.extend(grown.texts.iter().map(TextKey::of).zip(grown.summaries.iter().cloned()));
    }

    pub fn add_chances(&mut self, forks: &ForkChances) {
        for ((text, tokens), chances) in forks.texts.iter().zip(&forks.tokens).zip(&forks.chances) {
            let fork = TextKey::of(text);
            let entry = |(&token, &chance)| (fork.then(token), (chance, forks.sampling.clone()));
            self.chances.extend(tokens.iter().zip(chances).map(entry));
        }
    }

    fn summary(&self, key: TextKey) -> Option<&Summary> {
        self.summaries.get(&key)?.as_ref()
    }

    /// Returns the most recently computed chance of the token at `spot`, a position on one of the map's paths, with the
    /// sampling settings under which it was computed. Returns `None` if no chance has been computed yet.
    pub fn chance(&self, spot: Spot) -> Option<&(ForkChance, Sampling)> {
        self.chances.get(&spot.key)
    }

    /// Copies `path`, one of the paths on the map, into the tree of paths that the user has explored, together with the
    /// scores and chances that are known for it. `path` must start at a root of that tree. Returns the tree's node for
    /// each position on the path.
    pub fn graft(&self, tree: &mut Tree, path: &[Spot], settings: &Settings) -> Result<Vec<NodeId>> {
        let mut nodes: Vec<NodeId> = path.iter().map_while(|spot| spot.node).collect();
        for pair in path[nodes.len().saturating_sub(1)..].windows(2) {
            let (parent, token) = nodes.last().copied().zip(pair[1].token).context("this path has no root")?;
            if let Some(summary) = self.summary(pair[0].key).filter(|_| tree.summary(parent).is_none()) {
                tree.note(parent, summary, &settings.sampling);
            }
            let summary = tree.summary(parent);
            let is_best = summary.and_then(|summary| summary.leaders.first()).is_some_and(|&(best, _)| best == token);
            let seen = summary.and_then(Scores::of_summary).map(|scores| scores.standing(token));
            let edge = Edge {
                token,
                how: if is_best { ChosenBy::Greedy } else { ChosenBy::Grown },
                under: settings.sampling.adjusts().then(|| settings.clone()),
                standing: self.chance(pair[1]).map(|(chance, _)| chance.standing).or(seen),
            };
            nodes.push(tree.add(parent, edge)?);
        }
        Ok(nodes)
    }
}

/// A combined, read-only view of the paths that the user has explored and the paths that the Tree view's map generated
/// automatically. It covers only the paths of one prompt, which is the prompt of the text that the cursor is in.
pub struct Paths<'a> {
    pub tree: &'a Tree,
    pub growth: &'a Growth,
    pub cursor: NodeId,
    pub tie_gap: f64,
    pub scorer: ScorerInfo,
    /// Extracts the answer from a path's reply. It is `None` unless the user has given labels, or a rule that says
    /// where in a reply the answer is.
    pub reader: Option<Reader>,
    /// The current sampling settings. A path's reply ends as soon as it contains one of the stop texts (the strings
    /// given with `--stop`) in these settings.
    pub sampling: &'a Sampling,
}

impl<'a> Paths<'a> {
    pub fn prompt_length(&self) -> usize {
        self.tree[self.tree.root_of(self.cursor).prompt_end].depth
    }

    /// Returns the positions on the path from the root of the tree to `node`, including both ends.
    pub fn path_to(&self, node: NodeId) -> Vec<Spot> {
        let mut key = TextKey::default();
        let spot = |node: NodeId| {
            let token = self.tree[node].edge().map(|edge| edge.token);
            key = token.map_or(key, |token| key.then(token));
            let found = &self.tree[node];
            Spot { key, token, node: Some(node), depth: found.depth, is_in_prompt: found.is_in_prompt() }
        };
        self.tree.path(node).into_iter().map(spot).collect()
    }

    /// Returns the path from the start of the prompt to the cursor, continued past the cursor for as long as a next
    /// token is known.
    pub fn line(&self) -> Vec<Spot> {
        let mut line = self.path_to(self.cursor);
        line.extend(self.onward_from(line[line.len() - 1]));
        line
    }

    /// Returns the text along `path`, as tokens that the model can score. The path must start at the beginning of the
    /// prompt.
    pub fn text(&self, path: &[Spot]) -> Prefix {
        let own = path.iter().take_while(|spot| spot.node.is_some()).count();
        let grown: Vec<TokenId> = path[own..].iter().filter_map(|spot| spot.token).collect();
        self.tree.prefix(path[..own].last().and_then(|spot| spot.node).unwrap_or(self.cursor)).then(&grown)
    }

    /// Returns the answer in the reply along `path`, or says that the reply has no answer or is unfinished. The path
    /// must start at the beginning of the prompt. Returns `None` if the user has given neither labels nor a rule for
    /// extracting answers.
    pub fn ending(&self, path: &[Spot]) -> Option<Ending> {
        let (reader, &last) = self.reader.as_ref().zip(path.last())?;
        let prompt_spots = path.iter().take_while(|spot| spot.is_in_prompt || spot.token.is_none()).count();
        let reply: Vec<TokenId> = path[prompt_spots..].iter().filter_map(|spot| spot.token).collect();
        let vocabulary = &self.scorer.vocabulary;
        let has_ended = reply.last().is_some_and(|&token| vocabulary.is_stop(token))
            || self.growth.summaries.get(&last.key).is_some_and(Option::is_none)
            || self.sampling.find_stop(&vocabulary.text(&reply)).is_some();
        let message = self.text(&path[..prompt_spots]).message(&reply, self.sampling, vocabulary);
        Some(Ending::of(reader, &message, has_ended))
    }

    pub fn summary(&self, spot: Spot) -> Option<&'a Summary> {
        spot.node.and_then(|node| self.tree.summary(node)).or_else(|| self.growth.summary(spot.key))
    }

    /// Returns whether the model chooses the token after `spot`, a position on a path. That is so if the prompt is
    /// complete there, the reply hasn't reached an end-of-text token, and the text still fits the context.
    pub fn is_open(&self, spot: Spot) -> bool {
        match spot.token {
            _ if spot.depth > self.scorer.context => false,
            Some(token) if !spot.is_in_prompt => !self.scorer.vocabulary.is_stop(token),
            _ => spot.depth == self.prompt_length(),
        }
    }

    /// Returns whether the path can be extended at the position `spot`: the next token there is the model's to choose,
    /// but its scores haven't been computed yet.
    pub fn is_tip(&self, spot: Spot) -> bool {
        self.is_open(spot) && self.summary(spot).is_none() && !self.growth.summaries.contains_key(&spot.key)
    }

    pub fn is_tie(&self, spot: Spot) -> bool {
        self.is_open(spot) && self.summary(spot).is_some_and(|summary| summary.is_tie(self.tie_gap))
    }

    pub fn is_folded(&self, spot: Spot) -> bool {
        spot.node.is_some_and(|node| self.tree[node].folded)
    }

    /// Returns the child nodes of the position `spot` in the tree of paths that the user has explored. Paths that the
    /// map generated automatically aren't included.
    pub fn own_children(&self, spot: Spot) -> &'a [NodeId] {
        spot.node.map_or(&[], |node| &self.tree[node].children)
    }

    fn child(&self, spot: Spot, token: TokenId, node: Option<NodeId>) -> Spot {
        let is_in_prompt = node.is_some_and(|node| self.tree[node].is_in_prompt());
        Spot { key: spot.key.then(token), token: Some(token), node, depth: spot.depth + 1, is_in_prompt }
    }

    fn own_child(&self, spot: Spot, node: NodeId) -> Option<Spot> {
        Some(self.child(spot, self.tree[node].edge()?.token, Some(node)))
    }

    fn leaders(&self, spot: Spot) -> &'a [(TokenId, f64)] {
        self.summary(spot).filter(|_| self.is_open(spot)).map_or(&[], |summary| &summary.leaders)
    }

    /// Returns the positions that follow `spot` on its path, in order. Within the tree of paths that the user has
    /// explored, it follows the child that was last visited. Beyond that tree, it follows the top token for as long as
    /// scores are known.
    pub fn onward_from(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        let next = |&spot: &Spot| match spot.node.and_then(|node| self.tree[node].next) {
            Some(next) => self.own_child(spot, next),
            None => Some(self.child(spot, self.leaders(spot).first()?.0, None)),
        };
        std::iter::successors(Some(spot), next).skip(1)
    }

    /// Returns the branches that the map shows after the position `spot`: the tokens that the user has explored there,
    /// and the contenders if there is a near-tie. The top token is also included if the user has explored no token
    /// there, or if one of the explored tokens was added automatically as a rival. If `is_race` is true, the top two
    /// tokens are included even without a near-tie. A branch that continues the prompt comes first, and the rest are
    /// sorted by rank.
    pub fn ways(&self, spot: Spot, is_race: bool) -> Vec<Spot> {
        let own = self.own_children(spot);
        let is_rival = |&child: &NodeId| self.tree[child].edge().is_some_and(|edge| edge.how == ChosenBy::Grown);
        let count = match self.summary(spot) {
            Some(summary) if self.is_tie(spot) => summary.contenders(self.tie_gap).count(),
            _ if is_race => 2,
            _ => usize::from(own.is_empty() || own.iter().any(is_rival)),
        };
        let leaders = self.leaders(spot);
        let mut ways: Vec<Spot> = own.iter().filter_map(|&node| self.own_child(spot, node)).collect();
        for &(token, _) in leaders.iter().take(count) {
            if ways.iter().all(|way| way.token != Some(token)) {
                ways.push(self.child(spot, token, None));
            }
        }
        let place = |way: &Spot| leaders.iter().position(|&(token, _)| way.token == Some(token));
        ways.sort_by_key(|way| (!way.is_in_prompt, place(way).unwrap_or(usize::MAX)));
        ways
    }

    /// Finds the few positions with the smallest gaps in the first `tokens` tokens after the prompt, following the
    /// first branch at each fork. Returns an empty list if any of those positions has a near-tie. If a position hasn't
    /// been scored yet, the error is the path to that position, so that the caller can score it.
    pub fn closest_races(&self, tokens: usize) -> Result<Vec<TextKey>, Vec<Spot>> {
        let mut path = self.path_to(self.tree.root_of(self.cursor).prompt_end);
        let mut races = Vec::new();
        for _ in 0..tokens {
            let spot = path[path.len() - 1];
            if self.is_tie(spot) {
                return Ok(Vec::new());
            }
            if self.is_tip(spot) {
                return Err(path);
            }
            let Some(&first) = self.ways(spot, false).first().filter(|_| self.is_open(spot)) else { break };
            races.extend(self.summary(spot).and_then(Summary::gap).map(|gap| (gap, spot.key)));
            path.push(first);
        }
        races.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(races.into_iter().take(CLOSEST_RACES).map(|(_, key)| key).collect())
    }

    /// Returns the model's own chance for the first token of a branch. `fork` is the position at which the branch
    /// starts, and `way` is the position just after that token. Returns `None` if that chance is neither stored in the
    /// tree of paths nor among the log-probabilities that a server gave at `fork`.
    pub fn own_chance(&self, fork: Spot, way: Spot) -> Option<f64> {
        let saved = way.node.and_then(|node| self.tree[node].edge()?.standing).map(|standing| standing.raw_probability);
        let seen = || self.summary(fork)?.seen().find(|&(token, _)| way.token == Some(token));
        saved.or_else(|| seen().map(|(_, log_probability)| log_probability.exp()))
    }
}
