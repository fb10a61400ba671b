//! Reads a tokenizer from a model's files, and turns off the options that are meant only for training: padding,
//! truncation and dropout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::template::TemplateProcessing;
use tokenizers::{AddedToken, ModelWrapper, Tokenizer};

use super::TokenId;
use super::config::{TokenizerConfig, read_json};
use crate::limits;
use crate::text::files;

pub enum TokenizerFiles {
    /// The path of a `tokenizer.json` file, which describes the whole tokenizer.
    Json(PathBuf),
    /// The paths of `vocab.json` and `merges.txt`, the older format that GPT-2's tokenizer uses.
    Bpe { vocab: PathBuf, merges: PathBuf },
}

impl TokenizerFiles {
    /// Loads the tokenizer from these files. `start` and `ends` are the ids of the model's start and end tokens. They
    /// are needed because `vocab.json` doesn't mark which tokens are special.
    pub(super) fn read(&self, config: &TokenizerConfig, start: Option<TokenId>, ends: &[TokenId]) -> Result<Tokenizer> {
        match self {
            Self::Json(path) => {
                from_json(&read(path)?).map_err(|error| anyhow!("tokenizer.json isn't a tokenizer: {error}"))
            }
            Self::Bpe { vocab, merges } => {
                let class = config.class().unwrap_or("GPT2Tokenizer");
                ensure!(
                    class == "GPT2Tokenizer",
                    "vocab.json is for a {class}, which needs its tokenizer.json; transformers' save_pretrained writes one"
                );
                from_bpe(read_json(vocab)?, &read(merges)?, config, start, ends)
                    .map_err(|error| anyhow!("vocab.json and merges.txt aren't a tokenizer: {error}"))
            }
        }
    }
}

fn read(path: &Path) -> Result<String> {
    files::read_text(path, limits::JSON_BYTES)
}

fn from_json(json: &str) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer: Tokenizer = json.parse()?;
    tokenizer.with_padding(None).with_truncation(None)?;
    if let ModelWrapper::BPE(bpe) = tokenizer.get_model()
        && bpe.dropout.is_some()
    {
        let mut bpe = bpe.clone();
        bpe.dropout = None;
        tokenizer.with_model(bpe);
    }
    Ok(tokenizer)
}

fn from_bpe(
    mut vocab: Vocab,
    merges: &str,
    config: &TokenizerConfig,
    start: Option<TokenId>,
    ends: &[TokenId],
) -> tokenizers::Result<Tokenizer> {
    // A start or end token counts as special only if it begins with `<`. A model may also stop at an ordinary token
    // such as a full stop, and making that special would change how words are tokenised.
    let is_special = |text: &str, id: &TokenId| (start == Some(*id) || ends.contains(id)) && text.starts_with('<');
    let special = vocab.iter().filter(|(text, id)| text.len() > 1 && is_special(text, id));
    let mut added: BTreeMap<_, _> = special.map(|(text, &id)| (id, AddedToken::from(text, true))).collect();
    added.extend(config.added_tokens());
    // The tokens that the config files declare in addition to `vocab.json` are put into the vocabulary first. The later
    // call of `add_tokens` then keeps their declared ids, and doesn't assign new ones.
    vocab.extend(added.iter().map(|(&id, token)| (token.content.clone(), id)));

    let lines = merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version"));
    let pair = |line: &str| match line.split_once(' ') {
        Some((left, right)) => Ok((left.to_owned(), right.to_owned())),
        None => Err(format!("the merge \"{line}\" isn't two tokens")),
    };
    let merges = lines.map(pair).collect::<Result<_, _>>()?;
    let mut tokenizer = Tokenizer::new(BPE::builder().vocab_and_merges(vocab, merges).build()?);
    let bytes = ByteLevel::default().add_prefix_space(config.add_prefix_space == Some(true));
    tokenizer.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
    tokenizer.add_tokens(added.into_values())?;
    if let Some(id) = start.filter(|_| config.add_bos_token == Some(true)) {
        let template =
            TemplateProcessing::builder().try_single("start $A")?.special_tokens(vec![("start", id)]).build()?;
        tokenizer.with_post_processor(Some(template));
    }
    Ok(tokenizer)
}
