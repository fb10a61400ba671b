//! What a recurrent layer leaves behind for later tokens. Its whole state is too large to keep for every token, so
//! most tokens keep only their update, and a pass replays the updates since the last whole state.

/// How many floats one token can leave in the cache, over all layers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    pub keys_and_values: usize,
    /// These two are 0 for a model without recurrent layers.
    pub update: usize,
    pub state: usize,
}

impl Footprint {
    pub fn is_recurrent(self) -> bool {
        self.state > 0
    }

    pub fn trace_floats(self, kind: TraceKind) -> usize {
        match kind {
            TraceKind::Update => self.update,
            TraceKind::State => self.state,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TraceKind {
    /// What one token changed.
    Update,
    /// The whole state after one token, which is a checkpoint.
    State,
}

/// One token's updates or states, layer by layer.
pub struct Trace {
    pub kind: TraceKind,
    pub(super) values: Vec<f32>,
}

impl Trace {
    pub(super) fn new(kind: TraceKind, footprint: Footprint) -> Self {
        Self { kind, values: vec![0.0; footprint.trace_floats(kind)] }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.values[..])
    }
}
