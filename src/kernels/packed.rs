//! A weight matrix, laid out once in the order that the linear kernel reads it.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::precision::{to_bf16, to_f16, to_int8};
use super::region::Region;
use super::simd::{Isa, Kernel, LANES, Lanes, Portable, Simd};
use super::width::{Bf16Lanes, F16Lanes, Stored, Width};
use super::{Fill, Precision};

/// A thread takes this many outputs at a time: four strips.
pub const PANEL: usize = 64;

/// The matrices packed since a benchmark last took them. It reads these, as some memory is faster than other.
#[cfg(feature = "internal-bench")]
pub static RECENT: std::sync::Mutex<Vec<std::sync::Weak<Region>>> = std::sync::Mutex::new(Vec::new());

/// The order of a matrix in its file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `[inputs, outputs]`, as GPT-2's Conv1D.
    ByInput,
    /// `[outputs, inputs]`, as linear layers and embeddings.
    ByOutput,
}

/// A matrix as its file describes it.
#[derive(Clone, Copy)]
pub struct Form {
    pub inputs: usize,
    pub outputs: usize,
    pub layout: Layout,
    pub width: Width,
}

/// Strips of sixteen outputs, each holding its weights input by input. Zeros fill the last panel.
pub struct Packed {
    pub inputs: usize,
    pub outputs: usize,
    pub width: Width,
    memory: Arc<Region>,
    /// Per strip, int8's scale for each output and its inverse.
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

    /// From the stored line that holds this strip on. `W` must be the type for this matrix's width.
    pub fn lines_from<W: Stored>(&self, strip: usize) -> &[W] {
        &bytemuck::cast_slice(&self.memory[..])[strip / W::STRIPS * self.inputs..]
    }

    /// The memory from one panel on, to fetch ahead, and the size of a panel.
    pub fn bytes_from(&self, panel: usize) -> (*const u8, usize) {
        let bytes = self.memory.len() / self.outputs.div_ceil(PANEL);
        (self.memory[panel * bytes..].as_ptr(), bytes)
    }

    #[inline(always)]
    fn widen_strip<S: Simd>(&self, simd: S, strip: usize, into: &mut [Lanes]) {
        #[inline(always)]
        fn widen<S: Simd, W: Stored>(simd: S, from: &[W], strip: usize, into: &mut [Lanes]) {
            for (to, weights) in into.iter_mut().zip(from) {
                *to = simd.lanes(weights.widen(simd, strip % W::STRIPS));
            }
        }
        match self.width {
            Width::F32 => widen::<S, Lanes>(simd, self.lines_from(strip), strip, into),
            Width::F16 => widen::<S, F16Lanes>(simd, self.lines_from(strip), strip, into),
            Width::Bf16 => widen::<S, Bf16Lanes>(simd, self.lines_from(strip), strip, into),
        }
    }

    fn scales(&self) -> &[(Lanes, Lanes)] {
        self.scales.get_or_init(|| {
            let mut weights = vec![[0.0; LANES]; self.inputs];
            let scale_of = |strip: usize| {
                self.widen_strip(Portable, strip, &mut weights);
                let larger = |most: Lanes, lanes: &Lanes| std::array::from_fn(|i| most[i].max(lanes[i].abs()));
                let scale = weights.iter().fold([1e-30; LANES], larger).map(|most| most / 127.0);
                (scale, scale.map(f32::recip))
            };
            (0..self.outputs.next_multiple_of(PANEL) / LANES).map(scale_of).collect()
        })
    }

    /// Copies one strip as `precision` would store it. Only the file's own weights are ever kept.
    #[inline(always)]
    pub fn round_strip<S: Simd>(&self, simd: S, strip: usize, precision: Precision, into: &mut [Lanes]) {
        // Full-width weights are rounded as they are copied, which saves a pass over the strip.
        if self.width == Width::F32 && matches!(precision, Precision::F16 | Precision::Bf16) {
            let pairs = into.as_flattened_mut().iter_mut().zip(self.lines_from::<Lanes>(strip).as_flattened());
            return match precision {
                Precision::F16 => pairs.for_each(|(to, &weight)| *to = to_f16(weight)),
                _ => pairs.for_each(|(to, &weight)| *to = to_bf16(weight)),
            };
        }
        self.widen_strip(simd, strip, into);
        if precision == Precision::Int8 {
            let (scale, inverse) = self.scales()[strip];
            for weights in into {
                for lane in 0..LANES {
                    weights[lane] = to_int8(weights[lane], scale[lane], inverse[lane]);
                }
            }
        } else if !self.width.fits(precision) {
            precision.round(into.as_flattened_mut());
        }
    }

    /// The weights of one output, which is an embedding when the outputs are tokens.
    pub fn column(&self, isa: Isa, output: usize, precision: Precision) -> Vec<f32> {
        let mut into = vec![[0.0; LANES]; self.inputs];
        isa.run(RoundStrip { weight: self, strip: output / LANES, precision, into: &mut into });
        into.iter().map(|lanes| lanes[output % LANES]).collect()
    }
}

struct RoundStrip<'a> {
    weight: &'a Packed,
    strip: usize,
    precision: Precision,
    into: &'a mut [Lanes],
}

impl Kernel for RoundStrip<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.weight.round_strip(simd, self.strip, self.precision, self.into);
    }
}

/// Reads sixteen lines of the file at a time, so that loading needs no second copy.
fn pack<W: Stored>(Form { inputs, outputs, layout, .. }: Form, fill: Fill) -> Result<Region> {
    let together = W::STRIPS * LANES;
    let bytes = outputs.next_multiple_of(PANEL) / together * inputs * size_of::<W>();
    let mut memory = Region::zeroed(bytes).context("there isn't enough memory for the model")?;
    let strips: &mut [W] = bytemuck::cast_slice_mut(&mut memory);
    let (lines, length) = if layout == Layout::ByInput { (inputs, outputs) } else { (outputs, inputs) };
    let mut buffer = vec![0.0; LANES * length];
    for first in (0..lines).step_by(LANES) {
        let chunk = &mut buffer[..LANES.min(lines - first) * length];
        fill(chunk)?;
        match layout {
            Layout::ByInput => {
                for (strip, start) in strips.chunks_mut(inputs).zip((0..outputs).step_by(together)) {
                    for (lanes, line) in strip[first..].iter_mut().zip(chunk.chunks(length)) {
                        (0..together).zip(&line[start..]).for_each(|(output, &weight)| lanes.set(output, weight));
                    }
                }
            }
            Layout::ByOutput => {
                let strip = &mut strips[first / together * inputs..][..inputs];
                for (output, line) in (first % together..together).zip(chunk.chunks(length)) {
                    strip.iter_mut().zip(line).for_each(|(lanes, &weight)| lanes.set(output, weight));
                }
            }
        }
    }
    Ok(memory)
}
