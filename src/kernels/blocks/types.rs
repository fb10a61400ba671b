//! The list of block types.

use candle_core::quantized::GgmlDType;

use super::activations::Rounding;
use super::format::{Format, GROUP};
use super::levels::Quantised;
use super::{plain, q2_k, q3_k, q4, q4_k, q5, q6_k, q8_0};

/// Work to compile for every block type.
pub trait ForFormat {
    type Output;

    fn run<F: Format>(self) -> Self::Output;
}

/// Work to compile for every block type that has levels.
pub trait ForQuantised {
    fn run<F: Quantised>(self);
}

macro_rules! block_types {
    ($($plain:ident: $plain_format:ty),+; $($name:ident: $format:ty),+ $(,)?) => {
        /// By candle's names.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum BlockType {
            $($plain,)+
            $($name),+
        }

        impl BlockType {
            pub fn of(stored: GgmlDType) -> Option<Self> {
                match stored {
                    $(GgmlDType::$plain => Some(Self::$plain),)+
                    $(GgmlDType::$name => Some(Self::$name),)+
                    _ => None,
                }
            }

            pub(super) fn run<W: ForFormat>(self, work: W) -> W::Output {
                match self {
                    $(Self::$plain => work.run::<$plain_format>(),)+
                    $(Self::$name => work.run::<$format>()),+
                }
            }

            /// The type must be one whose inputs are rounded to integers.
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
    F32: plain::F32,
    F16: plain::F16,
    BF16: plain::Bf16;
    Q4_0: q4::Q4_0,
    Q4_1: q4::Q4_1,
    Q5_0: q5::Q5_0,
    Q5_1: q5::Q5_1,
    Q8_0: q8_0::Q8_0,
    Q2K: q2_k::Q2K,
    Q3K: q3_k::Q3K,
    Q4K: q4_k::Q4K,
    Q5K: q4_k::Q5K,
    Q6K: q6_k::Q6K,
}

struct Describe;

impl ForFormat for Describe {
    /// A block's weights and bytes.
    type Output = (usize, usize, Rounding);

    fn run<F: Format>(self) -> Self::Output {
        (F::GROUPS * GROUP, F::BYTES, F::ROUNDING)
    }
}

impl BlockType {
    /// `None` unless so many weights are whole blocks.
    pub fn bytes_for(self, weights: usize) -> Option<usize> {
        let (each, bytes, _) = self.run(Describe);
        weights.is_multiple_of(each).then_some(weights / each)?.checked_mul(bytes)
    }

    pub(super) fn rounding(self) -> Rounding {
        self.run(Describe).2
    }
}
