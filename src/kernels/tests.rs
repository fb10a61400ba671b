use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use proptest::prelude::*;

use super::precision::{to_bf16, to_f16};
use super::*;
use crate::sampling::random::{Purpose, Stream};
use crate::testing::{instruction_sets, seeded};

fn normals(seed: u64, count: usize) -> Vec<f32> {
    Stream::new(Purpose::Trial, seed, 0, 0).normals().take(count).map(|x| x as f32).collect()
}

/// Computes one output of a linear layer with plain scalar code, as the reference that the kernels must match.
fn by_the_book(x: &[f32], mut column: Vec<f32>, bias: f32, split: usize, precision: Precision) -> f32 {
    precision.round(&mut column);
    if precision == Precision::Int8 {
        let scale = column.iter().fold(0.0, |most: f32, weight| most.max(weight.abs())) / 127.0;
        column.iter_mut().for_each(|weight| *weight = (*weight * scale.recip()).round_ties_even() * scale);
    }
    for block in column.chunks_mut(32).filter(|_| precision == Precision::Int4) {
        let scale =
            block.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()).then(a.total_cmp(b))).unwrap() / -8.0;
        block.iter_mut().for_each(|weight| *weight = (*weight * scale.recip()).round_ties_even().min(7.0) * scale);
    }
    let part = |part: usize| {
        (x.len() * part / split..x.len() * (part + 1) / split).fold(0.0, |sum, i| x[i].mul_add(column[i], sum))
    };
    let mut output = [(0..split).map(part).fold(0.0, |total, part| total + part) + bias];
    precision.round(&mut output);
    output[0]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn linear_has_the_bits_of_its_definition(
        inputs in prop_oneof![4 => 1..70usize, 1 => 250..530usize],
        outputs in prop_oneof![9 => 1..150usize, 1 => 1000..1100usize],
        splits in prop::collection::vec(prop::sample::select(vec![1, 1, 1, 3, 64]), 1..70),
        precision in prop::sample::select([&Precision::ALL[..], &[Precision::Int4]].concat()),
        layout in prop::sample::select(vec![Layout::ByInput, Layout::ByOutput]),
        width in prop::sample::select(vec![Width::F32, Width::F16, Width::Bf16]),
    ) {
        let x = normals(1, splits.len() * inputs);
        let mut weights = normals(2, inputs * outputs);
        match width {
            Width::F32 => {}
            Width::F16 => Precision::F16.round(&mut weights),
            Width::Bf16 => Precision::Bf16.round(&mut weights),
        }
        let bias = normals(3, outputs);
        let mut unread = weights.iter();
        let mut fill = |chunk: &mut [f32]| {
            chunk.fill_with(|| *unread.next().unwrap());
            Ok(())
        };
        let packed = Packed::new(Form { inputs, outputs, layout, width }, &mut fill).unwrap();
        let at = |i: usize, o: usize| weights[if layout == Layout::ByInput { i * outputs + o } else { o * inputs + i }];
        let mut expected = Vec::new();
        for (row, &split) in x.chunks(inputs).zip(&splits) {
            let output = |o| by_the_book(row, (0..inputs).map(|i| at(i, o)).collect(), bias[o], split, precision);
            expected.extend((0..outputs).map(output));
        }
        for isa in instruction_sets() {
            let linear = linear::Linear { isa, precision, rounds_outputs: true, splits: &splits, x: &x, weight: &packed, outputs: packed.outputs, bias: &bias, then: &[], other: &[] };
            prop_assert_eq!(&linear.compute(), &expected, "{:?}", isa);
            if width.fits(precision) {
                let first = linear::Linear { splits: &splits[..1], x: &x[..inputs], ..linear };
                prop_assert_eq!(&lone_row::product(&first), &expected[..outputs], "a lone row, {:?}", isa);
            }
        }
    }
}

