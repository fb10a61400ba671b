//! Turns prompts and chats into token ids. It also builds the table of each token's exact bytes, because the `decode`
//! method of the `tokenizers` crate loses the bytes of partial characters.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokenizers::DecoderWrapper;

use super::config::TokenizerConfig;
use super::splitter::Splitter;
use super::template::{ChatTemplate, Rendered};
use super::{
    Chat, ConfigFiles, GgufTokens, Learned, OllamaTemplate, TokenId, TokenizerFiles, Transcript, Vocabulary,
    is_end_token, starts_by_thinking,
};
use crate::limits;
use crate::text::format::count;

pub struct Tokenizer {
    /// The part that splits text into token ids. It is `None` for a server, which does its own tokenising. neartie then
    /// stores a prompt as one stand-in token for each word.
    inner: Option<Splitter>,
    /// The start token that is put before every prompt and chat, as llama.cpp does, unless the text already begins with
    /// that token. It is `None` if the model needs no such token, and for every model that isn't from a GGUF file.
    always_first: Option<TokenId>,
    pub vocabulary: Arc<Vocabulary>,
    /// The model's start token, which is used as the whole prompt when the user's prompt is empty.
    start: Option<TokenId>,
    context: usize,
    /// The model's chat template, `None` if it has none, or the error from loading it. The error is kept until a chat
    /// needs the template, so that plain prompts still work.
    template: Result<Option<ChatTemplate>, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub ids: Vec<TokenId>,
    /// A warning for the user about how the prompt was tokenised, for example that it ends in a space.
    pub warning: Option<&'static str>,
    pub transcript: Option<Arc<Transcript>>,
}

const EMPTY: &str = "The prompt is empty, so the model starts from its end-of-text token.";
const FINAL_SPACE: &str = "The final space skews the prediction: most words bring their own space.";
const THINKS_FIRST: &str = "The model thinks first, so its first tokens aren't its answer. --think off skips that.";
const NO_BREAK_SPACE: &str = "The prompt has a no-break space, which looks like a space but is another token.";
const COMBINING_ACCENT: &str = "The prompt has an accent stored apart from its letter, which can give other tokens.";
const CHANGED: &str = "The prompt didn't survive tokenising: the model sees a different text.";

/// Returns a warning if `text` has a no-break space or a combining accent. On screen these look like ordinary
/// characters, but they give different tokens.
fn lookalike_warning(text: &str) -> Option<&'static str> {
    text.chars().find_map(|character| match character {
        '\u{a0}' => Some(NO_BREAK_SPACE),
        '\u{300}'..='\u{36f}' => Some(COMBINING_ACCENT),
        _ => None,
    })
}

impl Tokenizer {
    pub fn load(
        files: &TokenizerFiles,
        config_files: &ConfigFiles,
        size: usize,
        context: usize,
        start: Option<TokenId>,
        stops: &[TokenId],
    ) -> Result<Self> {
        let config = TokenizerConfig::read(config_files)?;
        let mut inner = files.read(&config, start, stops)?;
        let byte_level = inner.get_decoder().is_none_or(is_byte_level).then(byte_alphabet);
        let added = inner.get_added_tokens_decoder();
        let tokens = (0..size as TokenId).map(|id| match (added.get(&id), inner.id_to_token(id), &byte_level) {
            (Some(token), ..) => token.content.clone().into_bytes(),
            (None, Some(token), Some(alphabet)) => token.chars().filter_map(|c| alphabet.get(&c).copied()).collect(),
            (None, Some(token), None) => sentencepiece_bytes(&token),
            (None, None, _) => Vec::new(),
        });
        let tokens: Vec<Vec<u8>> = tokens.collect();
        config.apply_to(&mut inner)?;
        let added = inner.get_added_tokens_decoder();
        let is_new = |id: TokenId| tokens.get(id as usize).is_some_and(Vec::is_empty);
        let declared =
            added.iter().filter(|&(&id, _)| is_new(id)).map(|(&id, token)| (id, token.content.clone())).collect();

        let named = [("bos_token", start), ("eos_token", stops.first().copied())];
        let named = named.into_iter().filter_map(|(name, id)| Some((name.into(), inner.id_to_token(id?)?)));
        let template = ChatTemplate::read(&config, config_files.template.as_deref(), named.collect())
            .map_err(|error| format!("{error:#}"));

        let (mut end_tokens, text_stops): (Vec<TokenId>, _) = stops.iter().partition(|id| added.contains_key(id));
        // The config of a fine-tuned chat model often lists only its base model's end-of-text token. So the special
        // token that the chat template writes after an assistant's message is treated as an end-of-text token too.
        let after_reply = template.iter().flatten().find_map(ChatTemplate::after_reply).unwrap_or_default();
        let ends_turn = added.iter().filter(|(_, token)| token.special && after_reply.starts_with(&token.content));
        end_tokens.extend(ends_turn.map(|(id, _)| id).filter(|id| !stops.contains(id)));
        let vocabulary =
            Arc::new(Vocabulary::new(tokens, end_tokens).also_stopping_at(text_stops).also_naming(declared));
        Ok(Self {
            inner: Some(Splitter::Library(Box::new(inner))),
            always_first: None,
            vocabulary,
            start,
            context,
            template,
        })
    }

