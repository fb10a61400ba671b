//! The list of the GGUF block types (weight formats such as Q4_0 or F16) that neartie can read, with the number that
//! identifies each type in a file.

use super::activations::Rounding;
use super::format::{Format, GROUP};
use super::levels::Quantised;
use super::{iq4, plain, q2_k, q3_k, q4, q4_k, q5, q6_k, q8_0};

/// An operation that is generic over the format in which GGUF stores a tensor's weights, such as Q4_0. `BlockType::run`
/// calls it with the format that a tensor has at run time.
pub trait ForFormat {
    type Output;

    fn run<F: Format>(self) -> Self::Output;
}

/// An operation that is generic over GGUF's quantised weight formats, which are those that store weights as scaled
/// integers.
pub trait ForQuantised {
    fn run<F: Quantised>(self);
}

macro_rules! block_types {
    (
        $($plain_number:literal $plain:ident: $plain_format:ty),+;
        $($number:literal $name:ident: $format:ty),+ $(,)?
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum BlockType {
            $($plain,)+
            $($name),+
        }

        impl BlockType {
            /// Returns the weight format that a GGUF file identifies by `number`, or `None` if neartie doesn't support
            /// that format.
            pub fn numbered(number: u32) -> Option<Self> {
                match number {
                    $($plain_number => Some(Self::$plain),)+
                    $($number => Some(Self::$name),)+
                    _ => None,
                }
            }

            pub(super) fn run<W: ForFormat>(self, work: W) -> W::Output {
                match self {
                    $(Self::$plain => work.run::<$plain_format>(),)+
                    $(Self::$name => work.run::<$format>()),+
                }
            }

            /// Runs the generic operation `work` for this GGUF weight format. It panics if the format is an unquantised
            /// one: F32, F16 or BF16.
            pub(super) fn run_quantised(self, work: impl ForQuantised) {
                match self {
                    $(Self::$plain)|+ => unreachable!("{self:?} has no levels"),
                    $(Self::$name => work.run::<$format>()),+
                }
            }
        }
    };
}

block_types! {
    0 F32: plain::F32,
    1 F16: plain::F16,
    30 BF16: plain::Bf16;
    2 Q4_0: q4::Q4_0,
    3 Q4_1: q4::Q4_1,
    6 Q5_0: q5::Q5_0,
    7 Q5_1: q5::Q5_1,
    8 Q8_0: q8_0::Q8_0,
    10 Q2K: q2_k::Q2K,
    11 Q3K: q3_k::Q3K,
    12 Q4K: q4_k::Q4K,
    13 Q5K: q4_k::Q5K,
    14 Q6K: q6_k::Q6K,
    20 Iq4Nl: iq4::Iq4Nl,
    23 Iq4Xs: iq4::Iq4Xs,
}

struct Describe;

impl ForFormat for Describe {
    /// Three facts about a GGUF weight format: the number of weights in one of its blocks, a block's size in bytes, and
    /// how llama.cpp rounds the inputs of a matrix product with such weights.
    type Output = (usize, usize, Rounding);

    fn run<F: Format>(self) -> Self::Output {
        (F::GROUPS * GROUP, F::BYTES, F::ROUNDING)
    }
}

impl BlockType {
    /// Returns the number of bytes that `weights` weights take in this GGUF format. The format stores weights in
    /// fixed-size blocks, and the result is `None` if they don't fill a whole number of blocks, or if the size
    /// overflows.
    pub fn bytes_for(self, weights: usize) -> Option<usize> {
        let (each, bytes, _) = self.run(Describe);
        weights.is_multiple_of(each).then_some(weights / each)?.checked_mul(bytes)
    }

    /// Returns the number of bytes that a tensor of `weights` weights takes in its file, or `None` on overflow. For an
    /// unquantised tensor it accepts any number of weights, whereas `bytes_for` requires a multiple of 32.
    pub fn stored_bytes(self, weights: usize) -> Option<usize> {
        let (each, bytes, rounding) = self.run(Describe);
        if rounding.is_to_integers() { (weights / each).checked_mul(bytes) } else { weights.checked_mul(bytes / each) }
    }

    pub(super) fn rounding(self) -> Rounding {
        self.run(Describe).2
    }
}
