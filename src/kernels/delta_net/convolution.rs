//! The short convolution of a DeltaNet layer, a recurrent replacement for attention. The convolution computes a token's
//! queries, keys and values from the inputs of that token and of the few tokens before it.

use super::DeltaShape;
use crate::kernels::rowwise::{exp, sum_of_squares};
use crate::kernels::simd::{Kernel, Simd};

pub struct Convolve<'a> {
    pub shape: DeltaShape,
    pub taps: &'a [f32],
    /// For each new token, the input vectors of the tokens that its convolution covers, oldest first. The token's own
    /// input comes last.
    pub windows: &'a [&'a [&'a [f32]]],
    /// The buffer that receives each token's queries, keys and values. It must start as zeros.
    pub out: &'a mut [f32],
}

impl Kernel for Convolve<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { shape, taps, windows, out } = self;
        for (out, window) in out.chunks_mut(shape.channels()).zip(windows) {
            for (inputs, weights) in window.iter().zip(taps.chunks(shape.channels())) {
                for ((sum, input), &weight) in out.iter_mut().zip(*inputs).zip(weights) {
                    *sum = input.mul_add(weight, *sum);
                }
            }
            for x in out.iter_mut() {
                *x /= 1.0 + exp(-*x);
            }
            // Normalise each key head to length 1, and each query head to length 1 / √`key_size`, which is the usual
            // scale factor of attention.
            for (index, head) in out[..2 * shape.key_width()].chunks_mut(shape.key_size).enumerate() {
                let length = if index < shape.key_heads { (shape.key_size as f32).sqrt().recip() } else { 1.0 };
                let scale = length / (sum_of_squares(simd, head) + 1e-6).sqrt();
                head.iter_mut().for_each(|x| *x *= scale);
            }
        }
    }
}