/// Runs one attention layer over all the tokens in `qkv`, with `rows_a_pass` tokens in each forward pass, and returns
/// the bits of the outputs.
fn attend(isa: Isa, qkv: &[f32], heads: Heads, window: Option<usize>, rows_a_pass: usize) -> Vec<u32> {
    let slot_floats = 2 * heads.key_width();
    let width = heads.query_width() + slot_floats;
    let interrupt = AtomicBool::new(false);
    let mut past = Vec::new();
    let mut bits = Vec::new();
    for qkv in qkv.chunks(rows_a_pass * width) {
        let rows = qkv.len() / width;
        let ids = vec![0; past.len() + rows];
        let spans = [Span { ids: &ids, past: past.clone(), splits: vec![1; rows], outputs: 1, ..Span::default() }];
        let footprint = Footprint { keys_and_values: slot_floats, ..Footprint::default() };
        let mut pass = Pass::new(isa, Precision::F32, &spans, footprint, &interrupt);
        let lookback = Lookback { window, ..Lookback::default() };
        pass.remember(0, slot_floats, qkv);
        bits.extend(attention::attention(&pass, lookback, qkv, heads).into_iter().map(f32::to_bits));
        past.extend(pass.fresh.into_iter().map(Arc::new));
    }
    bits
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn attention_has_the_same_bits_in_a_prompt_as_token_by_token(
        size in prop::sample::select(HEAD_SIZES.to_vec()),
        key_value in 1..3usize,
        sharing in prop::sample::select(vec![1, 2, 3, 7]),
        tokens in 1..130usize,
        rows_a_pass in 2..130usize,
        window in prop::option::of(1..70usize),
    ) {
        let heads = Heads { query: key_value * sharing, key_value, size, scale: 0.3 };
        let qkv = normals(4, tokens * (heads.query_width() + 2 * heads.key_width()));
        let expected = attend(Isa::default(), &qkv, heads, window, 1);
        // Check the output of the last token's first head against the textbook formula for attention, computed in f64.
        let rows: Vec<&[f32]> = qkv.chunks(qkv.len() / tokens).collect();
        let seen = &rows[tokens.saturating_sub(window.unwrap_or(tokens))..];
        let dot = |row: &[f32]| (0..size).map(|i| f64::from(rows[tokens - 1][i] * row[heads.query_width() + i])).sum::<f64>();
        let weights: Vec<f64> = seen.iter().map(|row| (0.3 * dot(row)).exp()).collect();
        for (i, &found) in expected[(tokens - 1) * heads.query_width()..][..size].iter().enumerate() {
            let values = seen.iter().map(|row| f64::from(row[heads.query_width() + heads.key_width() + i]));
            let mixed = values.zip(&weights).map(|(value, weight)| value * weight).sum::<f64>() / weights.iter().sum::<f64>();
            prop_assert!((f64::from(f32::from_bits(found)) - mixed).abs() < 1e-4);
        }
        for isa in instruction_sets() {
            prop_assert!(attend(isa, &qkv, heads, window, rows_a_pass) == expected, "{:?}", isa);
        }
    }
}

#[test]
fn rounding_agrees_with_the_half_crate() {
    // Stepping through the f32 bit patterns by 2¹² hits every value that lies exactly halfway between two f16 values or
    // two bf16 values.
    let bits = (0..=u32::MAX).step_by(1 << 12).flat_map(|bits| [bits, bits + 1]);
    for x in bits.map(f32::from_bits).filter(|x| !x.is_nan()) {
        assert_eq!(to_f16(x).to_bits(), half::f16::from_f32(x).to_f32().to_bits(), "{x:e}");
        assert_eq!(to_bf16(x).to_bits(), half::bf16::from_f32(x).to_f32().to_bits(), "{x:e}");
    }
    assert_eq!(
        Precision::ALL.map(|precision| precision.step_near(-100.0)),
        [2f64.powi(-17), 0.0625, 0.5, 2f64.powi(-17)]
    );
}

#[test]
fn exp_is_right_to_the_last_bits() {
    for x in (-7999..8700).map(|n| n as f32 / 100.0) {
        assert!((f64::from(rowwise::exp(x)) / f64::from(x).exp() - 1.0).abs() < 2e-7, "{x}");
    }
    assert_eq!([f32::NEG_INFINITY, 0.0].map(rowwise::exp), [0.0, 1.0]);
}
