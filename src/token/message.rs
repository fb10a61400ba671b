//! What a reply says: its thinking, its text, its tool calls, or a refusal.

use serde::{Deserialize, Serialize};

/// How models mark the start and the end of their thinking.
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

/// Without its id, which is new in every reply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    pub arguments: String,
}

impl ReplyContent {
    /// From a reply as the model wrote it. `before` is the end of the prompt, where a template may open the thinking.
    pub fn parse(before: &str, reply: &str) -> Self {
        for (open, close) in THINKING_MARKS {
            let opened_before = before.trim_end().ends_with(open).then_some(reply);
            let Some(inside) = reply.trim_start().strip_prefix(open).or(opened_before) else { continue };
            let (thinking, text) = inside.split_once(close).unwrap_or((inside, ""));
            return Self { text: text.trim_start().into(), thinking: Some(thinking.trim().into()), ..Self::default() };
        }
        // A server doesn't show that its template has opened the thinking.
        match THINKING_MARKS.iter().find(|(open, close)| reply.contains(close) && !reply.contains(open)) {
            Some((open, _)) => Self::parse(open, reply),
            None => Self { text: reply.into(), ..Self::default() },
        }
    }

    /// The byte after the first mark that ends a thinking.
    pub fn end_of_thinking(reply: &str) -> Option<usize> {
        THINKING_MARKS.iter().find_map(|(_, close)| Some(reply.find(close)? + close.len()))
    }

    /// The text, and each tool call as `name(arguments)`.
    pub fn answer(&self) -> String {
        let calls = self.tool_calls.iter().map(|ToolCall { name, arguments }| format!("{name}({arguments})"));
        Some(self.text.clone()).filter(|text| !text.is_empty()).into_iter().chain(calls).collect::<Vec<_>>().join(" ")
    }

    pub fn ends_in_thinking(&self) -> bool {
        self.thinking.is_some() && self.refusal.is_none() && self.answer().trim().is_empty()
    }

    /// `None` if it has an answer.
    pub fn why_no_answer(&self) -> Option<&'static str> {
        if self.refusal.is_some() {
            Some("the model refused")
        } else if self.ends_in_thinking() {
            Some("the reply ended inside its thinking; raise -n, or try --think off")
        } else {
            self.answer().is_empty().then_some("the reply is empty")
        }
    }

    /// All of it, for people to read.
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
