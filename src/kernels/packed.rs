//! A weight matrix, laid out once in the order that the linear kernel reads it.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use memmap2::MmapMut;

use super::precision::{to_bf16, to_f16, to_int8};
use super::simd::{LANES, Lanes};
use super::{Fill, Precision};

/// A thread takes this many outputs at a time: four strips.
pub const PANEL: usize = 64;

/// The order of a matrix in its file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `[inputs, outputs]`, as GPT-2's Conv1D.
    ByInput,
    /// `[outputs, inputs]`, as linear layers and embeddings.
    ByOutput,
}

/// Strips of sixteen outputs, each holding its weights input by input. Zeros fill the last panel.
pub struct Packed {
    pub inputs: usize,
    pub outputs: usize,
    memory: MmapMut,
    /// Per strip, int8's scale for each output and its inverse.
    scales: OnceLock<Vec<(Lanes, Lanes)>>,
}

impl Packed {
    /// Reads sixteen lines of the file at a time, so that loading needs no second copy.
    pub fn new(inputs: usize, outputs: usize, layout: Layout, fill: Fill) -> Result<Self> {
        let bytes = outputs.next_multiple_of(PANEL) * inputs * size_of::<f32>();
        let mut memory = MmapMut::map_anon(bytes).context("there isn't enough memory for the model")?;
        // Huge pages make loading and every step faster; without them all still works.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let strips: &mut [Lanes] = bytemuck::cast_slice_mut(&mut memory);
        let (lines, length) = if layout == Layout::ByInput { (inputs, outputs) } else { (outputs, inputs) };
        let mut buffer = vec![0.0; LANES * length];
        for first in (0..lines).step_by(LANES) {
            let chunk = &mut buffer[..LANES.min(lines - first) * length];
            fill(chunk)?;
            match layout {
                Layout::ByInput => {
                    for (strip, start) in strips.chunks_mut(inputs).zip((0..outputs).step_by(LANES)) {
                        let width = LANES.min(outputs - start);
                        for (lanes, line) in strip[first..].iter_mut().zip(chunk.chunks(length)) {
                            lanes[..width].copy_from_slice(&line[start..start + width]);
                        }
                    }
                }
                Layout::ByOutput => {
                    let strip = &mut strips[first / LANES * inputs..][..inputs];
                    for (lane, line) in chunk.chunks(length).enumerate() {
                        strip.iter_mut().zip(line).for_each(|(lanes, &weight)| lanes[lane] = weight);
                    }
                }
            }
        }
        Ok(Self { inputs, outputs, memory, scales: OnceLock::new() })
    }

    pub fn strips(&self, first: usize, count: usize) -> &[Lanes] {
        &bytemuck::cast_slice(&self.memory)[first * self.inputs..][..count * self.inputs]
    }

    fn scales(&self) -> &[(Lanes, Lanes)] {
        self.scales.get_or_init(|| {
            let scale_of = |strip: &[Lanes]| {
                let widen = |most: Lanes, lanes: &Lanes| std::array::from_fn(|i| most[i].max(lanes[i].abs()));
                let scale = strip.iter().fold([1e-30; LANES], widen).map(|most| most / 127.0);
                (scale, scale.map(f32::recip))
            };
            bytemuck::cast_slice(&self.memory).chunks(self.inputs).map(scale_of).collect()
        })
    }

    /// Copies one strip as `precision` stores it. Only f32 weights are ever kept.
    #[inline(always)]
    pub fn round_strip(&self, strip: usize, precision: Precision, into: &mut [Lanes]) {
        let from = self.strips(strip, 1);
        let pairs = into.as_flattened_mut().iter_mut().zip(from.as_flattened());
        match precision {
            Precision::F32 => pairs.for_each(|(to, &weight)| *to = weight),
            Precision::F16 => pairs.for_each(|(to, &weight)| *to = to_f16(weight)),
            Precision::Bf16 => pairs.for_each(|(to, &weight)| *to = to_bf16(weight)),
            Precision::Int8 => {
                let (scale, inverse) = self.scales()[strip];
                for (to, weights) in into.iter_mut().zip(from) {
                    let mut rounded = *weights;
                    for lane in 0..LANES {
                        rounded[lane] = to_int8(rounded[lane], scale[lane], inverse[lane]);
                    }
                    *to = rounded;
                }
            }
        }
    }

    /// The weights of one output, which is an embedding when the outputs are tokens.
    pub fn column(&self, output: usize, precision: Precision) -> Vec<f32> {
        let strip = output / LANES;
        let lane = output % LANES;
        let mut column: Vec<f32> = self.strips(strip, 1).iter().map(|lanes| lanes[lane]).collect();
        precision.round(&mut column);
        if precision == Precision::Int8 {
            let (scale, inverse) = &self.scales()[strip];
            column.iter_mut().for_each(|weight| *weight = to_int8(*weight, scale[lane], inverse[lane]));
        }
        column
    }
}
