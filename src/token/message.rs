//! The parts of a model's reply: its thinking (the reasoning that it writes before it answers), its text, its tool
//! calls, and any refusal.

use serde::{Deserialize, Serialize};

/// The pairs of markers that different models write at the start and at the end of their thinking.
const THINKING_MARKS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ReplyContent {
    pub text: String,
    pub thinking: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

/// A call to a tool in a model's reply. The call's id isn't stored, because it differs in every reply even when the
/// call is the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    pub arguments: String,
}

/// Gemma 4 thinks if its prompt has this mark at the start of the system's turn.
const THINKING_SWITCH: &str = "<|think|>";

/// Whether the prompt `text` makes the model start its reply by thinking. Only the two ends of the text matter.
pub fn starts_by_thinking(text: &str) -> bool {
    let is_switched_on = text.split_once("<|turn>system\n").is_some_and(|(_, turn)| turn.starts_with(THINKING_SWITCH));
    is_switched_on || THINKING_MARKS.iter().any(|(open, _)| text.trim_end().ends_with(open))
}

impl ReplyContent {
    /// Splits a model's raw reply into its thinking and the rest of its text. `before` is the end of the prompt, and is
    /// needed because the chat template may have written the marker that starts the thinking, such as `<think>`.
    pub fn parse(before: &str, reply: &str) -> Self {
        for (open, close) in THINKING_MARKS {
            let opened_before = before.trim_end().ends_with(open).then_some(reply);
            let Some(inside) = reply.trim_start().strip_prefix(open).or(opened_before) else { continue };
            let (thinking, text) = inside.split_once(close).unwrap_or((inside, ""));
            return Self { text: text.trim_start().into(), thinking: Some(thinking.trim().into()), ..Self::default() };
        }
        // If the reply has a marker that ends the thinking, such as `</think>`, but no marker that starts it, the chat
        // template wrote the starting marker. That happens with a server, where neartie can't see the prompt that the
        // template produced.
        match THINKING_MARKS.iter().find(|(open, close)| reply.contains(close) && !reply.contains(open)) {
            Some((open, _)) => Self::parse(open, reply),
            None => Self { text: reply.into(), ..Self::default() },
        }
    }

    /// Returns the byte offset in `reply` just after the marker that ends the model's thinking, or `None` if there is
    /// no such marker.
    pub fn end_of_thinking(reply: &str) -> Option<usize> {
        THINKING_MARKS.iter().find_map(|(_, close)| Some(reply.find(close)? + close.len()))
    }

    /// Returns the reply without its thinking, as one string: the text, followed by each tool call in the form
    /// `name(arguments)`.
    pub fn answer(&self) -> String {
        let calls = self.tool_calls.iter().map(|ToolCall { name, arguments }| format!("{name}({arguments})"));
        Some(self.text.clone()).filter(|text| !text.is_empty()).into_iter().chain(calls).collect::<Vec<_>>().join(" ")
    }

    pub fn ends_in_thinking(&self) -> bool {
        self.thinking.is_some() && self.refusal.is_none() && self.answer().trim().is_empty()
    }

    /// Returns a message that says why the reply has no answer: it is a refusal, it ended during the thinking, or it is
    /// empty. Returns `None` if the reply has text or a tool call.
    pub fn why_no_answer(&self) -> Option<&'static str> {
        if self.refusal.is_some() {
            Some("the model refused")
        } else if self.ends_in_thinking() {
            Some("the reply ended inside its thinking; raise -n, or try --think off")
        } else {
            self.answer().is_empty().then_some("the reply is empty")
        }
    }

    /// Returns the whole reply as one string for display, with its thinking and any refusal labelled as such.
    pub fn shown(&self) -> String {
        let thinking = self.thinking.as_ref().map(|thinking| format!("‹thinking: {thinking}› "));
        let refusal = self.refusal.as_ref().map(|refusal| format!("‹refusal: {refusal}›"));
        [thinking, Some(self.answer()), refusal].into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_told_from_the_answer_wherever_it_was_opened() {
        for (before, reply, thinking, text) in [
            ("", " Yes", None, " Yes"),
            ("", "<think>\nNo?\n</think>\n\nYes", Some("No?"), "Yes"),
            ("assistant\n<think>\n", "No?</think>Yes", Some("No?"), "Yes"),
            ("", "No?</think>Yes", Some("No?"), "Yes"),
            ("", "<|channel>thought\nNo?\n<channel|>Yes", Some("No?"), "Yes"),
            ("<think>\n", "Yes, or", Some("Yes, or"), ""),
            ("<think>\n\n</think>\n\n", "Yes", None, "Yes"),
            ("", "Use <think> and </think>", None, "Use <think> and </think>"),
        ] {
            let message = ReplyContent::parse(before, reply);
            assert_eq!((message.thinking.as_deref(), &message.text[..]), (thinking, text), "{reply}");
            assert_eq!(message.why_no_answer().is_some(), text.is_empty());
        }
    }
}