    pub fn of_gguf(file: &GgufTokens, context: usize) -> Result<Self> {
        let (splitter, always_first) = file.splitter()?;
        let named = [("bos_token", file.start), ("eos_token", file.stops.first().copied())];
        let named =
            named.into_iter().filter_map(|(name, id)| Some((name.into(), file.tokens[id? as usize].to_string())));
        Ok(Self {
            inner: Some(splitter),
            always_first,
            vocabulary: Arc::new(Vocabulary::new(file.bytes(), file.end_tokens())),
            start: file.start.or(file.stops.first().copied()),
            context,
            template: Ok(ChatTemplate::of_sources(file.template, file.tool_template, named.collect())),
        })
    }

    /// Returns this tokenizer with Ollama's chat template in place of the one from the GGUF file. If `template` is an
    /// error, any later chat fails with that error.
    pub fn chatting_as_ollama(self, template: Result<OllamaTemplate>) -> Self {
        let template = template.map(|template| Some(ChatTemplate::Ollama(template)));
        Self { template: template.map_err(|error| format!("{error:#}")), ..self }
    }

    pub fn of_server(learned: Arc<Learned>) -> Self {
        let vocabulary = Arc::new(Vocabulary::of_server(learned));
        Self { inner: None, always_first: None, vocabulary, start: None, context: limits::CONTEXT, template: Ok(None) }
    }

    fn inner(&self) -> Result<&Splitter> {
        self.inner.as_ref().context("a server keeps its tokenizer to itself")
    }

    pub fn encode(&self, text: &str) -> Result<Prompt> {
        let prompt = self.encode_any_length(text)?;
        self.check(&prompt.ids)?;
        Ok(prompt)
    }

    /// Tokenises `text` as a prompt, like `encode`, but without checking that it fits in the model's context. It is for
    /// long texts that the model reads in several parts.
    pub fn encode_any_length(&self, text: &str) -> Result<Prompt> {
        let mut ids = match self.vocabulary.learned() {
            Some(learned) => learned.learn_words(text),
            None => self.inner()?.ids(text, true).context("can't tokenise the prompt")?,
        };
        ids.splice(..0, self.always_first.filter(|first| ids.first() != Some(first)));
        let seen: Vec<u8> = ids.iter().flat_map(|&id| self.vocabulary.bytes(id)).copied().collect();
        if ids.is_empty() {
            ids.extend(self.start);
        }
        // The user is warned if the tokens' bytes (`seen`) differ from `text`. The check asks only that they end with
        // `text`, because a tokenizer may harmlessly put a start token and a space in front.
        let warning = match text {
            "" => Some(EMPTY),
            _ if !seen.ends_with(text.as_bytes()) => Some(CHANGED),
            _ if text.ends_with(' ') => Some(FINAL_SPACE),
            _ => lookalike_warning(text),
        };
        Ok(Prompt { ids, warning, transcript: None })
    }

    /// Tokenises `text` as it would be in the middle of a longer text, with no start token or space added. Returns
    /// `None` if the tokenizer can't produce tokens with exactly these bytes.
    pub fn encode_piece(&self, text: &str) -> Option<Vec<TokenId>> {
        // Many tokenizers add a space before a text's first word, but not after a line break. So if tokenising the text
        // alone gives the wrong bytes, it is tokenised again with a line break in front, and the line break's tokens
        // are dropped.
        ["", "\n"].into_iter().find_map(|before| {
            let ids = self.inner.as_ref()?.ids(&format!("{before}{text}"), false).ok()?;
            let spells_text =
                |ids: &&[TokenId]| ids.iter().flat_map(|&id| self.vocabulary.bytes(id)).eq(text.as_bytes());
            (0..ids.len()).map(|first| &ids[first..]).find(spells_text).map(Vec::from)
        })
    }

