//! Tests of how chats are shown and edited.

use super::*;
use crate::testing::smollm2_instruct;
use crate::token::{Chat, ChatMessage};

const FRANCE: &str = "What is the capital of France?";

/// Starts the interface on a chat that asks `question`, in the plain view and with greedy decoding.
fn asking(question: &str) -> Headless {
    let mut ui = waiting_for(&smollm2_instruct().info.spec, Input::Chat(Chat::asking(question)));
    ui.load(smollm2_instruct());
    ui.keys(".0");
    ui
}

fn messages(ui: &Headless) -> Vec<(&str, &str)> {
    let messages = &ui.app.session.workspace.document.chat().unwrap().messages;
    messages.iter().map(|ChatMessage { role, content, .. }| (&role[..], &content[..])).collect()
}

#[test]
fn turns_show_with_the_template_folded_until_it_is_asked_for() {
    let mut ui = asking(FRANCE);
    ui.shows("   user       What is the capital of France?\n   assistant  ▌").shows("# tokens");
    assert!(!ui.text().contains("im_start"));
    ui.keys("#").shows("<|im_start|>system↵You are a helpful").shows("<|im_start|>assistant↵▌");
    for screen in ["#2", "3", "4", "44"] {
        assert!(!ui.keys(screen).shows("France?").text().contains("im_start"), "{}", ui.text());
    }
    ui.keys("1⇱←").shows("<|im_start|>assistant▌");
}

#[test]
fn the_end_of_the_turn_is_a_candidate_and_ends_the_draws() {
    let mut ui = asking(FRANCE);
    ui.keys("       0").shows("Stop or go on? <|im_end|> ends the reply, and has 37.");
    ui.keys("0     ").shows("Paris. ‹end›▌").shows("Enter writes your next message");
    assert_eq!(ui.app.session.workspace.document.position(), 37 + 8);
}

#[test]
fn a_finished_reply_is_followed_by_the_next_message() {
    let mut ui = asking(FRANCE);
    ui.keys("        ").keys("\nAnd of Spain?\n").shows("   user       And of Spain?\n   assistant  ▌");
    let expected = [("user", FRANCE), ("assistant", "The capital of France is Paris."), ("user", "And of Spain?")];
    assert_eq!(messages(&ui), expected);
    ui.keys("  ").reopened().shows("And of Spain?\n   assistant  The capital▌");
}

#[test]
fn the_editor_edits_the_system_message_the_question_and_the_replys_start() {
    let mut ui = asking(FRANCE);
    ui.keys("eHi\tBe brief.").shows("system     Be brief.▌").keys("\tSure\n");
    assert_eq!(messages(&ui), [("system", "Be brief."), ("user", "Hi"), ("assistant", "Sure")]);
    ui.shows("assistant  Sure▌").keys("e\t⌫\t⌫\n");
    assert_eq!(messages(&ui), [("user", "Hi")]);
}

#[test]
fn a_chat_reopens_with_its_turns_and_its_date() {
    let chat = Chat { date: jiff::civil::date(2024, 2, 29), ..Chat::asking("Hi").with_system("Be brief.") };
    let mut ui = waiting_for(&smollm2_instruct().info.spec, Input::Chat(chat.clone()));
    ui.load(smollm2_instruct());
    let mut reopened = ui.keys("|  ←→").reopened();
    assert_eq!(reopened.text(), ui.text());
    assert_eq!(reopened.keys("eHo\n").app.session.workspace.document.chat().map(|chat| chat.date), Some(chat.date));
}

#[test]
fn a_model_without_a_template_says_so_and_reads_the_message_as_text() {
    let mut ui = unloaded(Input::Chat(Chat::asking("Hello")));
    ui.load(gpt2());
    assert_eq!(ui.keys("").shows("gpt2 has no chat template").shows("SmolLM2-360M-Instruct").written(), "Hello");
}
