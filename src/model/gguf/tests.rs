use std::sync::{Arc, LazyLock};

use candle_core::quantized::GgmlDType;
use candle_core::quantized::GgmlDType::*;
use candle_core::quantized::gguf_file::Value;
use proptest::prelude::*;

use crate::backend::Model;
use crate::kernels::Precision;
use crate::model::Kernels;
use crate::scorer::{Arithmetic, Query};
use crate::testing::tiny_gguf::{TinyGguf, with_sentencepiece};
use crate::testing::{Tiny, assert_all_close, assert_says, engine, load, load_gguf, prefix, seeded};

fn logits(model: &Arc<Model>) -> Vec<f64> {
    let query = Query { prefix: prefix(model, "I sat on the"), from: 1, owner: None };
    engine(model).predict(&[query]).unwrap().concat().iter().flat_map(|scores| scores.logits().to_vec()).collect()
}

fn llama() -> TinyGguf {
    TinyGguf::new(Tiny::llama(), Q8_0)
}

#[track_caller]
fn assert_matches_its_own_weights(tiny: Tiny, kind: GgmlDType) {
    let file = TinyGguf::new(tiny, kind);
    assert_all_close(logits(&load_gguf(&file.bytes()).unwrap()), &logits(&file.dequantised.load()), 2e-4);
}

/// This compares each GGUF model with the same weights loaded from safetensors. Other tests check the safetensors
/// results against the `transformers` library.
#[test]
fn every_type_and_family_gives_the_logits_of_its_dequantised_weights() {
    for kind in [F32, F16, BF16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K] {
        assert_matches_its_own_weights(Tiny::llama(), kind);
    }
    for make in [Tiny::gpt2, Tiny::qwen2, Tiny::qwen3, Tiny::granite] {
        assert_matches_its_own_weights(make(), Q4_0);
    }
}

/// This test pins the exact logits of `--precision ggml`. If it fails after a change to the kernels that multiply in
/// integers, also change the string in `Precision::identity`, so that results from the old and the new kernels get
/// different fingerprints.
#[test]
fn the_bits_of_ggml_are_pinned_together_with_its_name_in_fingerprints() {
    let arithmetic = Arithmetic { precision: Precision::Ggml, ..Arithmetic::default() };
    let hashes = [Q8_0, Q4_0, Q4K, Q6K].map(|kind| {
        let model = load_gguf(&TinyGguf::new(Tiny::llama(), kind).bytes()).unwrap();
        let query = Query::next(prefix(&model, "I sat on the").under(arithmetic));
        let scores = engine(&model).predict(&[query]).unwrap().concat();
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(scores[0].logits())))
    });
    assert_eq!(
        (Precision::Ggml.identity(), &hashes.join(" ")[..]),
        ("ggml in integers", "4041364d1a7b98b5 7a0f8c1ed4d70425 64695f920a9601d6 5f2d81f4f1ae96c0")
    );
}

#[test]
fn parts_are_one_model_by_any_of_their_names_and_a_missing_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = |part: usize| folder.path().join(format!("tiny-{part:05}-of-00002.gguf"));
    let open = |part| load(&path(part).to_string_lossy(), Kernels::Exact);
    let mut first = llama().with("split.count", Value::U16(2));
    let second = TinyGguf { header: [].into(), tensors: first.tensors.split_off(7), dequantised: Tiny::llama() };
    std::fs::write(path(1), first.bytes()).unwrap();
    assert_says(open(1), "tiny-00002-of-00002.gguf");
    assert_says(load_gguf(&first.bytes()), "it is one of 2 parts");
    std::fs::write(path(2), second.bytes()).unwrap();
    assert_eq!(logits(&open(2).unwrap()), logits(&load_gguf(&llama().bytes()).unwrap()));
}

