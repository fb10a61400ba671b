//! Gated DeltaNet, the recurrent layer of Qwen3.5. A short convolution computes each token's query, key and value. Each
//! head has a matrix as its state. For each token, the matrix decays, is corrected so that it maps the token's key
//! closer to the token's value, and is multiplied by the query to give the output. Tokens are processed one by one, so
//! the result has the same bits however the text is divided among forward passes, and also if the state is rebuilt from
//! the cache.

mod convolution;
mod recurrence;

use serde::Serialize;

use self::convolution::Convolve;
use self::recurrence::{Recur, Token, Update};
use super::rowwise::exp;
use super::threads::{ROWS_A_JOB, share, zeros};
use super::{Footprint, Pass, Span, Trace, TraceKind};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct DeltaShape {
    pub key_heads: usize,
    /// The number of heads for value vectors in this recurrent DeltaNet layer. It is a multiple of `key_heads`, as
    /// several value heads may share one key head.
    pub value_heads: usize,
    /// The number of floats in one key head. This size and `value_size` are multiples of sixteen.
    pub key_size: usize,
    pub value_size: usize,
    /// The number of consecutive tokens that the layer's convolution covers.
    pub taps: usize,
    /// `true` if value head `h` uses key head `h % key_heads`, as in a GGUF file. If `false`, consecutive value heads
    /// share one key head.
    pub takes_keys_in_turn: bool,
}

impl DeltaShape {
    fn key_width(self) -> usize {
        self.key_heads * self.key_size
    }

    pub fn value_width(self) -> usize {
        self.value_heads * self.value_size
    }

    /// Returns the number of floats in one token's queries, keys and values together, which is the number of channels
    /// of the convolution.
    pub fn channels(self) -> usize {
        2 * self.key_width() + self.value_width()
    }

    /// Returns the number of floats that this recurrent layer caches for one token, so that the token's change to the
    /// layer's state can be applied again later. They are the convolution's input, the keys, the corrections to the
    /// state matrices and each head's decay factor.
    pub fn update_floats(self) -> usize {
        self.channels() + self.key_width() + self.value_width() + self.value_heads
    }

    /// Returns the number of floats in this recurrent layer's whole state. The state consists of the most recent inputs
    /// of the layer's convolution, followed by each head's state matrix.
    pub fn state_floats(self) -> usize {
        self.tail_floats() + self.value_width() * self.key_size
    }

    fn tail_floats(self) -> usize {
        (self.taps - 1) * self.channels()
    }

    /// Returns the offset, within a token's keys, of the key that the given value head uses.
    fn key_start(self, head: usize) -> usize {
        let sharing = self.value_heads / self.key_heads;
        self.key_size * if self.takes_keys_in_turn { head % self.key_heads } else { head / sharing }
    }
}

pub struct DeltaNet {
    pub shape: DeltaShape,
    /// The convolution's weights. For each token position that the convolution covers, oldest first, there is one
    /// weight for each channel.
    pub taps: Vec<f32>,
    /// For each value head, the negative rate at which its recurrent state decays. At each token, the state is
    /// multiplied by `exp(rate · softplus(step + bias))`, where `step` is a time step that the model computes for the
    /// token, and `bias` comes from `step_biases`.
    pub rates: Vec<f32>,
    pub step_biases: Vec<f32>,
    /// The offsets at which this layer's part starts in what a token caches for all recurrent layers: either their
    /// whole state, or the token's change to that state. The offsets equal the space that the earlier layers take.
    pub start: Footprint,
}

/// The cached data from which one layer rebuilds its recurrent state for one text, before it processes that text's new
/// tokens.
struct Past<'a> {
    /// Every head's recurrent state matrix, as of the last token that cached the whole state. It is `None` if the state
    /// is rebuilt from the start of the text.
    matrices: Option<&'a [f32]>,
    updates: Vec<&'a [f32]>,
    /// The input of the layer's convolution for each of the last few cached tokens, followed by its input for each new
    /// token. The convolution covers `taps` tokens, so `taps - 1` cached tokens are needed.
    inputs: Vec<&'a [f32]>,
}

impl DeltaNet {
    /// Runs this recurrent layer on the new tokens of the forward pass, and returns their outputs. `x` has one row for
    /// each token. A row has the convolution's input, the gate for the output, how strongly each head corrects its
    /// state matrix, and then each head's time step, which sets how much that matrix decays.
    pub(super) fn apply(&self, pass: &mut Pass, x: &[f32]) -> Vec<f32> {
        let shape = self.shape;
        let (channels, value_width) = (shape.channels(), shape.value_width());
        let rows: Vec<&[f32]> = x.chunks(channels + value_width + 2 * shape.value_heads).collect();
        let silence = vec![0.0; channels];
        let mut unread = rows.iter().map(|row| &row[..channels]);
        let pasts: Vec<Past> = pass.spans.iter().map(|span| self.past(span, &silence, &mut unread)).collect();
        let windows: Vec<&[&[f32]]> = pasts.iter().flat_map(|past| past.inputs.windows(shape.taps)).collect();

        let mut convolved = zeros(rows.len() * channels);
        let mut jobs: Vec<_> = convolved.chunks_mut(ROWS_A_JOB * channels).zip(windows.chunks(ROWS_A_JOB)).collect();
        share(&mut jobs, |(out, windows)| pass.isa.run(Convolve { shape, taps: &self.taps, windows, out }));

        let mut result = zeros(rows.len() * value_width);
        let mut jobs = self.recurrences(pass.spans, &pasts);
        let mut traces = pass.fresh_traces.iter_mut();
        let mut new_rows =
            rows.iter().zip(convolved.chunks(channels)).zip(result.chunks_mut(value_width)).zip(&windows);
        for (span, heads) in pass.spans.iter().zip(jobs.chunks_mut(shape.value_heads)) {
            for (((row, convolved), out), window) in new_rows.by_ref().take(span.splits.len()) {
                self.add_token(heads, row, convolved, window, out, traces.next().and_then(Option::as_mut));
            }
        }
        share(&mut jobs, |job| pass.isa.run(job));
        pass.precision.round(&mut result);
        result
    }

