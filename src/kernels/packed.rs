//! A weight matrix that is rearranged once, when it is loaded, into the order in which the matrix product reads it.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable};

use super::precision::{INT4_BLOCK, int4_scale, to_int4, to_int8};
use super::region::Region;
use super::simd::{Isa, Kernel, LANES, Lanes, Portable, Simd};
use super::width::{Bf16Lanes, F16Lanes, Stored, Width, strip_of};
use super::{Fill, Precision};

/// The number of outputs in a panel, which is the unit of a matrix that a thread computes at a time. A panel consists
/// of four strips, and a strip is the sixteen outputs that fit into one SIMD vector.
pub const PANEL: usize = 64;
/// One float for each output of a panel (a group of 64 outputs of a matrix), as four vectors of sixteen.
pub type PanelLanes = [Lanes; PANEL / LANES];
/// The number of inputs whose weights are converted to f32 and then rounded in one go. It is small, so that those
/// weights stay in the first-level cache between the two steps.
const ROUNDING_BLOCK: usize = INT4_BLOCK;

/// The memory of every weight matrix that has been loaded as a `Packed` since a benchmark last emptied this list. The
/// benchmark measures how fast it can read this very memory, because some parts of memory are faster than others.
#[cfg(feature = "internal-bench")]
pub static RECENT: std::sync::Mutex<Vec<std::sync::Weak<Region>>> = std::sync::Mutex::new(Vec::new());

/// One float for each of 64 outputs of a matrix, like [`PanelLanes`], but aligned to 64 bytes. Buffers use it so that
/// no SIMD vector straddles two cache lines.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct AlignedLanes(pub PanelLanes);

/// The order in which a model's file stores the weights of a matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// The matrix has the shape `[inputs, outputs]`, as in GPT-2's `Conv1D` layers.
    ByInput,
    /// The matrix has the shape `[outputs, inputs]`, as in ordinary linear layers and embeddings.
    ByOutput,
}

/// The dimensions, storage order and number format of a weight matrix in a model's file.
#[derive(Clone, Copy)]
pub struct Form {
    pub inputs: usize,
    pub outputs: usize,
    pub layout: Layout,
    pub width: Width,
}

/// A weight matrix that is stored as panels, which are groups of 64 outputs. Each panel stores its weights input by
/// input, so that a matrix product reads memory sequentially. The last panel is padded with zeros.
pub struct Packed {
    pub inputs: usize,
    pub outputs: usize,
    pub width: Width,
    memory: Arc<Region>,
    /// The int8 quantisation scale of each of the matrix's outputs, and the reciprocal of that scale. Each entry covers
    /// sixteen outputs. The scales are computed when they are first needed.
    scales: OnceLock<Vec<(Lanes, Lanes)>>,
}

impl Packed {
    pub fn new(form: Form, fill: Fill) -> Result<Self> {
        let memory = match form.width {
            Width::F32 => pack::<Lanes>(form, fill),
            Width::F16 => pack::<F16Lanes>(form, fill),
            Width::Bf16 => pack::<Bf16Lanes>(form, fill),
        };
        let Form { inputs, outputs, width, .. } = form;
        let memory = Arc::new(memory?);
        #[cfg(feature = "internal-bench")]
        RECENT.lock().unwrap_or_else(std::sync::PoisonError::into_inner).push(Arc::downgrade(&memory));
        Ok(Self { inputs, outputs, width, memory, scales: OnceLock::new() })
    }

    /// Returns the weights of one panel (a group of 64 outputs), as `N` stored vectors for each input. `W` and `N` must
    /// match the number format in which this matrix is stored.
    pub fn panel<W: Stored, const N: usize>(&self, panel: usize) -> &[[W; N]] {
        &bytemuck::cast_slice(&self.memory[..]).as_chunks().0[panel * self.inputs..][..self.inputs]
    }

    /// Returns the address at which the given panel (a group of 64 outputs) starts, and the size of a panel in bytes.
    /// Both numbers are used for prefetching.
    pub fn bytes_from(&self, panel: usize) -> (*const u8, usize) {
        let bytes = self.memory.len() / self.outputs.div_ceil(PANEL);
        (self.memory[panel * bytes..].as_ptr(), bytes)
    }

    /// Converts weights to f32 and copies them to `into`, for the inputs from `start` on. It copies `STRIPS` strips
    /// (groups of sixteen outputs), starting at strip `first`. The matrix is stored in panels of four strips, and the
    /// copied strips must all lie in one panel.
    #[inline(always)]
    fn widen<S: Simd, const STRIPS: usize>(&self, simd: S, first: usize, start: usize, into: &mut [[Lanes; STRIPS]]) {
        #[inline(always)]
        fn copy<S: Simd, W: Stored, const N: usize, const STRIPS: usize>(
            simd: S,
            from: &[[W; N]],
            first: usize,
            into: &mut [[Lanes; STRIPS]],
        ) {
            for (to, lines) in into.iter_mut().zip(from) {
                for (strip, to) in to.iter_mut().enumerate() {
                    *to = simd.lanes(strip_of::<S, W, N, STRIPS>(simd, lines, first, strip));
                }
            }
        }
        let panel = first * LANES / PANEL;
        match self.width {
            Width::F32 => copy::<S, Lanes, 4, STRIPS>(simd, &self.panel(panel)[start..], first, into),
            Width::F16 => copy::<S, F16Lanes, 4, STRIPS>(simd, &self.panel(panel)[start..], first, into),
            Width::Bf16 => copy::<S, Bf16Lanes, 2, STRIPS>(simd, &self.panel(panel)[start..], first, into),
        }
    }

