//! `--bias` and `--ban` name a token by its text. This module checks that the model has those tokens, before any work
//! starts.

use anyhow::{Result, bail};

use super::{Usage, say};
use crate::backend::ModelInfo;
use crate::sampling::{Bias, Sampling};
use crate::scorer::ScorerId;
use crate::token::Vocabulary;

/// Fails unless the text of each `--bias` and `--ban` is a single token in the vocabulary, and prints a note if the
/// user probably meant another token. Nothing is checked here for a model on a server, because the server is asked for
/// the tokens' ids when the request is sent.
pub fn check_biases(
    sampling: &Sampling,
    scorer: &ScorerId,
    vocabulary: &Vocabulary,
    model: Option<&ModelInfo>,
) -> Result<()> {
    if !scorer.capabilities().scores_every_token {
        return Ok(());
    }
    for bias in sampling.biases() {
        let spaced = Bias { text: format!(" {}", bias.text), ..*bias };
        let is_word = bias.text.starts_with(char::is_alphabetic) && !vocabulary.spelled(&spaced.text).is_empty();
        let label = bias.label();
        if let Some(hint) = model.and_then(|_| id_hint(bias, vocabulary)) {
            say("note", &hint);
        }
        if vocabulary.spelled(&bias.text).is_empty() {
            let Some(model) = model else { bail!(Usage(format!("{label} isn't among the typed-in scores"))) };
            let Some(pieces) = model.tokenizer.encode_piece(&bias.text) else {
                bail!(Usage(format!("{} has no tokens for {label}", scorer.name())))
            };
            let pieces: Vec<String> = pieces.into_iter().map(|id| vocabulary.label(id)).collect();
            let way_out = if is_word {
                format!("with a space before it, \"{}\" is one", spaced.text)
            } else {
                "name one of those".into()
            };
            bail!(Usage(format!(
                "a bias or a ban is for one token, and {} reads {label} as {} tokens: {}; {way_out}",
                scorer.name(),
                pieces.len(),
                pieces.join(" ")
            )));
        }
        if is_word && sampling.biases().iter().all(|other| other.text != spaced.text) {
            say(
                "note",
                &format!("{label} has no space before it; after a word it would be \"{}\", another token", spaced.text),
            );
        }
    }
    Ok(())
}

/// If the text that a `--bias` or `--ban` names is a number that is also a token id, returns a hint on how to name the
/// token with that id. The `logit_bias` field of server APIs takes ids, so the user may have meant an id here too.
fn id_hint(bias: &Bias, vocabulary: &Vocabulary) -> Option<String> {
    let id = bias.text.parse().ok().filter(|&id| vocabulary.contains(id) && !vocabulary.is_byte_piece(id))?;
    let label = vocabulary.label(id);
    let flag = if bias.is_ban() { format!("--ban '{label}'") } else { format!("--bias '{label}={}'", bias.amount) };
    Some(format!("{} is read as digits, not as an id; id {id} is {label}, which is named with {flag}", bias.text))
}
