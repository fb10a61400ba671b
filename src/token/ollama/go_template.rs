//! Renders an Ollama model's chat template, which is written in Go's template language, with the variables that Ollama
//! would give it.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use gotmpl::{Template, Value};
use jiff::civil::Date;

use super::WAY_OUT;
use crate::token::chat::{ASSISTANT, ChatMessage, SYSTEM, USER};

/// A private-use Unicode character that serves as a marker. It is passed to the chat template at the end of the
/// assistant's reply, to find where that reply ends in the template's output.
const REPLY_MARK: char = '\u{F8FC}';
/// The limit on the iterations of a template's `range` loops, which stops a runaway template. Real templates loop over
/// the messages only once or twice.
const MOST_ROUNDS: u64 = 100_000;

pub struct GoTemplate {
    pub source: String,
}

/// One exchange of a chat: a system message, a user's message and the assistant's reply. Older Ollama templates don't
/// loop over the messages, and are run once for each such exchange.
#[derive(Default)]
struct Turn {
    system: String,
    prompt: String,
    response: String,
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> BTreeMap<String, Value> {
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl GoTemplate {
    /// Renders `messages` into the prompt that the model reads. `think` says whether the request turns the model's
    /// thinking on or off, and is `None` if the request doesn't say.
    pub fn write(&self, messages: &[&ChatMessage], think: Option<bool>, today: Date) -> Result<String> {
        let template = self.parsed(today)?;
        let shared = self.switches(think)?;
        let run = |own: BTreeMap<String, Value>| {
            let fields: BTreeMap<String, Value> = shared.clone().into_iter().chain(own).collect();
            template
                .execute_to_string(&fields.into())
                .map_err(|error| anyhow!("Ollama's template fails here: {error}; {WAY_OUT}"))
        };
        let messages = joined(messages);
        if self.source.contains(".Messages") { run(as_list(&messages)) } else { self.turn_by_turn(&messages, &run) }
    }

    fn parsed(&self, today: Date) -> Result<Template> {
        let date = |date: Date| move |_: &[Value]| Ok(Value::from(date.to_string()));
        // If a template never refers to the reply or the messages, Ollama appends `{{ .Response }}` to it, and so does
        // this code.
        let has_reply = self.source.contains(".Messages") || self.source.contains(".Response");
        let source = format!("{}{}", self.source, if has_reply { "" } else { "{{ .Response }}" });
        Template::new("ollama")
            .max_range_iters(MOST_ROUNDS)
            .func("currentDate", date(today))
            .func("yesterdayDate", date(today.yesterday()?))
            // These two functions of Ollama's template language are stubs, so that templates which name them can be
            // parsed. Templates call them only to describe tools that the model may call, and a chat with tools is
            // refused before it gets here.
            .func("json", |_| Ok(Value::from("null")))
            .func("toTypeScriptType", |_| Ok(Value::from("any")))
            .parse(&source)
            .map_err(|error| anyhow!("Ollama's template can't be read: {error}; {WAY_OUT}"))
    }

    /// Returns the variables for an Ollama chat template that don't depend on the messages. `asked` says whether the
    /// request turns the model's thinking on or off. If it is `None`, thinking is on if the template supports it.
    fn switches(&self, asked: Option<bool>) -> Result<BTreeMap<String, Value>> {
        let can_think = self.source.contains(".Think");
        let think = asked.or(can_think.then_some(true));
        ensure!(can_think || think != Some(true), "Ollama's template has no switch for thinking; drop --think");
        Ok(object([
            ("Think", Value::Bool(think == Some(true))),
            ("IsThinkSet", Value::Bool(think.is_some())),
            ("ThinkLevel", "".into()),
            ("Tools", Vec::new().into()),
        ]))
    }

    /// Renders a chat with an older kind of Ollama template, which handles only one user's message and its reply at a
    /// time. The template's outputs are joined, and the last output is cut off at the point where the model is to
    /// continue.
    fn turn_by_turn(
        &self,
        messages: &[ChatMessage],
        run: &dyn Fn(BTreeMap<String, Value>) -> Result<String>,
    ) -> Result<String> {
        let write = |turn: &Turn, response: &str| {
            run(object([
                ("System", turn.system[..].into()),
                ("Prompt", turn.prompt[..].into()),
                ("Response", response.into()),
            ]))
        };
        let (mut text, mut turn) = (String::new(), Turn::default());
        for ChatMessage { role, content, .. } in messages {
            let starts_turn = match &role[..] {
                SYSTEM => !turn.prompt.is_empty() || !turn.response.is_empty(),
                USER => !turn.response.is_empty(),
                _ => false,
            };
            if starts_turn {
                text += &write(&turn, &turn.response)?;
                turn = Turn::default();
            }
            match &role[..] {
                SYSTEM => turn.system.clone_from(content),
                USER => turn.prompt.clone_from(content),
                ASSISTANT => turn.response.clone_from(content),
                _ => {}
            }
        }
        let marked = write(&turn, &format!("{}{REPLY_MARK}", turn.response))?;
        let start = marked.rsplit_once(REPLY_MARK).map_or(&marked[..], |(start, _)| start);
        ensure!(
            write(&turn, &turn.response)?.starts_with(start),
            "what Ollama's template writes before a reply depends on that reply; {WAY_OUT}"
        );
        Ok(text + start)
    }
}

/// Merges consecutive messages with the same role into one message, with a blank line between their texts.
fn joined(messages: &[&ChatMessage]) -> Vec<ChatMessage> {
    let mut joined: Vec<ChatMessage> = Vec::new();
    for &message in messages {
        match joined.last_mut().filter(|last| last.role == message.role) {
            Some(last) => last.content += &format!("\n\n{}", message.content),
            None => joined.push(message.clone()),
        }
    }
    joined
}

/// Returns the variables for an Ollama chat template that gets all the messages at once, in the list `.Messages`, and
/// loops over them itself.
fn as_list(messages: &[ChatMessage]) -> BTreeMap<String, Value> {
    let entry = |message: &ChatMessage| {
        let thinking = message.more.get("thinking").and_then(|thinking| thinking.as_str()).unwrap_or_default();
        Value::from(object([
            ("Role", message.role[..].into()),
            ("Content", message.content[..].into()),
            ("Thinking", thinking.into()),
            ("ToolCalls", Vec::new().into()),
        ]))
    };
    let system: Vec<&str> =
        messages.iter().filter(|message| message.role == SYSTEM).map(|message| &message.content[..]).collect();
    object([
        ("System", system.join("\n\n").into()),
        ("Messages", messages.iter().map(entry).collect::<Vec<_>>().into()),
        ("Response", "".into()),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_says;
    use crate::token::{Chat, ChatWriter, OllamaTemplate};

    fn write(source: &str, messages: &[(&str, &str)]) -> Result<String> {
        let writer = ChatWriter::Template(GoTemplate { source: source.into() });
        let template = OllamaTemplate { writer, system: Some("Be brief.".into()), examples: Vec::new() };
        template.write(&Chat::today(messages.iter().map(|&(role, text)| ChatMessage::new(role, text)).collect()))
    }

    #[test]
    fn a_template_gets_the_joined_messages_and_the_models_system_message() {
        let source = r#"{{- $seen := 0 }}{{- range $i, $_ := .Messages }}
            {{- $last := eq (len (slice $.Messages $i)) 1 }}{{ $seen = $i }}
            {{- if eq .Role "system" }}{{ continue }}{{ end }}[{{ .Role }} {{ .Content }}]{{ if $last }}>{{ end }}
            {{- end }}{{ .System }}{{ $seen }}{{ if .Tools }}tools{{ end }}"#;
        assert_eq!(write(source, &[(USER, "a"), (USER, "b")]).unwrap(), "[user a\n\nb]>Be brief.1");
        assert_eq!(write(source, &[(SYSTEM, "Own."), (USER, "a")]).unwrap(), "[user a]>Own.1");
    }

    #[test]
    fn an_older_template_is_run_for_each_turn_and_ends_where_the_reply_begins() {
        let source = "{{ if .System }}<{{ .System }}>{{ end }}Q:{{ .Prompt }} A:{{ .Response }}|";
        let chat = [(USER, "a"), (ASSISTANT, "b"), (USER, "c")];
        assert_eq!(write(source, &chat).unwrap(), "<Be brief.>Q:a A:b|Q:c A:");
        assert_eq!(write("{{ .Prompt }};", &chat).unwrap(), "a;bc;");
    }

    #[test]
    fn what_cant_be_written_names_the_way_through_a_server() {
        assert_says(write("{{ .Prompt", &[(USER, "a")]), "--server");
        assert_says(write("{{ .Prompt }}", &[(USER, "a"), ("tool", "b")]), "tool calls");
    }
}
