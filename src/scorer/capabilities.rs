//! Describes what each source of scores can do, be it a local model, a server, a log or typed-in scores. Screens and
//! commands check the flags in `Capabilities`, and never test which kind of source they have.

use super::{Arithmetic, Prefix};
use crate::backend::{Host, ModelSpec};
use crate::kernels::Precision;
use crate::model::Kernels;
use crate::server::Server;
use crate::token::Chat;

#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Whether the scores depend on the text so far. It is `false` for typed-in scores, which are a fixed list and need
    /// no prompt.
    pub reads_text: bool,
    /// Whether scores can be had for any new text. It is `false` for a log of a server's replies, which has only the
    /// scores that it recorded.
    pub scores_new_text: bool,
    /// Whether neartie may score likely continuations in advance, before the user asks for them. It is `true` only if
    /// that extra work is cheap and can't change the scores that the user did ask for.
    pub looks_ahead: bool,
    /// Whether logits are available for the whole vocabulary, at every position of a given text. It is `false` for a
    /// server, which shows only its best few tokens, and only within its own reply.
    pub scores_every_token: bool,
    /// Whether neartie has the model's tokenizer and chat template. If it doesn't, as with a server, a prompt is stored
    /// as a list of words, and tokens are identified by their text.
    pub shows_tokenizer: bool,
    /// Whether the model's host samples and writes whole replies itself, as a server does. Otherwise neartie gets the
    /// scores and chooses each token.
    pub writes_replies: bool,
    /// Whether the model can be given the beginning of a chat reply, and continue from there.
    pub continues_reply: bool,
    /// Whether getting scores takes a request to a server. Requests can cost money, so nothing is then scored unless
    /// the user asks. This flag is also `true` for a log of a server's replies, although reading a log sends no
    /// requests.
    pub costs_requests: bool,
    /// Whether the server may belong to somebody else, and so may charge for requests. The user is then told of every
    /// request beforehand.
    pub may_charge: bool,
    /// Whether neartie varies the server's load when it repeats a request: it sends other requests at the same time,
    /// and tries with the server's cache both warm and cold. By default this is done only on a server that the user
    /// hosts.
    pub adds_traffic: bool,
    /// Whether neartie chooses the arithmetic. It is `false` for a server or a log, whose arithmetic can only be
    /// measured.
    pub takes_arithmetic: bool,
    /// Whether the model's weights are in this process's memory. Unloading such a model frees memory, and loses nothing
    /// that can't be loaded again.
    pub holds_weights: bool,
    /// The message that tells the user why the model's individual layers can't be inspected. It is `None` if they can
    /// be.
    pub hidden_layers: Option<&'static str>,
    /// The four precisions that the Lab screen compares side by side for this model.
    pub precisions: [Precision; 4],
    /// The precision that is used when neartie simulates a busy server running this model.
    pub served_in: Precision,
    pub(super) check_arithmetic: fn(&Arithmetic) -> Result<(), &'static str>,
}

impl Capabilities {
    /// Whether the model can continue `text` with any next token that neartie picks. If `text` is a chat, the model
    /// must be able to continue a partly written reply. On a server, the chat's request must also have no constraints
    /// such as a schema.
    pub fn continues(&self, text: &Prefix) -> bool {
        let can_go_on =
            |chat: &Chat| self.continues_reply && (self.shows_tokenizer || chat.extras.constraint().is_none());
        self.reads_text && text.transcript.as_ref().is_none_or(|transcript| can_go_on(&transcript.chat))
    }

    /// Checks that scores can be computed with this arithmetic. If they can't, the error is a message for the user that
    /// says why.
    pub fn check(&self, arithmetic: &Arithmetic) -> Result<(), &'static str> {
        (self.check_arithmetic)(arithmetic)
    }
}

const LOCAL: Capabilities = Capabilities {
    reads_text: true,
    looks_ahead: true,
    scores_new_text: true,
    scores_every_token: true,
    shows_tokenizer: true,
    writes_replies: false,
    takes_arithmetic: true,
    holds_weights: true,
    continues_reply: true,
    costs_requests: false,
    may_charge: false,
    adds_traffic: false,
    hidden_layers: None,
    precisions: Precision::ALL,
    served_in: Precision::Bf16,
    check_arithmetic: |arithmetic| match arithmetic.precision {
        Precision::Ggml => Err("ggml is how llama.cpp computes on a GGUF file, so --model must name such a file"),
        _ => Ok(()),
    },
};

const GGUF: Capabilities =
    Capabilities { precisions: Precision::OF_GGUF, served_in: Precision::Ggml, check_arithmetic: |_| Ok(()), ..LOCAL };

/// The capabilities that are assumed for a server until test requests have shown what it supports.
const SERVER: Capabilities = Capabilities {
    reads_text: true,
    looks_ahead: false,
    scores_new_text: true,
    scores_every_token: false,
    shows_tokenizer: false,
    writes_replies: true,
    takes_arithmetic: false,
    holds_weights: false,
    continues_reply: false,
    costs_requests: true,
    may_charge: true,
    adds_traffic: false,
    hidden_layers: Some("a server doesn't show its layers; that takes a local model"),
    precisions: Precision::ALL,
    served_in: Precision::Bf16,
    check_arithmetic: |arithmetic| {
        if !arithmetic.is_default() {
            return Err(
                "a server has its own arithmetic and its own load, so --busy, precision, split and noise don't apply",
            );
        }
        Ok(())
    },
};

pub(super) const LOG: Capabilities =
    Capabilities { scores_new_text: false, writes_replies: false, may_charge: false, ..SERVER };

pub(super) const TYPED: Capabilities = Capabilities {
    reads_text: false,
    hidden_layers: Some("typed-in scores have no layers; that takes a model and a prompt"),
    check_arithmetic: |arithmetic| {
        if arithmetic.split > 1
            || arithmetic.busy
            || matches!(arithmetic.precision, Precision::Int8 | Precision::Int4 | Precision::Ggml)
        {
            return Err(
                "splits, a busy server and quantisation act inside a model, and typed-in scores have none; try noise or bf16",
            );
        }
        Ok(())
    },
    ..LOCAL
};

pub(super) fn of_model(spec: &ModelSpec) -> Capabilities {
    match spec.host {
        Host::Local if spec.is_gguf() => GGUF,
        Host::Local => local(spec.kernels),
        Host::Server(_) => SERVER,
        Host::Log => LOG,
    }
}

/// Returns a server's capabilities, using what neartie's test requests to it have shown so far.
pub(super) fn of_server(server: &Server) -> Capabilities {
    Capabilities {
        continues_reply: server.continues_reply(),
        may_charge: !server.is_users_own(),
        adds_traffic: server.adds_traffic(),
        ..SERVER
    }
}

fn local(kernels: Kernels) -> Capabilities {
    match kernels {
        Kernels::Exact => LOCAL,
        Kernels::Stock => Capabilities {
            // Under `--kernels stock`, neartie doesn't score likely continuations before the user asks for them. With
            // those kernels, extra tokens in a batch would change the last bits of the logits that the user did ask
            // for.
            looks_ahead: false,
            hidden_layers: Some("--kernels stock doesn't show the layers; leave it out"),
            check_arithmetic: |arithmetic| {
                if arithmetic.split > 1 || arithmetic.busy || arithmetic.precision != Precision::F32 {
                    return Err("--kernels stock is f32 without a split; leave it out to try other arithmetics");
                }
                Ok(())
            },
            ..LOCAL
        },
    }
}