    /// Converts one token from a log of a server's replies into this model's token ids. The logged token may be a whole
    /// word or come from another model, so `id` is kept only if it has the same bytes in this vocabulary. Otherwise the
    /// tokens are found from `bytes`.
    pub fn tokens_of_logged(&self, id: TokenId, bytes: &[u8]) -> Result<Vec<TokenId>> {
        let vocabulary = &self.vocabulary;
        let is_same =
            vocabulary.contains(id) && (vocabulary.bytes(id) == bytes || bytes.is_empty() && vocabulary.is_stop(id));
        let text = String::from_utf8_lossy(bytes);
        Ok(match vocabulary.learned() {
            Some(learned) => vec![learned.learn(bytes)],
            None if is_same => vec![id],
            None if is_end_token(bytes) => Vec::from_iter(vocabulary.end_token()),
            None if let Some(&id) = vocabulary.spelled(&text).first() => vec![id],
            None => self.encode_piece(&text).with_context(|| format!("the model has no tokens for “{text}”"))?,
        })
    }

    /// Whether `id` is the model's start token, which marks the beginning of a text.
    pub fn is_start(&self, id: TokenId) -> bool {
        self.start == Some(id)
    }

    /// Whether the model has a chat template. This is also `true` if the template failed to load, and for a server,
    /// which applies its own.
    pub fn has_template(&self) -> bool {
        self.inner.is_none() || !matches!(self.template, Ok(None))
    }

    /// Applies the chat template to `chat`, and tokenises the result. The template writes the special tokens itself, so
    /// none is added, except that a GGUF model gets its start token (`always_first`) if the template left it out.
    pub fn encode_chat(&self, chat: &Chat) -> Result<Prompt> {
        chat.check()?;
        if let Some(learned) = self.vocabulary.learned() {
            let (ids, transcript) = chat.in_words(learned);
            self.check(&ids)?;
            return Ok(Prompt { ids, warning: None, transcript: Some(Arc::new(transcript)) });
        }
        let template = self.template.as_ref().map_err(|error| anyhow!("{error}"))?;
        let Rendered { text, spans } = template.as_ref().context("the model has no chat template")?.render(chat)?;
        let mut tokens = self.inner()?.split(&text).context("can't tokenise the chat")?;
        let first = self.always_first.filter(|&first| tokens.first().is_some_and(|(id, _)| *id != first));
        tokens.splice(..0, first.map(|id| (id, 0..0)));
        let (ids, offsets): (Vec<TokenId>, Vec<Range<usize>>) = tokens.into_iter().unzip();
        ensure!(!ids.is_empty(), "the model's chat template writes nothing for these messages");
        self.check(&ids)?;

        let turn = |span: &Range<usize>| {
            let first = offsets.partition_point(|token| token.end <= span.start);
            if span.is_empty() { 0..0 } else { first..offsets.partition_point(|token| token.start < span.end) }
        };
        let transcript = Transcript { chat: chat.clone(), turns: spans.iter().map(turn).collect(), length: ids.len() };
        let warning = match chat.reply_start() {
            Some(_) if text.ends_with(' ') => Some(FINAL_SPACE),
            None if starts_by_thinking(&text) => Some(THINKS_FIRST),
            _ => lookalike_warning(chat.question()),
        };
        Ok(Prompt { ids, warning, transcript: Some(Arc::new(transcript)) })
    }

