//! Converts a vocabulary into the trie that the `llguidance` crate uses to find the tokens that a schema allows.

use std::fmt;
use std::sync::{Arc, OnceLock};

use llguidance::ParserFactory;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};

use super::{TokenId, Vocabulary};

/// The vocabulary as a trie for matching tokens against a schema. It is built only when a schema first needs it,
/// because that takes about a tenth of a second.
#[derive(Default)]
pub struct Trie(OnceLock<Result<Arc<ParserFactory>, String>>);

impl fmt::Debug for Trie {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Trie")
    }
}

impl Trie {
    pub fn parsers(&self, vocabulary: &Vocabulary) -> Result<Arc<ParserFactory>, String> {
        self.0.get_or_init(|| build(vocabulary)).clone()
    }
}

fn build(vocabulary: &Vocabulary) -> Result<Arc<ParserFactory>, String> {
    let ids = 0..vocabulary.len() as TokenId;
    let ends: Vec<TokenId> = ids.clone().filter(|&id| vocabulary.is_stop(id)).collect();
    let &first_end = ends.first().ok_or("a schema needs a model that has a token to end its reply with")?;
    // Tokens that end the reply are marked as special, so that `llguidance` doesn't accept them as ordinary text inside
    // a JSON string.
    let spelling = |id| {
        let mark: &[u8] = if ends.contains(&id) { &[TokTrie::SPECIAL_TOKEN_MARKER] } else { &[] };
        [mark, vocabulary.bytes(id)].concat()
    };
    let trie = TokTrie::from(&TokRxInfo::new(ids.end, first_end), &ids.map(spelling).collect::<Vec<_>>());
    // `ApproximateTokEnv`, from the `llguidance` library, doesn't require a text to be split into the tokens that the
    // model's tokenizer would choose. So every token that fits the schema stays allowed.
    let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie.with_eos_tokens(&ends)));
    let mut parsers = ParserFactory::new_simple(&tokens).map_err(|error| error.to_string())?;
    parsers.quiet();
    Ok(Arc::new(parsers))
}