    fn past<'a>(&self, span: &'a Span, silence: &'a [f32], new: &mut impl Iterator<Item = &'a [f32]>) -> Past<'a> {
        let shape = self.shape;
        let mut past = Past { matrices: None, updates: Vec::new(), inputs: vec![silence; shape.taps - 1] };
        for trace in &span.traces {
            match trace.kind {
                TraceKind::State => {
                    let state = &trace.values[self.start.state..][..shape.state_floats()];
                    let (tail, matrices) = state.split_at(shape.tail_floats());
                    past.inputs.extend(tail.chunks(shape.channels()));
                    past.matrices = Some(matrices);
                }
                TraceKind::Update => {
                    let update = &trace.values[self.start.update..][..shape.update_floats()];
                    let (input, rest) = update.split_at(shape.channels());
                    past.inputs.push(input);
                    past.updates.push(rest);
                }
            }
        }
        past.inputs.drain(..past.inputs.len() + 1 - shape.taps);
        past.inputs.extend(new.take(span.splits.len()));
        past
    }

    /// Creates one job for the threads for each head of each text in the forward pass. A job gets the head's saved
    /// state matrix, and the cached changes that later tokens made to that matrix, which it will apply again.
    /// `add_token` adds the new tokens to the jobs afterwards.
    fn recurrences<'a>(&self, spans: &[Span], pasts: &[Past<'a>]) -> Vec<Recur<'a>> {
        let shape @ DeltaShape { key_size, value_size, .. } = self.shape;
        let mut jobs = Vec::new();
        for (span, past) in spans.iter().zip(pasts) {
            for head in 0..shape.value_heads {
                let update = |&stored: &&'a [f32]| Update {
                    key: &stored[shape.key_start(head)..][..key_size],
                    correction: &stored[shape.key_width() + head * value_size..][..value_size],
                    decay: stored[shape.key_width() + shape.value_width() + head],
                };
                jobs.push(Recur {
                    key_size,
                    value_size,
                    checkpoint: past.matrices.map(|matrices| &matrices[head * key_size * value_size..]),
                    updates: past.updates.iter().map(update).collect(),
                    tokens: Vec::with_capacity(span.splits.len()),
                });
            }
        }
        jobs
    }

    /// Adds one new token to each head's job, which will update that head's state matrix on some thread. `trace` is the
    /// place, if any, where the token caches its change to the state or the whole state. The parts of `trace` that are
    /// already known are written now, and the jobs write the corrections or state matrices when they run.
    fn add_token<'a>(
        &self,
        heads: &mut [Recur<'a>],
        row: &[f32],
        convolved: &'a [f32],
        window: &[&[f32]],
        out: &'a mut [f32],
        trace: Option<&'a mut Trace>,
    ) {
        let shape @ DeltaShape { key_size, value_size, .. } = self.shape;
        let (queries, rest) = convolved.split_at(shape.key_width());
        let (keys, values) = rest.split_at(shape.key_width());
        let (strengths, steps) = row[shape.channels() + shape.value_width()..].split_at(shape.value_heads);
        let decay = |head: usize| exp(self.rates[head] * softplus(steps[head] + self.step_biases[head]));
        let decays: Vec<f32> = (0..shape.value_heads).map(decay).collect();
        let (mut corrections, mut matrices): (&mut [f32], &mut [f32]) = Default::default();
        match trace {
            Some(Trace { kind: TraceKind::Update, values: trace }) => {
                let update = &mut trace[self.start.update..][..shape.update_floats()];
                let (input, rest) = update.split_at_mut(shape.channels());
                let (stored_keys, rest) = rest.split_at_mut(shape.key_width());
                let stored_decays;
                (corrections, stored_decays) = rest.split_at_mut(shape.value_width());
                input.copy_from_slice(&row[..shape.channels()]);
                stored_keys.copy_from_slice(keys);
                stored_decays.copy_from_slice(&decays);
            }
            Some(Trace { kind: TraceKind::State, values: trace }) => {
                let tail;
                (tail, matrices) = trace[self.start.state..][..shape.state_floats()].split_at_mut(shape.tail_floats());
                for (stored, input) in tail.chunks_mut(shape.channels()).zip(&window[1..]) {
                    stored.copy_from_slice(input);
                }
            }
            None => {}
        }
        for (head, (job, out)) in heads.iter_mut().zip(out.chunks_mut(value_size)).enumerate() {
            job.tokens.push(Token {
                query: &queries[shape.key_start(head)..][..key_size],
                key: &keys[shape.key_start(head)..][..key_size],
                value: &values[head * value_size..][..value_size],
                strength: (1.0 + exp(-strengths[head])).recip(),
                decay: decays[head],
                out,
                correction: corrections.split_off_mut(..value_size),
                matrix: matrices.split_off_mut(..key_size * value_size),
            });
        }
    }
}

fn softplus(x: f32) -> f32 {
    if x > 20.0 { x } else { libm::log1pf(exp(x)) }
}