#[test]
fn what_would_give_other_scores_is_refused_by_name() {
    let text = |text: &str| Value::String(text.into());
    for (key, value, words) in [
        ("general.architecture", text("mamba"), "its family, mamba, doesn't run in neartie; run it in llama-server"),
        ("tokenizer.ggml.pre", text("jais"), "its pre-tokenizer, jais, isn't supported"),
        ("tokenizer.ggml.model", text("t5"), "its kind of tokenizer, t5,"),
        ("llama.rope.scaling.type", text("yarn"), "a scaled rotation"),
        ("llama.rope.scaling.factor", Value::F32(2.0), "a scaled rotation"),
        ("llama.rope.dimension_count", Value::U32(8), "only a part of each head"),
        ("llama.block_count", Value::U32(1), "a tensor that this family doesn't, blk.1."),
        ("llama.block_count", Value::U32(3), "it has no tensor blk.2."),
        ("llama.feed_forward_length", Value::U32(64), "but its header makes it"),
        ("tokenizer.ggml.eos_token_id", Value::U32(999), "a token that it doesn't have"),
        ("general.alignment", Value::U32(0), "general.alignment is 0"),
    ] {
        assert_says(load_gguf(&llama().with(key, value).bytes()), words);
    }
    let mut nameless = llama();
    nameless.header.remove("tokenizer.ggml.pre");
    assert_says(load_gguf(&nameless.bytes()), "names no pre-tokenizer");

    let mut bytes = llama().bytes();
    let name = b"token_embd.weight";
    let after_name = bytes.windows(name.len()).position(|window| window == name).unwrap() + name.len();
    // The tensor's type code follows its name, a 4-byte count of dimensions and two 8-byte dimensions. Code 21 is the
    // unsupported type IQ3_S.
    bytes[after_name + 4 + 2 * 8] = 21;
    assert_says(load_gguf(&bytes), "weights of type IQ3_S, which neartie doesn't read; run it in llama-server");
}

#[test]
fn a_cut_or_empty_file_says_so() {
    let bytes = llama().bytes();
    assert_says(load_gguf(&[]), "it is empty");
    assert_says(load_gguf(b"<html>"), "it isn't a GGUF file");
    assert_says(load_gguf(&bytes[..100]), "its header is cut off");
    assert_says(load_gguf(&bytes[..bytes.len() - 100]), "it is cut off or damaged: the tensor");
}

#[test]
fn sentencepiece_merges_by_score_and_falls_back_on_bytes() {
    let model = load_gguf(&with_sentencepiece().bytes()).unwrap();
    let vocabulary = &model.info.tokenizer.vocabulary;
    let pieces: Vec<String> =
        prefix(&model, "the hat!</s>an").ids.iter().map(|&id| vocabulary.token_text(id).into()).collect();
    assert_eq!(pieces, ["<s>", " the", " ", "hat", "!", "</s>", " an"]);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_changed_header_gives_an_error_or_a_model_that_runs(
        changes in prop::collection::vec((0.0..1.0, prop_oneof![Just(0), Just(1), Just(255), any::<u8>()], 1..9_usize), 1..3),
    ) {
        static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| TinyGguf::new(Tiny::granite(), Q4_0).bytes());
        let mut bytes = FILE.clone();
        let header = candle_core::quantized::gguf_file::Content::read(&mut std::io::Cursor::new(&bytes))?;
        for (place, byte, count) in changes {
            bytes[(place * header.tensor_data_offset as f64) as usize..][..count].fill(byte);
        }
        match load_gguf(&bytes) {
            Err(error) => prop_assert!(format!("{error:#}").lines().count() == 1, "{error:#}"),
            Ok(model) => {
                let text = crate::scorer::Prefix { ids: [1, 2].into(), ..prefix(&model, "") };
                let is_usable = |scores: Arc<crate::sampling::Scores>| scores.logits().iter().all(|logit| !logit.is_nan());
                prop_assert!(engine(&model).next(&text).map_or(true, is_usable));
            }
        }
    }
}

#[test]
fn a_file_that_would_give_wrong_figures_is_refused_with_the_cause() {
    for (key, value, cause) in [
        ("llama.rope.scaling.attn_factor", Value::F32(1.2), "rope.scaling.attn_factor"),
        ("llama.pooling_type", Value::U32(3), "an embedding model"),
        ("llama.attention.causal", Value::Bool(false), "an embedding model"),
        ("general.type", Value::String("adapter".into()), "a LoRA adapter"),
    ] {
        assert_says(load_gguf(&llama().with(key, value).bytes()), cause);
    }
    assert!(load_gguf(&llama().with("llama.rope.scaling.attn_factor", Value::F32(1.0)).bytes()).is_ok());
}

#[test]
fn a_sentencepiece_file_without_token_ids_gets_those_of_llama_cpp() {
    let mut bare = with_sentencepiece();
    bare.header.retain(|key, _| !key.ends_with("_token_id"));
    let model = load_gguf(&bare.bytes()).unwrap();
    assert_eq!(prefix(&model, "the").ids[0], 1);
    assert!(model.info.tokenizer.vocabulary.is_stop(2));
    assert_eq!(logits(&model), logits(&load_gguf(&with_sentencepiece().bytes()).unwrap()));
}

