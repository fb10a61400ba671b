//! The data that a recurrent layer stores in the cache for later tokens, called a trace. The layer's whole state is too
//! large to store for every token, so most tokens store only the update that they made to it. A forward pass rebuilds
//! the state by replaying the updates since the last whole state.

/// The number of floats that one token can store in the cache, summed over all layers. There is one number for its
/// attention keys and values, one for its change to a recurrent model's state, and one for that whole state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    pub keys_and_values: usize,
    /// The number of floats that record the change which one token makes to a recurrent model's state. This field and
    /// `state` are 0 for a model without recurrent layers.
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
    /// The token caches only the change that it made to the state of the model's recurrent layers.
    Update,
    /// The token caches the whole state that the model's recurrent layers have after it, so that a later forward pass
    /// can resume from there.
    State,
}

/// What a model's recurrent layers store in the cache for one token, in layer order: either the change that the token
/// made to each layer's state, or each layer's whole state.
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
