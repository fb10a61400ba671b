//! Gated DeltaNet, the recurrent layer of Qwen3.5. A short convolution makes each token's query, key and value. Each
//! head then has a matrix as its state, which decays, is corrected towards giving that value for that key, and is read
//! with the query. Tokens go through it one by one, so the bits don't depend on where a pass or a replay begins.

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
    /// A multiple of `key_heads`.
    pub value_heads: usize,
    /// Both sizes are multiples of sixteen.
    pub key_size: usize,
    pub value_size: usize,
    /// How many tokens the convolution spans.
    pub taps: usize,
    /// Whether value heads take the key heads in turn, as in a GGUF file. Otherwise neighbours share one.
    pub takes_keys_in_turn: bool,
}

impl DeltaShape {
    fn key_width(self) -> usize {
        self.key_heads * self.key_size
    }

    pub fn value_width(self) -> usize {
        self.value_heads * self.value_size
    }

    /// The width of the queries, keys and values together, which is what the convolution takes.
    pub fn channels(self) -> usize {
        2 * self.key_width() + self.value_width()
    }

    /// An update is the convolution's input, the keys, the corrections and each head's decay.
    pub fn update_floats(self) -> usize {
        self.channels() + self.key_width() + self.value_width() + self.value_heads
    }

    /// A state is the convolution's last inputs, and then each head's matrix.
    pub fn state_floats(self) -> usize {
        self.tail_floats() + self.value_width() * self.key_size
    }

    fn tail_floats(self) -> usize {
        (self.taps - 1) * self.channels()
    }

    /// Where this value head's key starts among the keys.
    fn key_start(self, head: usize) -> usize {
        let sharing = self.value_heads / self.key_heads;
        self.key_size * if self.takes_keys_in_turn { head % self.key_heads } else { head / sharing }
    }
}

pub struct DeltaNet {
    pub shape: DeltaShape,
    /// For each tap, the oldest first, a weight for each channel.
    pub taps: Vec<f32>,
    /// For each value head: a negative number that scales the logarithm of its decay, and the bias of its time step.
    pub rates: Vec<f32>,
    pub step_biases: Vec<f32>,
    /// What the layers before this one take of a trace.
    pub start: Footprint,
}

/// What one layer finds in the traces before a span.
struct Past<'a> {
    /// The checkpoint's matrices, or `None` at the start of a text.
    matrices: Option<&'a [f32]>,
    updates: Vec<&'a [f32]>,
    /// The convolution's input for each of the last `taps - 1` tokens, and then for each new one.
    inputs: Vec<&'a [f32]>,
}

impl DeltaNet {
    /// A row of `x` is the convolution's input, the output's gate, and for each head its strength and then its time step.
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

    /// One job for each head of each span, with its past but without its new tokens.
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

    /// Gives one token to the job of each head. What is known of its trace is written now, and the jobs write the rest.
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