#[test]
fn a_linear_scaling_by_one_changes_nothing() {
    let linear = |factor| {
        let file = llama().with("llama.rope.scaling.type", Value::String("linear".into()));
        load_gguf(&file.with("llama.rope.scaling.factor", Value::F32(factor)).bytes())
    };
    assert_eq!(logits(&linear(1.0).unwrap()), logits(&load_gguf(&llama().bytes()).unwrap()));
    assert_says(linear(2.0), "a scaled rotation");
}

#[test]
fn a_separate_template_writes_the_chats_that_offer_tools() {
    use crate::token::Chat;
    let for_tools = Value::String("{{ tools | length if tools else 0 }} tools".into());
    let only_for_tools = || llama().with("tokenizer.chat_template.tool_use", for_tools.clone());
    let both = only_for_tools().with("tokenizer.chat_template", Value::String("plain".into()));
    let tools = serde_json::from_value(serde_json::json!({ "tools": [{ "type": "function" }] })).unwrap();
    let (plain, with_tools) = (Chat::asking("Hi"), Chat { extras: tools, ..Chat::asking("Hi") });
    for (file, chat, text) in
        [(&both, &plain, "plain"), (&both, &with_tools, "1 tools"), (&only_for_tools(), &plain, "0 tools")]
    {
        let tokenizer = &load_gguf(&file.bytes()).unwrap().info.tokenizer;
        assert_eq!(tokenizer.vocabulary.text(&tokenizer.encode_chat(chat).unwrap().ids), text);
    }
}

/// These tests need the program `llama-tokenize` on the `PATH`, and llama.cpp's source in the folder that
/// `LLAMA_CPP_SOURCE` names.
mod real_servers {
    use std::path::{Path, PathBuf};

    use super::*;
    use crate::model::gguf::file::GgufFile;
    use crate::token::Tokenizer;

    const MORE: &str = "  the hat's     THAT'LL camelCaseWord HTTPServer an\tate é e\u{301} ÉCOLE école 1234567.89 a/b//\n\n\r\n \
        x=f(y)+$2^3|~; «Größe» 日本語 हिन्दी ภาษาไทย \u{10FFFD} </s><bos><|turn>user\n<turn|><|im_start|>\n\n\n<|im_end|> ▁ ";

    fn vocabulary(name: &str) -> PathBuf {
        let source = std::env::var_os("LLAMA_CPP_SOURCE").expect("LLAMA_CPP_SOURCE names llama.cpp's source");
        Path::new(&source).join(format!("models/ggml-vocab-{name}.gguf"))
    }

    fn assert_splits_as_llama_cpp(file: &Path) {
        let header = GgufFile::open(file).unwrap().header;
        let tokenizer = Tokenizer::of_gguf(&header.tokens(usize::MAX).unwrap(), usize::MAX).unwrap();
        let their_cases = std::fs::read_to_string(vocabulary("qwen35").with_extension("gguf.inp")).unwrap();
        let text =
            [&their_cases, MORE, &"\n".repeat(70), include_str!("../../../README.md"), include_str!("header.rs"), "."]
                .concat();
        let mut command = std::process::Command::new("llama-tokenize");
        let output = command.arg("-m").arg(file).args(["-p", &text, "--ids", "--no-escape", "--log-disable"]).output();
        let theirs: Vec<u32> = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        let ours = tokenizer.encode(&text).unwrap().ids;
        let same = crate::token::shared_start(&ours, &theirs);
        let rest = |ids: &[u32]| tokenizer.vocabulary.pieces(&ids[same..ids.len().min(same + 6)]);
        assert!(ours == theirs, "{}: {:?} against {:?}", file.display(), rest(&ours), rest(&theirs));
    }

    #[test]
    #[ignore = "needs llama-tokenize"]
    fn real_vocabularies_give_the_ids_that_llama_cpp_does() {
        for name in ["gemma-4", "qwen35", "qwen2", "llama-bpe", "llama-spm", "gpt-2", "starcoder"] {
            assert_splits_as_llama_cpp(&vocabulary(name));
        }
    }

    /// This test checks two pre-tokenizers, which are rules for cutting a text into words. None of the sample
    /// vocabularies in llama.cpp's source uses them, so the test sets each of them on a copy of Llama 3's vocabulary.
    #[test]
    #[ignore = "needs llama-tokenize"]
    fn the_pre_tokenizers_default_and_tekken_give_the_ids_that_llama_cpp_does() {
        for name in ["default", "tekken"] {
            let changed =
                TinyGguf::read(&vocabulary("llama-bpe")).with("tokenizer.ggml.pre", Value::String(name.into()));
            let file = tempfile::Builder::new().prefix(name).tempfile().unwrap();
            std::fs::write(&file, changed.bytes()).unwrap();
            assert_splits_as_llama_cpp(file.path());
        }
    }
}
