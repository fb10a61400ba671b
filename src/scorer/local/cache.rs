//! Caches what a local model has computed for each token: attention keys and values, the state of recurrent layers, and
//! logits. The entries form a tree, so texts that start with the same tokens share them. Old entries are evicted to
//! stay within a memory budget.

use std::collections::HashMap;
use std::sync::Arc;

use crate::kernels::{KvSlot, Precision, Trace, TraceKind};
use crate::sampling::Scores;
use crate::scorer::{Arithmetic, Owner};
use crate::token::TokenId;

/// Identifies what comes before a token in the cache. That is usually the entry of the previous token. For a text's
/// first token, it is the arithmetic in which the text is computed, and the `Owner` of a run whose entries are private
/// to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parent {
    Start { precision: Precision, is_unrounded: bool, split: usize, load: Option<(u64, usize)>, owner: Option<Owner> },
    Entry(u64),
}

impl Parent {
    pub fn start(arithmetic: &Arithmetic, owner: Option<Owner>) -> Self {
        let load = arithmetic.busy.then_some((arithmetic.server_seed, arithmetic.run));
        Self::Start {
            precision: arithmetic.precision,
            is_unrounded: arithmetic.leaves_logits_unrounded,
            split: arithmetic.split,
            load,
            owner,
        }
    }
}

pub struct Entry {
    id: u64,
    pub slot: Arc<KvSlot>,
    /// The logits for the token that follows this one, if they are cached. The number is the time at which they were
    /// last read, by the cache's own clock (`Cache::time`).
    scores: Option<(Arc<Scores>, u64)>,
    /// In a recurrent model, the change that this token made to the recurrent state, or the whole state after the
    /// token, if either is cached. The number is the time at which that data was last needed, by the cache's own clock
    /// (`Cache::time`).
    trace: Option<(Arc<Trace>, u64)>,
    used: u64,
    owner: Option<Owner>,
}

impl Entry {
    /// The size in bytes of one entry and its key, not counting the attention keys and values, logits and recurrent
    /// state that the entry points to.
    pub const OWN_BYTES: usize = size_of::<((Parent, TokenId), Self)>();

    pub fn as_parent(&self) -> Parent {
        Parent::Entry(self.id)
    }

    pub fn read_scores(&mut self) -> Option<Arc<Scores>> {
        let (scores, read) = self.scores.as_mut()?;
        *read = self.used;
        Some(scores.clone())
    }

    fn bytes(&self) -> usize {
        let scores = self.scores.as_ref().map_or(0, |(scores, _)| scores.bytes());
        Self::OWN_BYTES + self.slot.bytes() + scores + self.trace.as_ref().map_or(0, |(trace, _)| trace.bytes())
    }
}

/// The part of a cache entry that one eviction removes. Among parts that were last used at the same time, the variant
/// that is listed first is evicted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Scores,
    Trace,
    Whole,
}

/// The cached data for the start of a text, with which the model can continue from there without computing those tokens
/// again.
pub struct Resumption {
    pub parent: Parent,
    pub past: Vec<Arc<KvSlot>>,
    /// For a recurrent model, the data that rebuilds its state after the cached tokens (`past`): the last whole state
    /// that was saved, if any, and then the change that each later token made to it. The forward pass receives this as
    /// `Span::traces`.
    pub traces: Vec<Arc<Trace>>,
}

