//! A built-in recording of GPT-2's logits for the default prompt. It lets the program show a chart on its first start,
//! while the model is still downloading.

use std::sync::Arc;

use safetensors::SafeTensors;

use super::document::Pending;
use super::state::Workspace;
use crate::backend::ModelSpec;
use crate::sampling::Scores;
use crate::scorer::{Arithmetic, Input, Prefix};
use crate::token::{TokenId, Vocabulary};

const FILE: &[u8] = include_bytes!("../../../assets/first-chart.safetensors");

struct Recording {
    prompt: Vec<TokenId>,
    scores: Scores,
    vocabulary: Vocabulary,
}

fn read() -> Option<Recording> {
    let tensors = SafeTensors::deserialize(FILE).ok()?;
    let bytes = |name| Some(tensors.tensor(name).ok()?.data());
    let words = |name| Some(bytes(name)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let mut rest = bytes("token_bytes")?;
    let tokens: Option<Vec<&[u8]>> =
        bytes("token_lengths")?.iter().map(|&length| rest.split_off(..usize::from(length))).collect();
    Some(Recording {
        prompt: words("prompt")?.collect(),
        scores: Scores::new(words("logits")?.map(|bits| f32::from_bits(bits).into())),
        vocabulary: Vocabulary::new(tokens?, words("stops")?.collect()),
    })
}

/// Shows a precomputed chart, which is built into the program, while the model isn't loaded. This happens only with the
/// default model, prompt and arithmetic, for which the model would give exactly the same chart.
pub fn stand_in(workspace: &mut Workspace) {
    let is_default = matches!(workspace.document.pending(), Some(Pending::Prompt(input)) if *input == Input::default())
        && workspace.model_info().is_none()
        && *workspace.model() == ModelSpec::default()
        && workspace.document.arithmetic().effective() == Arithmetic::default();
    let Some(recording) = is_default.then(read).flatten() else { return };
    let prefix =
        Prefix { source: workspace.document.source().clone(), ids: recording.prompt.into(), ..Prefix::default() };
    if workspace.document.show_prompt(&prefix, None).is_ok() {
        workspace.charts.recent_scores.push_back((prefix, Arc::new(recording.scores)));
        workspace.models.recorded = Some(Arc::new(recording.vocabulary));
    }
}

#[cfg(test)]
mod tests {
    use safetensors::tensor::{Dtype, TensorView};

    use super::*;
    use crate::testing::{engine, gpt2, prefix};

    /// Checks that the logits that are built into the program for the default prompt match GPT-2's real output. With
    /// `NEARTIE_RECORD=1`, the test rewrites the file of those logits instead.
    #[test]
    fn the_recording_is_the_live_model() -> anyhow::Result<()> {
        let prompt = prefix(gpt2(), crate::scorer::DEFAULT_PROMPT);
        let live = engine(gpt2()).next(&prompt)?;
        let vocabulary = &gpt2().info.tokenizer.vocabulary;
        if std::env::var_os("NEARTIE_RECORD").is_some() {
            let tokens: Vec<&[u8]> = (0..live.len() as TokenId).map(|id| vocabulary.bytes(id)).collect();
            let stops: Vec<TokenId> = (0..live.len() as TokenId).filter(|&id| vocabulary.is_stop(id)).collect();
            let logits: Vec<f32> = live.logits().iter().map(|&logit| logit as f32).collect();
            let (lengths, bytes): (Vec<u8>, _) =
                (tokens.iter().map(|token| token.len() as u8).collect(), tokens.concat());
            let view = |dtype: Dtype, data| {
                TensorView::new(dtype, vec![<[u8]>::len(data) * 8 / dtype.bitsize()], data).unwrap()
            };
            let tensors = [
                ("prompt", view(Dtype::U32, bytemuck::cast_slice(&prompt.ids))),
                ("logits", view(Dtype::F32, bytemuck::cast_slice(&logits))),
                ("stops", view(Dtype::U32, bytemuck::cast_slice(&stops))),
                ("token_lengths", view(Dtype::U8, &lengths)),
                ("token_bytes", view(Dtype::U8, &bytes)),
            ];
            return Ok(std::fs::write("assets/first-chart.safetensors", safetensors::serialize(tensors, None)?)?);
        }
        let recording = read().unwrap();
        assert_eq!(recording.prompt, &prompt.ids[..]);
        assert!(recording.scores.logits() == live.logits() && recording.vocabulary == **vocabulary);
        Ok(())
    }
}
