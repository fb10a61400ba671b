//! What a scorer can do. Both front ends ask this.

use super::Arithmetic;
use crate::kernels::Precision;
use crate::model::Kernels;

#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Its scores depend on the text. Without that there is no prompt, and no continuation to follow.
    pub reads_text: bool,
    /// Scoring texts that nobody asked for yet costs little, and changes no other score.
    pub looks_ahead: bool,
    pub(super) check_arithmetic: fn(&Arithmetic) -> Result<(), &'static str>,
}

impl Capabilities {
    /// Says why not, if it can't run under this arithmetic.
    pub fn check(&self, arithmetic: &Arithmetic) -> Result<(), &'static str> {
        (self.check_arithmetic)(arithmetic)
    }
}

pub(super) const TYPED: Capabilities = Capabilities {
    reads_text: false,
    looks_ahead: true,
    check_arithmetic: |arithmetic| {
        if arithmetic.split > 1 || arithmetic.busy || arithmetic.precision == Precision::Int8 {
            return Err(
                "splits, a busy server and int8 act inside a model, and typed-in scores have none; try noise or bf16",
            );
        }
        Ok(())
    },
};

pub(super) fn local(kernels: Kernels) -> Capabilities {
    match kernels {
        Kernels::Exact => Capabilities { reads_text: true, looks_ahead: true, check_arithmetic: |_| Ok(()) },
        Kernels::Stock => Capabilities {
            reads_text: true,
            // Extra rows would change the last bits of the real ones.
            looks_ahead: false,
            check_arithmetic: |arithmetic| {
                if arithmetic.split > 1 || arithmetic.busy || arithmetic.precision != Precision::F32 {
                    return Err("--kernels stock is f32 without a split; leave it out to try other arithmetics");
                }
                Ok(())
            },
        },
    }
}
