//! Keys, values, recurrent traces and logits by token path, within a budget. Paths share the entries of their common start.

use std::collections::HashMap;
use std::sync::Arc;

use crate::kernels::{KvSlot, Precision, Trace, TraceKind};
use crate::sampling::Scores;
use crate::scorer::{Arithmetic, Owner};
use crate::token::TokenId;

/// What a token follows: another entry, or the start of a text under some arithmetic.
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
    /// The logits of what follows, and when they were last read.
    scores: Option<(Arc<Scores>, u64)>,
    /// What a recurrent model's layers left, and when a pass last needed it.
    trace: Option<(Arc<Trace>, u64)>,
    used: u64,
    owner: Option<Owner>,
}

impl Entry {
    /// Without the slot and the scores.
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

/// What can be evicted of an entry. Of parts that are equally old, the first listed goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Scores,
    Trace,
    Whole,
}

/// The point in a text from which a pass can go on.
pub struct Resumption {
    pub parent: Parent,
    pub past: Vec<Arc<KvSlot>>,
    /// As in `Span`.
    pub traces: Vec<Arc<Trace>>,
}

#[derive(Default)]
pub struct Cache {
    entries: HashMap<(Parent, TokenId), Entry>,
    pub budget: usize,
    pub bytes: usize,
    /// Entries used at the present time are never evicted, so one request is always admitted.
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

    /// Follows these tokens as far as the cache has them. For a recurrent model it then steps back to the last token
    /// whose state can be rebuilt from the traces that are left.
    pub fn resume(&mut self, start: Parent, ids: &[TokenId], is_recurrent: bool) -> Resumption {
        let (mut parents, mut past) = (vec![start], Vec::new());
        // The tokens whose traces rebuild the state after the last of them.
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
        // A token that was computed again keeps its id, and so its children.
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

    /// Drops the least recently used until `incoming` bytes fit. A child is younger than its parent
    /// and never used later, so leaves go first. Logits cost one token to get back, and go sooner.
    /// So do traces, but for those that the coming pass holds.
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
        // Some slack saves sorting again at the very next step.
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
