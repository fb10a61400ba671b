use std::sync::Arc;

use memmap2::MmapMut;
use proptest::prelude::*;

use super::activations::Rounding;
use super::{BlockMatrix, BlockRows, BlockType, product};
use crate::kernels::linear::Linear;
use crate::kernels::precision::to_f16;
use crate::kernels::{Isa, Precision};
use crate::sampling::random::{Purpose, Stream};
use crate::testing::{instruction_sets, seeded};

/// Each of GGUF's quantisation formats, with the byte offsets of the f16 scales within one block of weights in that
/// format.
const QUANTISED: &[(BlockType, &[usize])] = &[
    (BlockType::Q4_0, &[0]),
    (BlockType::Q4_1, &[0, 2]),
    (BlockType::Q5_0, &[0]),
    (BlockType::Q5_1, &[0, 2]),
    (BlockType::Q8_0, &[0]),
    (BlockType::Q2K, &[80, 82]),
    (BlockType::Q3K, &[108]),
    (BlockType::Q4K, &[0, 2]),
    (BlockType::Q5K, &[0, 2]),
    (BlockType::Q6K, &[208]),
    (BlockType::Iq4Nl, &[0]),
    (BlockType::Iq4Xs, &[0]),
];

/// Returns a quantised matrix made of random bytes, so that the extreme stored integers occur too. Only the f16 scales,
/// at the offsets in `scales`, are adjusted, to keep them finite.
fn arbitrary_matrix(kind: BlockType, scales: &[usize], inputs: usize, outputs: usize, seed: u64) -> BlockMatrix {
    let mut file = vec![0; outputs * kind.bytes_for(inputs).unwrap()];
    for (byte, x) in file.iter_mut().zip(Stream::new(Purpose::Trial, seed, 0, 0).normals()) {
        *byte = (x.to_bits() >> 20) as u8;
    }
    for block in file.chunks_mut(kind.bytes_for(32).or(kind.bytes_for(256)).unwrap()) {
        scales.iter().for_each(|at| block[at + 1] &= 0xAF);
    }
    matrix_of(kind, inputs, &file)
}

fn matrix_of(kind: BlockType, inputs: usize, bytes: &[u8]) -> BlockMatrix {
    let row_bytes = kind.bytes_for(inputs).unwrap();
    let mut file = MmapMut::map_anon(bytes.len()).unwrap();
    file.copy_from_slice(bytes);
    let (file, outputs) = (Arc::new(file.make_read_only().unwrap()), bytes.len() / row_bytes);
    BlockMatrix { inputs, parts: vec![BlockRows { file, start: 0, row_bytes, outputs, kind, interleaved: None }] }
}

/// Returns the inputs `x` after they have been quantised to 8 bits in the way that llama.cpp does it.
fn rounded(x: &[f32], rounding: Rounding) -> Vec<f64> {
    let mut values = Vec::new();
    for block in x.chunks(if rounding == Rounding::Q8 { 32 } else { 256 }) {
        let largest = block.iter().fold(0.0, |most: f32, x| most.max(x.abs()));
        let scale = if rounding == Rounding::Q8 { to_f16(largest / 127.0) } else { largest / 127.0 };
        values.extend(block.iter().map(|x| f64::from((x * (127.0 / largest)).round_ties_even()) * f64::from(scale)));
    }
    values
}

fn in_ggml(isa: Isa, weight: &BlockMatrix, x: &[f32], splits: &[usize]) -> Vec<f32> {
    let (precision, outputs) = (Precision::Ggml, weight.outputs());
    product(&Linear {
        isa,
        precision,
        rounds_outputs: true,
        splits,
        x,
        weight,
        outputs,
        bias: &[],
        then: &[],
        other: &[],
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn integer_products_are_right_and_have_the_same_bits_in_any_batch_and_instruction_set(
        (kind, scales) in prop::sample::select(QUANTISED),
        blocks in 1..4usize,
        outputs in 1..50usize,
        splits in prop::collection::vec(prop::sample::select(vec![1, 1, 1, 3, 64]), 1..30),
        seed in 0..1000u64,
    ) {
        let inputs = blocks * if kind.rounding() == Rounding::Q8 { 96 } else { 256 };
        let weight = arbitrary_matrix(kind, scales, inputs, outputs, seed);
        let normals = Stream::new(Purpose::Trial, seed, 1, 0).normals().take(splits.len() * inputs);
        // Clamping makes many inputs quantise to the extreme integers ±127. If the kernels' 16-bit partial sums could
        // overflow, such inputs would show it.
        let x: Vec<f32> = normals.map(|x| x.clamp(-0.7, 0.7) as f32).collect();
        let mut alone = Vec::new();
        for (x, &split) in x.chunks(inputs).zip(&splits) {
            let found = in_ggml(Isa::default(), &weight, x, &[split]);
            let x = rounded(x, kind.rounding());
            for (output, &found) in found.iter().enumerate() {
                let column = weight.column(Isa::default(), output, Precision::F32);
                let terms = || column.iter().zip(&x).map(|(&weight, x)| f64::from(weight) * x);
                let error = f64::from(found) - terms().sum::<f64>();
                prop_assert!(error.abs() <= 1e-6 * terms().map(f64::abs).sum::<f64>(), "{kind:?} is off by {error}");
            }
            alone.extend(found);
        }
        for isa in instruction_sets() {
            prop_assert_eq!(&in_ggml(isa, &weight, &x, &splits), &alone, "{:?}", isa);
            prop_assert_eq!(&in_ggml(isa, &weight, &x[..inputs], &splits[..1]), &alone[..outputs], "{:?}", isa);
        }
    }
}

#[test]
fn an_input_that_is_not_a_number_is_not_hidden_by_the_rounding() {
    let weight = arbitrary_matrix(BlockType::Q8_0, &[0], 32, 1, 1);
    let mut x = [0.0; 32];
    assert_eq!(in_ggml(Isa::default(), &weight, &x, &[1]), [0.0]);
    x[3] = f32::NAN;
    assert!(!in_ggml(Isa::default(), &weight, &x, &[1])[0].is_finite());
}

#[test]
fn the_iq4_types_give_the_weights_that_llama_cpp_reads() {
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("../../../tests/reference/families/expected.json")).unwrap();
    for (name, kind) in [("IQ4_NL", BlockType::Iq4Nl), ("IQ4_XS", BlockType::Iq4Xs)] {
        let bytes: Vec<u8> = serde_json::from_value(expected[name]["bytes"].clone()).unwrap();
        let weights: Vec<f32> = serde_json::from_value(expected[name]["weights"].clone()).unwrap();
        let matrix = matrix_of(kind, 256, &bytes);
        for isa in instruction_sets() {
            assert_eq!(matrix.column(isa, 0, Precision::F32), weights, "{name} on {isa:?}");
        }
    }
}
