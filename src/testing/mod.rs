//! Helpers that the unit tests share. Each real model is downloaded if need be, and loaded once.

#[path = "../../tests/common/json.rs"]
mod json;
#[cfg(unix)]
#[expect(dead_code, reason = "the tests of the binary use more of it")]
#[path = "../../tests/common/pty.rs"]
pub mod pty;
#[expect(dead_code, reason = "the tests of the binary use more of it")]
#[path = "../../tests/common/mock_server.rs"]
pub mod mock_server;
#[path = "../../tests/common/converted.rs"]
pub mod converted;
mod chat_reference;
mod reference;
#[path = "../../tests/common/tiny.rs"]
mod tiny;
#[path = "../../tests/common/tiny_gguf.rs"]
pub mod tiny_gguf;

use std::io::Write;
use std::sync::{Arc, LazyLock, Once};

use anyhow::Result;
use proptest::test_runner::{Config, RngSeed};

use crate::backend::{Model, ModelSpec, Reach};
use crate::kernels::{Isa, Threads};
use crate::model::{DEFAULT_MODEL, Kernels};
use crate::scorer::{Arithmetic, Engine, Input, Prefix, Resources};

pub use self::json::assert_holds;
pub use self::tiny::Tiny;

pub fn load(name: &str, kernels: Kernels) -> Result<Arc<Model>> {
    let spec = ModelSpec { model: name.into(), kernels, ..ModelSpec::default() };
    Model::load(&spec, Reach::default(), &Threads::new(2)?, &|_| ()).map(Arc::new)
}

pub fn gpt2() -> &'static Arc<Model> {
    static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| load(DEFAULT_MODEL, Kernels::Exact).unwrap());
    &MODEL
}

pub const SMOLLM2: &str = "HuggingFaceTB/SmolLM2-135M";

pub fn smollm2() -> &'static Arc<Model> {
    static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| load(SMOLLM2, Kernels::Exact).unwrap());
    &MODEL
}

pub fn smollm2_instruct() -> &'static Arc<Model> {
    static MODEL: LazyLock<Arc<Model>> =
        LazyLock::new(|| load(&format!("{SMOLLM2}-Instruct"), Kernels::Exact).unwrap());
    &MODEL
}

impl Tiny {
    /// Loads this tiny test model from a temporary folder that also holds `files`, each given as a name and its
    /// content.
    pub fn load_beside(&self, files: &[(&str, &str)]) -> Arc<Model> {
        let folder = tempfile::tempdir().unwrap();
        self.write(folder.path());
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        load(&folder.path().to_string_lossy(), Kernels::Exact).unwrap()
    }

    pub fn load_with(&self, kernels: Kernels) -> Result<Arc<Model>> {
        let folder = tempfile::tempdir()?;
        self.write(folder.path());
        load(&folder.path().to_string_lossy(), kernels)
    }

    pub fn load(&self) -> Arc<Model> {
        self.load_with(Kernels::Exact).unwrap()
    }
}

/// Loads the small test model with this name from tests/reference/families. The name is that of a folder or a GGUF
/// file.
pub fn load_converted(name: &str) -> Arc<Model> {
    load(&converted::path(name).to_string_lossy(), Kernels::Exact).unwrap()
}

pub fn load_gguf(bytes: &[u8]) -> Result<Arc<Model>> {
    let file = tempfile::Builder::new().suffix(".gguf").tempfile()?;
    std::fs::write(&file, bytes)?;
    load(&file.path().to_string_lossy(), Kernels::Exact)
}

/// Makes an `Engine`, through which a test asks for scores, with `model` loaded. It uses one thread, because the tests
/// run in parallel.
pub fn engine(model: &Arc<Model>) -> Engine {
    engine_with(model, Resources { threads: 1, ..Resources::default() }, Isa::from_env().unwrap())
}

pub fn engine_with(model: &Arc<Model>, resources: Resources, isa: Isa) -> Engine {
    let mut engine = Engine::new(&resources, isa).unwrap();
    engine.set_model(model.clone());
    engine
}

pub fn prefix(model: &Model, text: &str) -> Prefix {
    read(model, &Input::Text(text.into())).unwrap()
}

pub fn read(model: &Model, input: &Input) -> Result<Prefix> {
    input.read(Some(&model.info), Arithmetic::default()).unwrap().map(|(prefix, _)| prefix)
}

#[track_caller]
pub fn assert_close(seen: f64, expected: f64, tolerance: f64) {
    assert!((seen - expected).abs() <= tolerance, "{seen} isn't within {tolerance} of {expected}");
}

#[track_caller]
pub fn assert_all_close(seen: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) {
    let seen: Vec<f64> = seen.into_iter().collect();
    assert!(!expected.is_empty() && seen.len() == expected.len(), "{} values for {}", seen.len(), expected.len());
    for (&seen, &expected) in seen.iter().zip(expected) {
        assert_close(seen, expected, tolerance);
    }
}

/// Returns every instruction set that this processor supports. The first call also prints their names straight to
/// standard error, which the test harness doesn't capture, so that a passing run shows which instruction sets it
/// covered.
pub fn instruction_sets() -> Vec<Isa> {
    static SAID: Once = Once::new();
    let available = Isa::available();
    SAID.call_once(|| {
        let names: Vec<String> = available.iter().map(|isa| isa.name()).collect();
        let missing = ["avx2", "avx512", "neon"].into_iter().filter(|name| !names.contains(&name.to_string()));
        let missing = missing.collect::<Vec<_>>().join(", ");
        writeln!(std::io::stderr(), "kernels tested: {}; not on this processor: {missing}", names.join(", ")).unwrap();
    });
    available
}

#[track_caller]
pub fn assert_says<T>(result: Result<T>, words: &str) {
    let message = result.err().map(|error| format!("{error:#}"));
    assert!(message.as_ref().is_some_and(|message| message.contains(words)), "{message:?} doesn't say {words:?}");
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Returns a tiny tokenizer.json that, like Llama 2's, puts a space in front of every text. Its vocabulary covers
/// "Yes", "no" and line breaks.
pub fn sentencepiece() -> String {
    let tokens = ["<unk>", "<0x0A>", "▁", "Y", "e", "s", "n", "o", "es", "Yes", "▁Yes", "no", "▁no"];
    let vocab: serde_json::Map<_, _> = tokens.into_iter().zip(0..).map(|(text, id)| (text.into(), id.into())).collect();
    let replace = |from, to| serde_json::json!({ "type": "Replace", "pattern": { "String": from }, "content": to });
    serde_json::json!({
        "version": "1.0",
        "normalizer": { "type": "Sequence", "normalizers": [{ "type": "Prepend", "prepend": "▁" }, replace(" ", "▁")] },
        "decoder": replace("▁", " "),
        "model": {
            "type": "BPE", "unk_token": "<unk>", "byte_fallback": true, "vocab": vocab,
            "merges": ["e s", "Y es", "▁ Yes", "n o", "▁ no"],
        },
    })
    .to_string()
}
