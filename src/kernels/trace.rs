//! The data that a recurrent layer stores in the cache for later tokens, called a trace. The layer's whole state is too
//! large to store for every token, so most tokens store only the update that they made to it. A forward pass rebuilds
//! the state by replaying the updates since the last whole state.

/// The number of floats that one token can store in the cache, summed over all layers, for each kind of cached data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    pub keys_and_values: usize,
    /// The number of floats in one token's update to the recurrent state. This field and `state` are 0 for a model
    /// without recurrent layers.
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
    /// The trace stores only the change that one token made to the recurrent state.
    Update,
    /// The trace stores the whole recurrent state after one token, as a checkpoint from which a later pass can resume.
    State,
}

/// What the recurrent layers store in the cache for one token: either each layer's update or each layer's whole state,
/// in layer order.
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
