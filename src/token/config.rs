//! Reads the tokenizer settings that a model keeps outside `tokenizer.json`, mainly in `tokenizer_config.json`. They
//! are interpreted as the `transformers` library interprets them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::{AddedToken, ModelWrapper, NormalizerWrapper, PreTokenizerWrapper, Tokenizer};

use super::TokenId;
use crate::limits;
use crate::text::files;

/// The config fields that declare special tokens. They are listed in the order in which the `transformers` library
/// assigns ids to tokens that the vocabulary lacks.
const SPECIAL_TOKENS: [&str; 9] = [
    "bos_token",
    "eos_token",
    "unk_token",
    "sep_token",
    "pad_token",
    "cls_token",
    "mask_token",
    "additional_special_tokens",
    "extra_special_tokens",
];

#[derive(Default)]
pub struct ConfigFiles {
    /// The path of `tokenizer_config.json`, if the model has that file.
    pub config: Option<PathBuf>,
    /// This field and the next are the paths of `special_tokens_map.json` and `added_tokens.json`. Those files are read
    /// only if `tokenizer_config.json` has no `added_tokens_decoder` field.
    pub special_tokens: Option<PathBuf>,
    pub added_tokens: Option<PathBuf>,
    /// The path of `chat_template.jinja`, if the model has that file. It takes precedence over a template in
    /// `tokenizer_config.json`.
    pub template: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TokenizerConfig {
    tokenizer_class: Option<String>,
    pub add_prefix_space: Option<bool>,
    pub add_bos_token: Option<bool>,
    /// Whether a Llama tokenizer puts a space after each special token, and not only at the start of the text.
    legacy: Option<bool>,
    added_tokens_decoder: Option<BTreeMap<TokenId, Value>>,
    /// All the fields of `tokenizer_config.json` as raw JSON, including the special tokens and the chat template.
    #[serde(skip)]
    pub fields: Map<String, Value>,
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = files::read_text(path, limits::JSON_BYTES)?;
    serde_json::from_str(&text).with_context(|| format!("{} is damaged", path.display()))
}

fn read_if_there<T: DeserializeOwned + Default>(path: &Option<PathBuf>) -> Result<T> {
    path.as_deref().map_or_else(|| Ok(T::default()), read_json)
}

/// Builds an `AddedToken`, the `tokenizers` crate's type for a token that is matched whole in the text, from its
/// declaration in a config file. The declaration is either a string, or an object with the token's `content` and
/// options.
fn added_token(declared: &Value, is_special: bool) -> Option<AddedToken> {
    let option = |name: &str| declared[name].as_bool();
    let is_special = is_special || option("special") == Some(true);
    let token = AddedToken::from(declared.as_str().or(declared["content"].as_str())?, is_special)
        .normalized(option("normalized").unwrap_or(!is_special))
        .single_word(option("single_word") == Some(true))
        .lstrip(option("lstrip") == Some(true))
        .rstrip(option("rstrip") == Some(true));
    Some(token)
}

impl TokenizerConfig {
    pub fn read(files: &ConfigFiles) -> Result<Self> {
        let mut config = Self { fields: read_if_there(&files.config)?, ..read_if_there(&files.config)? };
        if config.added_tokens_decoder.is_none() {
            config.fields.extend(read_if_there::<Map<String, Value>>(&files.special_tokens)?);
            let ids: BTreeMap<String, TokenId> = read_if_there(&files.added_tokens)?;
            config.added_tokens_decoder = Some(ids.into_iter().map(|(text, id)| (id, text.into())).collect());
        }
        Ok(config)
    }

    /// Returns the name of the tokenizer's Python class, without the suffix "Fast" that older files add.
    pub fn class(&self) -> Option<&str> {
        self.tokenizer_class.as_deref().map(|class| class.trim_end_matches("Fast"))
    }

    pub fn added_tokens(&self) -> BTreeMap<TokenId, AddedToken> {
        let special = self.special_tokens();
        let is_special = |declared: &Value| special.iter().any(|token| *declared == token.content);
        let listed = self.added_tokens_decoder.iter().flatten();
        listed.filter_map(|(&id, declared)| Some((id, added_token(declared, is_special(declared))?))).collect()
    }

    fn special_tokens(&self) -> Vec<AddedToken> {
        let declared = SPECIAL_TOKENS.iter().filter_map(|&name| self.fields.get(name));
        let each = declared.flat_map(|field| match field {
            Value::Array(tokens) => tokens.iter().collect(),
            Value::Object(named) if !named.contains_key("content") => named.values().collect(),
            token => vec![token],
        });
        each.filter_map(|declared| added_token(declared, true)).collect()
    }

    pub fn apply_to(&self, tokenizer: &mut Tokenizer) -> Result<()> {
        let failed = |error| anyhow!("tokenizer_config.json doesn't fit the tokenizer: {error}");
        self.set_prefix_space(tokenizer).map_err(failed)?;
        let mut known: Vec<String> = tokenizer.get_added_vocabulary().get_vocab().keys().cloned().collect();
        let mut tokens: Vec<AddedToken> = self.added_tokens().into_values().collect();
        known.extend(tokens.iter().map(|token| token.content.clone()));
        tokens.extend(self.special_tokens().into_iter().filter(|token| !known.contains(&token.content)));
        tokenizer.add_tokens(tokens).map_err(failed)?;
        Ok(())
    }