    fn scales(&self) -> &[(Lanes, Lanes)] {
        self.scales.get_or_init(|| {
            let mut weights = vec![[[0.0; LANES]]; self.inputs];
            let scale_of = |strip: usize| {
                self.widen(Portable, strip, 0, &mut weights);
                let larger = |most: Lanes, [lanes]: &[Lanes; 1]| std::array::from_fn(|i| most[i].max(lanes[i].abs()));
                let scale = weights.iter().fold([1e-30; LANES], larger).map(|most| most / 127.0);
                (scale, scale.map(f32::recip))
            };
            (0..self.outputs.next_multiple_of(PANEL) / LANES).map(scale_of).collect()
        })
    }

    /// Copies the weights of `STRIPS` strips (groups of sixteen outputs) to `into`, rounded as `precision` would store
    /// them. The copy starts at strip `first` and at input `start`. Rounding is redone on every call, because the
    /// matrix keeps only the file's original weights.
    #[inline(always)]
    pub fn round_strips<S: Simd, const STRIPS: usize>(
        &self,
        simd: S,
        first: usize,
        start: usize,
        precision: Precision,
        into: &mut [[Lanes; STRIPS]],
    ) {
        for (block, start) in into.chunks_mut(ROUNDING_BLOCK).zip((start..).step_by(ROUNDING_BLOCK)) {
            self.widen(simd, first, start, block);
            if precision == Precision::Int8 {
                for (strip, &(scale, inverse)) in self.scales()[first..][..STRIPS].iter().enumerate() {
                    for strips in block.iter_mut() {
                        let weights = &mut strips[strip];
                        for lane in 0..LANES {
                            weights[lane] = to_int8(weights[lane], scale[lane], inverse[lane]);
                        }
                    }
                }
            } else if precision == Precision::Int4 {
                for strip in 0..STRIPS {
                    round_to_int4(block, strip);
                }
            } else if !self.width.fits(precision) {
                precision.round(block.as_flattened_mut().as_flattened_mut());
            }
        }
    }

    /// Returns the weights of one output of the matrix, rounded to `precision`. If the matrix has an output for each
    /// token, these weights are that token's embedding.
    pub fn column(&self, isa: Isa, output: usize, precision: Precision) -> Vec<f32> {
        let mut into = vec![[[0.0; LANES]]; self.inputs];
        isa.run(RoundStrip { weight: self, strip: output / LANES, precision, into: &mut into });
        into.iter().map(|[lanes]| lanes[output % LANES]).collect()
    }
}

#[inline(always)]
fn round_to_int4<const STRIPS: usize>(block: &mut [[Lanes; STRIPS]], strip: usize) {
    let (mut least, mut most) = ([0.0; LANES], [0.0; LANES]);
    for strips in block.iter() {
        for (lane, &weight) in strips[strip].iter().enumerate() {
            least[lane] = if weight < least[lane] { weight } else { least[lane] };
            most[lane] = if weight > most[lane] { weight } else { most[lane] };
        }
    }
    let scale: Lanes = std::array::from_fn(|lane| int4_scale(least[lane], most[lane]));
    let inverse = scale.map(f32::recip);
    for strips in block {
        for (lane, weight) in strips[strip].iter_mut().enumerate() {
            *weight = to_int4(*weight, scale[lane], inverse[lane]);
        }
    }
}

struct RoundStrip<'a> {
    weight: &'a Packed,
    strip: usize,
    precision: Precision,
    into: &'a mut [[Lanes; 1]],
}

impl Kernel for RoundStrip<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.weight.round_strips(simd, self.strip, 0, self.precision, self.into);
    }
}

/// Reads a matrix through the callback `fill`, and returns its weights rearranged into the order in which the matrix
/// product reads them. It reads only sixteen of the file's matrix rows at a time, so that loading doesn't need a second
/// copy of the matrix in memory.
fn pack<W: Stored>(Form { inputs, outputs, layout, .. }: Form, fill: Fill) -> Result<Region> {
    let together = W::STRIPS * LANES;
    let bytes = outputs.next_multiple_of(PANEL) / together * inputs * size_of::<W>();
    let mut memory = Region::zeroed(bytes).context("there isn't enough memory for the model")?;
    let per_input = PANEL / together;
    let stored: &mut [W] = bytemuck::cast_slice_mut(&mut memory);
    let (lines, length) = if layout == Layout::ByInput { (inputs, outputs) } else { (outputs, inputs) };
    let mut buffer = vec![0.0; LANES * length];
    for first in (0..lines).step_by(LANES) {
        let chunk = &mut buffer[..LANES.min(lines - first) * length];
        fill(chunk)?;
        match layout {
            Layout::ByInput => {
                for (panel, start) in stored.chunks_mut(per_input * inputs).zip((0..outputs).step_by(PANEL)) {
                    for (input, line) in panel[first * per_input..].chunks_mut(per_input).zip(chunk.chunks(length)) {
                        for (to, weights) in input.iter_mut().zip(line[start..].chunks(together)) {
                            weights.iter().enumerate().for_each(|(output, &weight)| to.set(output, weight));
                        }
                    }
                }
            }
            Layout::ByOutput => {
                let panel = &mut stored[first / PANEL * per_input * inputs..][..per_input * inputs];
                for (input, to) in panel[first % PANEL / together..].iter_mut().step_by(per_input).enumerate() {
                    for (lane, line) in (0..LANES).zip(chunk.chunks_exact(length)) {
                        to.set(first % together + lane, line[input]);
                    }
                }
            }
        }
    }
    Ok(memory)
}
