//! What a scorer can do. Screens and commands ask this, and never which kind of back end it is.

use super::{Arithmetic, Prefix};
use crate::backend::{Host, ModelSpec};
use crate::kernels::Precision;
use crate::model::Kernels;
use crate::server::Server;
use crate::token::Chat;

#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Whether the scores depend on the text. If they don't, there is no prompt, and no continuation to follow.
    pub reads_text: bool,
    /// Whether the scorer can score a text that it hasn't scored before. A log can't.
    pub scores_new_text: bool,
    /// Whether scoring texts that nobody has asked for yet costs little, and changes no other score.
    pub looks_ahead: bool,
    /// Whether the scorer scores every token, also within a given text. A server shows its best few, and only for its
    /// own reply.
    pub scores_every_token: bool,
    /// Whether the model's tokens and chat template are known. Otherwise a prompt is held as words, and tokens are
    /// known by their text.
    pub shows_tokenizer: bool,
    /// Whether the back end samples and writes whole replies itself, in place of giving scores token by token.
    pub writes_replies: bool,
    /// Whether the scorer can go on from a part of a chat's reply.
    pub continues_reply: bool,
    /// Whether each score takes a request. That can cost money, so nothing is then scored unless the user asks.
    pub costs_requests: bool,
    /// Whether the server may belong to somebody else. The user is then told of every request beforehand.
    pub may_charge: bool,
    /// Whether a repeated request is sent among others, with the cache warm and cold, as on a server that the user
    /// hosts.
    pub adds_traffic: bool,
    /// Whether this program chooses the arithmetic. Otherwise the back end has its own, which can only be measured.
    pub takes_arithmetic: bool,
    /// Whether the model's weights are in memory here, so that unloading it frees memory and loses nothing.
    pub holds_weights: bool,
    /// Why the model's layers can't be read, if they can't.
    pub hidden_layers: Option<&'static str>,
    /// The precisions that the Lab sets side by side.
    pub precisions: [Precision; 4],
    /// The precision in which a busy server would run this model.
    pub served_in: Precision,
    pub(super) check_arithmetic: fn(&Arithmetic) -> Result<(), &'static str>,
}

impl Capabilities {
    /// Whether the scorer can go on from any token that follows this text.
    pub fn continues(&self, text: &Prefix) -> bool {
        let can_go_on =
            |chat: &Chat| self.continues_reply && (self.shows_tokenizer || chat.extras.constraint().is_none());
        self.reads_text && text.transcript.as_ref().is_none_or(|transcript| can_go_on(&transcript.chat))
    }

    /// Checks that the scorer can run under this arithmetic, and says why if it can't.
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
        Precision::Ggml => Err("ggml is how llama.cpp computes on a GGUF file; give --model one"),
        _ => Ok(()),
    },
};

const GGUF: Capabilities =
    Capabilities { precisions: Precision::OF_GGUF, served_in: Precision::Ggml, check_arithmetic: |_| Ok(()), ..LOCAL };

/// A server's capabilities before it has been probed.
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

/// Gives a server's capabilities as its probes have shown them so far.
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
            // Extra rows would change the last bits of the real ones.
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
