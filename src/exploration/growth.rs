//! The paths that the map grows beside the user's own. They aren't the user's work until they are visited.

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

/// Stands for a text, by a hash of its tokens.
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

/// The end of a text, in the user's tree or only grown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub key: TextKey,
    /// `None` at a root.
    pub token: Option<TokenId>,
    /// `None` if it is only grown.
    pub node: Option<NodeId>,
    pub depth: usize,
    pub is_in_prompt: bool,
}

#[derive(Default)]
pub struct Growth {
    /// The prompt and the greedy settings that all of it holds for.
    under: Option<(Prefix, Sampling)>,
    /// `None` where a server ends its reply.
    summaries: HashMap<TextKey, Option<Summary>>,
    /// Of the last token of each text, with the settings that gave it.
    chances: HashMap<TextKey, (ForkChance, Sampling)>,
}

impl Growth {
    /// Starts afresh, unless it was grown from this prompt, and greedy still chooses alike.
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

    /// The latest that is known, with its settings.
    pub fn chance(&self, spot: Spot) -> Option<&(ForkChance, Sampling)> {
        self.chances.get(&spot.key)
    }

    /// Adds a path from a root to the tree, with its figures, and gives a node for each of its spots.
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

/// The user's tree and the growth as one, under the cursor's root.
pub struct Paths<'a> {
    pub tree: &'a Tree,
    pub growth: &'a Growth,
    pub cursor: NodeId,
    pub tie_gap: f64,
    pub scorer: ScorerInfo,
    /// How an answer is read out of a path, if the user has said so.
    pub reader: Option<Reader>,
    /// The settings whose stop texts end a path's reply.
    pub sampling: &'a Sampling,
}

impl<'a> Paths<'a> {
    pub fn prompt_length(&self) -> usize {
        self.tree[self.tree.root_of(self.cursor).prompt_end].depth
    }

    /// From the root to this node.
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

    /// Through the cursor, and on as far as it is known.
    pub fn line(&self) -> Vec<Spot> {
        let mut line = self.path_to(self.cursor);
        line.extend(self.onward_from(line[line.len() - 1]));
        line
    }

    /// The text at the end of a path from the root.
    pub fn text(&self, path: &[Spot]) -> Prefix {
        let own = path.iter().take_while(|spot| spot.node.is_some()).count();
        let grown: Vec<TokenId> = path[own..].iter().filter_map(|spot| spot.token).collect();
        self.tree.prefix(path[..own].last().and_then(|spot| spot.node).unwrap_or(self.cursor)).then(&grown)
    }

    /// The answer that a path from the root has given so far. It is `None` unless answers are read.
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

    /// Whether the model chooses what follows: the prompt is over, and the text isn't.
    pub fn is_open(&self, spot: Spot) -> bool {
        match spot.token {
            _ if spot.depth > self.scorer.context => false,
            Some(token) if !spot.is_in_prompt => !self.scorer.vocabulary.is_stop(token),
            _ => spot.depth == self.prompt_length(),
        }
    }

    /// Whether it has yet to be scored.
    pub fn is_tip(&self, spot: Spot) -> bool {
        self.is_open(spot) && self.summary(spot).is_none() && !self.growth.summaries.contains_key(&spot.key)
    }

    pub fn is_tie(&self, spot: Spot) -> bool {
        self.is_open(spot) && self.summary(spot).is_some_and(|summary| summary.is_tie(self.tie_gap))
    }

    pub fn is_folded(&self, spot: Spot) -> bool {
        spot.node.is_some_and(|node| self.tree[node].folded)
    }

    /// The user's own branches there.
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

    /// What follows a spot: the way last visited, and past the user's tree the top token.
    pub fn onward_from(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        let next = |&spot: &Spot| match spot.node.and_then(|node| self.tree[node].next) {
            Some(next) => self.own_child(spot, next),
            None => Some(self.child(spot, self.leaders(spot).first()?.0, None)),
        };
        std::iter::successors(Some(spot), next).skip(1)
    }

    /// The user's branches and those of a near-tie, the best first. `is_race` counts the top two as tied.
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

    /// Among so many tokens along the first way from the prompt; none if those have a near-tie.
    /// Where that isn't known yet, the error is the path to the spot that must be scored.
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

    /// The model's own chance for a way, as far as the tree knows it.
    pub fn own_chance(&self, fork: Spot, way: Spot) -> Option<f64> {
        let saved = way.node.and_then(|node| self.tree[node].edge()?.standing).map(|standing| standing.raw_probability);
        let seen = || self.summary(fork)?.seen().find(|&(token, _)| way.token == Some(token));
        saved.or_else(|| seen().map(|(_, log_probability)| log_probability.exp()))
    }
}