    /// Returns the text that a user would type to get the tokens `ids`. It leaves out any start token and leading space
    /// that `encode` would add again.
    pub fn editable(&self, ids: &[TokenId]) -> String {
        let text = |ids: &[TokenId]| {
            let bytes: Vec<u8> = ids.iter().flat_map(|&id| self.vocabulary.bytes(id)).copied().collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let rest = text(ids.get(1..).unwrap_or_default());
        let gives_ids = |text: &&str| self.encode(text).is_ok_and(|prompt| prompt.ids == ids);
        [rest.strip_prefix(' ').unwrap_or(&rest), &rest]
            .into_iter()
            .find(gives_ids)
            .map_or_else(|| text(ids), str::to_owned)
    }

    /// Checks that `ids` is a valid prompt for the model: it isn't empty, it fits in the context, and every id is in
    /// the vocabulary.
    pub fn check(&self, ids: &[TokenId]) -> Result<()> {
        ensure!(!ids.is_empty(), "the prompt is empty and this model names no start token; type some text");
        ensure!(
            ids.len() <= self.context,
            "the prompt has {} tokens and the model reads at most {}; shorten it",
            count(ids.len()),
            count(self.context)
        );
        match ids.iter().find(|&&id| !self.vocabulary.contains(id)) {
            Some(id) => {
                bail!("id {id} is past the vocabulary: ids go from 0 to {}", self.vocabulary.len().saturating_sub(1))
            }
            None => Ok(()),
        }
    }
}

fn is_byte_level(decoder: &DecoderWrapper) -> bool {
    match decoder {
        DecoderWrapper::Sequence(sequence) => sequence.get_decoders().iter().any(is_byte_level),
        other => matches!(other, DecoderWrapper::ByteLevel(_)),
    }
}

/// Returns the table from each character in a byte-level BPE token to the byte that it stands for. A printable byte is
/// written as itself, and the other bytes as the characters from U+0100 onwards, in order.
pub fn byte_alphabet() -> HashMap<char, u8> {
    let (plain, others): (Vec<u8>, Vec<u8>) = (0..=255).partition(|b| matches!(b, 33..=126 | 161..=172 | 174..=255));
    plain.into_iter().map(|byte| (char::from(byte), byte)).chain(('\u{100}'..).zip(others)).collect()
}

pub fn sentencepiece_bytes(token: &str) -> Vec<u8> {
    let hex = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
    match hex.and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
        Some(byte) => vec![byte],
        None => token.replace('▁', " ").into_bytes(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Tiny, gpt2, sentencepiece, smollm2};

    #[test]
    fn a_character_in_three_tokens_has_three_labels_and_one_piece() -> Result<()> {
        let tokenizer = &gpt2().info.tokenizer;
        let ids = tokenizer.encode("🤗")?.ids;
        assert_eq!(ids, [8582, 97, 245]);
        let vocabulary = &tokenizer.vocabulary;
        assert_eq!(ids.iter().map(|&id| vocabulary.label(id)).collect::<Vec<_>>(), ["‹F0›‹9F›", "‹A4›", "‹97›"]);
        assert_eq!(vocabulary.pieces(&ids), ["", "", "🤗"]);
        assert_eq!(vocabulary.pieces(&ids[..2]).concat(), "‹F0›‹9F›‹A4›");
        Ok(())
    }

    #[test]
    fn odd_prompts_are_explained() -> Result<()> {
        let tokenizer = &gpt2().info.tokenizer;
        assert_eq!(tokenizer.encode("")?, Prompt { ids: vec![50256], warning: Some(EMPTY), transcript: None });
        assert_eq!(tokenizer.encode("The cat sat on the ")?.warning, Some(FINAL_SPACE));
        assert_eq!(tokenizer.encode("<|endoftext|>")?, Prompt { ids: vec![50256], ..Prompt::default() });
        assert_eq!(tokenizer.vocabulary.label(50256), "<|endoftext|>");
        assert_eq!(tokenizer.encode("a\x04b")?.warning, None);
        assert_eq!(smollm2().info.tokenizer.encode("a\x04b")?.warning, Some(CHANGED));
        Ok(())
    }

    #[test]
    fn no_label_holds_a_control_or_is_invisible() {
        use unicode_width::UnicodeWidthStr;
        for vocabulary in [&gpt2().info.tokenizer.vocabulary, &smollm2().info.tokenizer.vocabulary] {
            for id in 0..vocabulary.len() as TokenId {
                let label = vocabulary.label(id);
                assert!(label.width() > 0 && !label.contains(crate::text::is_control), "{id}: {label:?}");
            }
        }
    }

    #[test]
    fn a_piece_has_just_its_own_bytes_although_the_tokenizer_puts_a_space_in_front() {
        let model = Tiny::llama().load_beside(&[("tokenizer.json", &sentencepiece())]);
        let tokenizer = &model.info.tokenizer;
        let labels = |text| -> Vec<String> {
            tokenizer.encode_piece(text).unwrap().into_iter().map(|id| tokenizer.vocabulary.label(id)).collect()
        };
        assert_eq!(["Yes", " Yes", "ee"].map(labels), [vec!["Yes"], vec!["␣Yes"], vec!["e", "e"]]);
        assert_eq!(tokenizer.encode_piece("é"), None);
    }

    #[test]
    fn sentencepiece_tokens_give_their_bytes() {
        assert_eq!(sentencepiece_bytes("▁the"), b" the");
        assert_eq!(sentencepiece_bytes("<0xF0>"), [0xF0]);
    }
}
