//! The chat formats that Ollama has built in for Gemma 4 and Qwen3.5. Ollama stores those models without a chat
//! template.

use crate::token::ReplyContent;
use crate::token::chat::{ASSISTANT, ChatMessage, SYSTEM, USER};

#[derive(Clone, Copy)]
pub enum Renderer {
    Gemma4,
    Qwen3_5,
}

impl Renderer {
    /// Returns the built-in chat format that has this name in an Ollama model's config, or `None` if neartie doesn't
    /// implement it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "gemma4" | "gemma4-small" => Some(Self::Gemma4),
            "qwen3.5" => Some(Self::Qwen3_5),
            _ => None,
        }
    }

    pub fn write(self, messages: &[&ChatMessage], thinks: bool) -> String {
        match self {
            Self::Gemma4 => for_gemma(messages, thinks),
            Self::Qwen3_5 => for_qwen(messages, thinks),
        }
    }
}

/// Formats the messages as a prompt for Gemma 4. That format calls the assistant "model", and turns thinking on with a
/// marker at the start of the system message.
fn for_gemma(messages: &[&ChatMessage], thinks: bool) -> String {
    let (system, turns) = match messages {
        [first, rest @ ..] if first.role == SYSTEM || first.role == "developer" => (Some(first.content.trim()), rest),
        all => (None, all),
    };
    let mut text = String::from("<bos>");
    if system.is_some() || thinks {
        let mark = if thinks { "<|think|>\n" } else { "" };
        text += &format!("<|turn>system\n{mark}{}<turn|>\n", system.unwrap_or_default());
    }
    for message in turns {
        text += &match &message.role[..] {
            ASSISTANT => format!("<|turn>model\n{}<turn|>\n", without_thinking(message)),
            role => format!("<|turn>{role}\n{}<turn|>\n", message.content.trim()),
        };
    }
    text + "<|turn>model\n"
}

/// Formats the messages as a prompt for Qwen3.5. A new reply always starts with a `<think>` block, which is closed at
/// once if `thinks` is `false`.
fn for_qwen(messages: &[&ChatMessage], thinks: bool) -> String {
    let mut text = String::new();
    for (index, message) in messages.iter().enumerate() {
        let is_last = index + 1 == messages.len();
        match &message.role[..] {
            ASSISTANT if is_last => {
                let thinking = if thinks { "<think>\n\n</think>\n\n" } else { "" };
                return format!("{text}<|im_start|>assistant\n{thinking}{}", without_thinking(message));
            }
            ASSISTANT => text += &format!("<|im_start|>assistant\n{}<|im_end|>\n", without_thinking(message)),
            role @ (SYSTEM | USER) => text += &format!("<|im_start|>{role}\n{}<|im_end|>\n", message.content.trim()),
            // Ollama leaves a message out of the prompt if its role isn't one of those that are handled above, and so
            // does this code.
            _ => {}
        }
    }
    let thinking = if thinks { "<think>\n" } else { "<think>\n\n</think>\n\n" };
    format!("{text}<|im_start|>assistant\n{thinking}")
}

/// Returns the text of an assistant's message without the thinking at its start. The model isn't shown its thinking
/// from earlier replies.
fn without_thinking(reply: &ChatMessage) -> &str {
    let answer_start = ReplyContent::end_of_thinking(&reply.content).unwrap_or(0);
    reply.content[answer_start..].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_has_its_own_switch_for_thinking_and_drops_earlier_thinking() {
        let write = |renderer: Renderer, earlier: &str, thinks| {
            let chat =
                [(USER, " Hi "), (ASSISTANT, earlier), (USER, "Go")].map(|(role, text)| ChatMessage::new(role, text));
            renderer.write(&chat.each_ref(), thinks)
        };
        let gemma = "<|turn>user\nHi<turn|>\n<|turn>model\nYes<turn|>\n<|turn>user\nGo<turn|>\n<|turn>model\n";
        assert_eq!(write(Renderer::Gemma4, "<|channel>thought\nHm<channel|>Yes", false), format!("<bos>{gemma}"));
        assert_eq!(write(Renderer::Gemma4, "Yes", true), format!("<bos><|turn>system\n<|think|>\n<turn|>\n{gemma}"));

        let qwen = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nYes<|im_end|>\n<|im_start|>user\nGo<|im_end|>\n\
                    <|im_start|>assistant\n<think>\n";
        assert_eq!(write(Renderer::Qwen3_5, "<think>Hm</think>\n\nYes", true), qwen);
        assert_eq!(write(Renderer::Qwen3_5, "Yes", false), format!("{qwen}\n</think>\n\n"));
    }
}