    /// Sets whether the tokenizer puts a space before the text. `tokenizer_config.json` decides that if it names the
    /// Python tokenizer class of GPT-2, Qwen2 or Llama, or names no class. With any other class, the setting from
    /// `tokenizer.json` is kept.
    fn set_prefix_space(&self, tokenizer: &mut Tokenizer) -> tokenizers::Result<()> {
        let is_sentencepiece = matches!(tokenizer.get_model(), ModelWrapper::BPE(bpe) if bpe.byte_fallback);
        match self.class() {
            None | Some("GPT2Tokenizer" | "Qwen2Tokenizer") => {
                let wanted = self.add_prefix_space.or(self.class().map(|_| false));
                if let Some((adds, mut steps)) = wanted.zip(tokenizer.get_pre_tokenizer().cloned()) {
                    set_byte_level_space(&mut steps, adds);
                    tokenizer.with_pre_tokenizer(Some(steps));
                }
            }
            Some("LlamaTokenizer") if is_sentencepiece => {
                let scheme = match (self.add_prefix_space, self.legacy) {
                    (Some(false), _) => PrependScheme::Never,
                    (_, Some(true)) => PrependScheme::Always,
                    _ => PrependScheme::First,
                };
                tokenizer.with_normalizer(None::<NormalizerWrapper>)?;
                tokenizer.with_pre_tokenizer(Some(Metaspace::new('▁', scheme, false)));
            }
            Some(_) => {}
        }
        Ok(())
    }
}

fn set_byte_level_space(step: &mut PreTokenizerWrapper, adds: bool) {
    match step {
        PreTokenizerWrapper::ByteLevel(bytes) => bytes.add_prefix_space = adds,
        PreTokenizerWrapper::Sequence(steps) => {
            steps.as_mut().iter_mut().for_each(|step| set_byte_level_space(step, adds))
        }
        _ => {}
    }
}

/// The expected ids in these tests are those that version 5 of the `transformers` library gives.
#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Tiny, sentencepiece};

    fn ids(files: &[(&str, Value)], text: &str) -> Vec<TokenId> {
        let files: Vec<(&str, String)> = files.iter().map(|(name, content)| (*name, content.to_string())).collect();
        let mut tiny = Tiny::llama().with(json!({ "vocab_size": 262 }));
        for (_, shape, values) in tiny.tensors.iter_mut().filter(|(_, shape, _)| shape[0] == 257) {
            shape[0] = 262;
            values.resize(262 * shape[1], 0.1);
        }
        let load = |files: &[(&str, String)]| {
            tiny.load_beside(&files.iter().map(|(name, text)| (*name, &text[..])).collect::<Vec<_>>())
        };
        let model = load(&files);
        let tokenizer = &model.info.tokenizer;
        let ids = tokenizer.encode(text).unwrap().ids;
        assert_eq!(tokenizer.vocabulary.text(&ids).trim_start(), text);
        // The vocabulary's hash must be the same whether or not the model has config files besides `tokenizer.json`. An
        // exploration that was saved before those files were downloaded must still open afterwards.
        let own_file: Vec<_> = files.into_iter().filter(|(name, _)| *name == "tokenizer.json").collect();
        assert_eq!(tokenizer.vocabulary.hash(), load(&own_file).info.tokenizer.vocabulary.hash());
        ids
    }

    #[test]
    fn tokens_that_only_the_other_files_declare_are_whole() {
        let config = |fields| [("tokenizer_config.json", fields)];
        let listed = json!({ "258": { "content": "<b>", "special": true }, "257": { "content": "<a>" } });
        assert_eq!(ids(&config(json!({ "added_tokens_decoder": listed })), "<b><a>"), [258, 257]);
        let named =
            json!({ "additional_special_tokens": ["<a>"], "pad_token": { "content": "<p>" }, "eos_token": "<e>" });
        assert_eq!(ids(&config(named), "<a><p><e>"), [259, 258, 257]);
        let older = [
            ("special_tokens_map.json", json!({ "additional_special_tokens": ["<a>"], "pad_token": "<p>" })),
            ("added_tokens.json", json!({ "<b>": 257 })),
        ];
        assert_eq!(ids(&older, "<a><b><p>"), [259, 257, 258]);
    }

    #[test]
    fn the_config_says_whether_a_space_goes_in_front() {
        let config =
            |class, adds| ("tokenizer_config.json", json!({ "tokenizer_class": class, "add_prefix_space": adds }));
        assert_eq!(ids(&[config("GPT2Tokenizer", true)], "a"), [220, 64]);
        assert_eq!(ids(&[config("PreTrainedTokenizerFast", true)], "a"), [64]);
        let llama = ("tokenizer.json", serde_json::from_str::<Value>(&sentencepiece()).unwrap());
        assert_eq!(ids(&[llama.clone(), config("LlamaTokenizer", false)], "Yes no"), [9, 12]);
        assert_eq!(ids(&[llama, config("LlamaTokenizerFast", true)], "Yes no"), [10, 12]);
    }
}
