//! The precisions in which a model can compute. Each is simulated by rounding f32 values.

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Full precision
    #[default]
    #[value(alias = "fp32")]
    F32,
    /// Weights, activations and logits rounded to 11 significant bits
    #[value(alias = "fp16")]
    F16,
    /// Weights, activations and logits rounded to 8 significant bits
    Bf16,
    /// Weights alone quantised to 255 levels, with a scale per output
    Int8,
    /// The layers' weights alone quantised to 16 levels, with a scale for every 32, as in Q4_0
    Int4,
    /// For a GGUF file, as llama.cpp computes: activations in 8 bits, keys and values in f16
    Ggml,
}

impl Precision {
    /// The precisions that the Lab screen compares for a safetensors model. `OF_GGUF` is the same list for a GGUF file.
    pub const ALL: [Self; 4] = [Self::F32, Self::F16, Self::Bf16, Self::Int8];
    pub const OF_GGUF: [Self; 4] = [Self::F32, Self::F16, Self::Bf16, Self::Ggml];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns the string that stands for this precision in a fingerprint. The string must be changed whenever a change
    /// to the code alters the results of this precision alone.
    pub fn identity(self) -> &'static str {
        if self == Self::Ggml { "ggml in integers" } else { self.name() }
    }

    /// Returns the index of this precision among the four that the Lab view compares (`ALL`, or `OF_GGUF` for a GGUF
    /// file). The quantised precisions (int8, int4 and ggml) all get the last index.
    pub fn place(self) -> usize {
        (self as usize).min(Self::ALL.len() - 1)
    }

    /// Returns the precision to use for the embeddings and the output layer. For int4 that is f32, because 4-bit models
    /// keep those weights at a higher precision.
    pub fn for_embeddings(self) -> Self {
        if self == Self::Int4 { Self::F32 } else { self }
    }

    pub fn quantises_weights(self) -> bool {
        matches!(self, Self::Int8 | Self::Int4)
    }

    pub fn rounds_weights(self) -> bool {
        !matches!(self, Self::F32 | Self::Ggml)
    }

    /// Rounds activations in place to f16 or bf16, and does nothing for the other precisions. int8 and int4 never round
    /// activations, and ggml rounds them elsewhere, as they enter a matrix product.
    #[inline(always)]
    pub fn round(self, values: &mut [f32]) {
        match self {
            Self::F32 | Self::Int8 | Self::Int4 | Self::Ggml => {}
            Self::F16 => values.iter_mut().for_each(|x| *x = to_f16(*x)),
            Self::Bf16 => values.iter_mut().for_each(|x| *x = to_bf16(*x)),
        }
    }

    /// Returns the distance between two adjacent numbers that this precision can represent, at about the size of
    /// `logit`.
    pub fn step_near(self, logit: f64) -> f64 {
        let fraction_bits = match self {
            Self::F32 | Self::Int8 | Self::Int4 | Self::Ggml => 23.0,
            Self::F16 => 10.0,
            Self::Bf16 => 7.0,
        };
        (logit.abs().max(f64::from(F16_SMALLEST_NORMAL)).log2().floor() - fraction_bits).exp2()
    }

    /// Returns `true` if this precision rounds logits of about this size in steps of 0.25 or more. Most models' logits
    /// are too small to be rounded that coarsely.
    pub fn is_coarse_near(self, logit: f64) -> bool {
        self.step_near(logit) >= 0.25
    }
}

const F16_SMALLEST_NORMAL: f32 = 1.0 / 16384.0;
const F16_LARGEST: f32 = 65504.0;

/// Rounds `x` to the nearest bf16 value. A value that lies exactly halfway goes to the even neighbour.
#[inline(always)]
pub fn to_bf16(x: f32) -> f32 {
    let bits = x.to_bits();
    f32::from_bits(bits.wrapping_add(0x7FFF + (bits >> 16 & 1)) & 0xFFFF_0000)
}

/// Rounds `x` to the nearest f16 value. Adding and then subtracting a number about 2¹³ times as large as `x` rounds
/// away the 13 fraction bits that f16 lacks.
#[inline(always)]
pub fn to_f16(x: f32) -> f32 {
    let power = f32::from_bits(x.to_bits() & 0x7F80_0000);
    let shift = 8192.0 * if power < F16_SMALLEST_NORMAL { F16_SMALLEST_NORMAL } else { power };
    let rounded = (x.abs() + shift) - shift;
    (if rounded <= F16_LARGEST { rounded } else { f32::INFINITY }).copysign(x)
}

/// Rounds `x` to the nearest multiple of `scale`. `inverse` must be `1 / scale`.
#[inline(always)]
pub fn to_int8(x: f32, scale: f32, inverse: f32) -> f32 {
    (x * inverse).round_ties_even() * scale
}

/// The number of consecutive weights of one output that share a scale in int4 quantisation.
pub const INT4_BLOCK: usize = 32;

/// Returns the int4 quantisation scale for a block of weights that range from `least` to `most`, a range that must
/// include 0. The scale is chosen so that the weight farthest from 0 is stored as the integer -8.
#[inline(always)]
pub fn int4_scale(least: f32, most: f32) -> f32 {
    let farthest = if -least > most { least } else { most.max(1e-30) };
    farthest / -8.0
}

#[inline(always)]
pub fn to_int4(x: f32, scale: f32, inverse: f32) -> f32 {
    let level = (x * inverse).round_ties_even();
    (if level < 7.0 { level } else { 7.0 }) * scale
}