#[derive(Default)]
pub struct Cache {
    entries: HashMap<(Parent, TokenId), Entry>,
    pub budget: usize,
    pub bytes: usize,
    /// The cache's clock, which goes up with each request for scores. Each entry records the clock's value when it is
    /// used. Entries that the current request has used are never evicted, so one request can always finish, even if it
    /// exceeds the memory budget.
    time: u64,
    serial: u64,
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        Self { budget, ..Self::default() }
    }

    pub fn tick(&mut self) {
        self.time += 1;
    }

    pub fn get(&mut self, parent: Parent, token: TokenId) -> Option<&mut Entry> {
        let entry = self.entries.get_mut(&(parent, token))?;
        entry.used = self.time;
        Some(entry)
    }

    /// Looks up `ids` in order until a token isn't cached, and returns the data with which the model can continue from
    /// there. For a recurrent model, it goes back to the last token after which the cache has enough data to rebuild
    /// the recurrent state.
    pub fn resume(&mut self, start: Parent, ids: &[TokenId], is_recurrent: bool) -> Resumption {
        let (mut parents, mut past) = (vec![start], Vec::new());
        // `chain` is the latest range of token positions from which a recurrent model's state can be rebuilt. It begins
        // at the text's start or at a token that cached the whole state, and each further token in it has cached its
        // change to that state.
        let mut chain = 0..0;
        for (position, &id) in ids.iter().enumerate() {
            let Some(entry) = self.get(parents[position], id) else { break };
            parents.push(entry.as_parent());
            past.push(entry.slot.clone());
            match entry.trace.as_ref().map(|(trace, _)| trace.kind) {
                Some(TraceKind::State) => chain = position..position + 1,
                Some(TraceKind::Update) if chain.end == position => chain.end += 1,
                _ => {}
            }
        }
        if is_recurrent {
            past.truncate(chain.end);
        }
        let read = |position: usize| {
            let (trace, read) = self.entries.get_mut(&(parents[position], ids[position]))?.trace.as_mut()?;
            *read = self.time;
            Some(trace.clone())
        };
        Resumption { parent: parents[past.len()], past, traces: chain.filter_map(read).collect() }
    }

    pub fn insert(
        &mut self,
        key: (Parent, TokenId),
        slot: KvSlot,
        trace: Option<Trace>,
        scores: Option<Arc<Scores>>,
        owner: Option<Owner>,
    ) -> Parent {
        // If this token was cached before, its new entry keeps the old entry's id, so that the entries of the tokens
        // after it can still be found.
        let old = self.entries.remove(&key);
        self.bytes -= old.as_ref().map_or(0, Entry::bytes);
        self.serial += 1;
        let (id, old_scores, old_trace) = old.map_or((self.serial, None, None), |old| (old.id, old.scores, old.trace));
        let trace = trace.map(|trace| (Arc::new(trace), self.time)).or(old_trace);
        let scores = scores.map(|scores| (scores, self.time)).or(old_scores);
        let entry = Entry { id, slot: Arc::new(slot), scores, trace, used: self.time, owner };
        self.bytes += entry.bytes();
        self.entries.insert(key, entry);
        Parent::Entry(id)
    }

    pub fn release(&mut self, owners: &[Owner]) {
        let released = self.entries.extract_if(|_, entry| entry.owner.is_some_and(|owner| owners.contains(&owner)));
        self.bytes -= released.map(|(_, entry)| entry.bytes()).sum::<usize>();
    }

    pub fn drop_scores(&mut self) {
        let dropped = self.entries.values_mut().filter_map(|entry| entry.scores.take());
        self.bytes -= dropped.map(|(scores, _)| scores.bytes()).sum::<usize>();
    }

    /// Evicts the least recently used data until `incoming` more bytes fit in the memory budget. A token's entry is
    /// created after that of the token before it, and is never used more recently, so texts are evicted from their
    /// ends.
    ///
    /// An entry's logits can be evicted before the rest of the entry, as computing one token restores them. So can the
    /// data that it has for a recurrent model's state, unless the coming forward pass holds a reference to that data.
    pub fn make_room(&mut self, incoming: usize) {
        if self.bytes + incoming <= self.budget {
            return;
        }
        let mut victims = Vec::new();
        for (&key, entry) in &self.entries {
            victims.extend(entry.scores.as_ref().map(|&(_, read)| (read, Part::Scores, u64::MAX - entry.id, key)));
            if let Some((trace, read)) = &entry.trace
                && Arc::strong_count(trace) == 1
            {
                victims.push((*read, Part::Trace, entry.id, key));
            }
            victims.extend((entry.used < self.time).then_some((entry.used, Part::Whole, u64::MAX - entry.id, key)));
        }
        victims.sort_unstable_by_key(|&(time, part, age, _)| (time, part, age));
        // An extra sixteenth of the cache's memory budget is freed, so that the next request doesn't have to sort the
        // entries and evict again.
        let goal = (self.budget - self.budget / 16).saturating_sub(incoming);
        for (_, part, _, key) in victims {
            if self.bytes <= goal {
                break;
            }
            let Some(entry) = self.entries.get_mut(&key) else { continue };
            self.bytes -= match part {
                Part::Scores => entry.scores.take().map_or(0, |(scores, _)| scores.bytes()),
                Part::Trace => entry.trace.take().map_or(0, |(trace, _)| trace.bytes()),
                Part::Whole => self.entries.remove(&key).map_or(0, |entry| entry.bytes()),
            };
        }
    }
}
