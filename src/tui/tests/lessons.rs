//! Plays every built-in lesson on the real model. The snapshots record each lesson's text, and the whole screen at each
//! step.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::*;
use crate::lesson::Lesson;
use crate::testing::{smollm2, smollm2_instruct};
use crate::tui::app::message::{Effect, Message};

/// Returns the text that the lesson shows now, with its computed values filled in. Panics if a value is still missing.
fn words(ui: &mut Headless) -> String {
    let words = ui
        .app
        .session
        .lesson
        .as_ref()
        .unwrap()
        .words(&ui.app.session.workspace, &ui.app.session.screens)
        .into_iter()
        .collect::<Option<String>>();
    words.unwrap_or_else(|| panic!("a figure is missing in\n{}", ui.text()))
}

/// Plays the named lesson to its end with PageDown alone, as a presentation remote would. It checks each question's
/// stated answer against what the screen then shows.
fn play(name: &str) {
    let mut ui = couch();
    if ["chat", "fragile"].contains(&name) {
        ui.offer(smollm2()).offer(smollm2_instruct());
    }
    let mut transcript = String::new();
    let mut screens = String::new();
    let lesson = Lesson::find(name.as_ref()).unwrap();
    assert!(lesson.steps.iter().filter(|step| step.answer().is_some()).count() >= 2 && !lesson.recap.is_empty());
    ui.keys("t→").app.session.start_lesson(lesson);
    ui.send(Message::Tick);
    let mut before = None;
    loop {
        ui.keys("");
        assert_eq!(ui.app.session.outcome().unwrap(), None);
        screens += &(ui.text() + "\n");
        let player = ui.app.session.lesson.as_ref().unwrap();
        if player.is_at_recap {
            break;
        }
        match player.step().answer().map(|answer| player.step().choices()[answer].clone()) {
            Some(answer) if player.is_revealed => {
                let step = player.index + 1;
                let holds = answers::holds((name, step, &answer), before.as_ref(), &mut ui);
                assert!(holds, "step {step}: “{answer}” is wrong on\n{}", ui.text());
            }
            _ => before = ui.app.session.workspace.charts.live.clone(),
        }
        let said = words(&mut ui);
        transcript += &format!("{said}\n\n");
        ui.shows(said.rsplit(' ').next().unwrap()).press(KeyCode::PageDown);
    }
    ui.keys("⎋");
    assert_eq!(
        (ui.written().as_str(), ui.app.session.workspace.settings().sampling.temperature()),
        ("I sat on the couch", 0.95)
    );
    insta::assert_snapshot!(name, transcript);
    insta::assert_snapshot!(format!("{name}-screens"), screens);
}

#[test]
fn bits() {
    play("bits");
}

#[test]
fn basics() {
    play("basics");
}

#[test]
fn temperature() {
    play("temperature");
}

#[test]
fn filters() {
    play("filters");
}

#[test]
fn greedy() {
    play("greedy");
}

#[test]
fn ties() {
    play("ties");
}

#[test]
fn bias() {
    play("bias");
}

#[test]
fn facts() {
    play("facts");
}

#[test]
fn beams() {
    play("beams");
}

#[test]
fn determinism() {
    play("determinism");
}

#[test]
fn chat() {
    play("chat");
}

#[test]
fn fragile() {
    play("fragile");
}

#[test]
fn breaking_the_loop() {
    play("loop");
}

#[test]
fn inside_the_model() {
    play("layers");
}

fn own_lesson(steps: &str) -> Headless {
    let mut ui = typed("a=1,b=0");
    let lesson = format!("title = 'Mine'\nrecap = ['Remember this.']\nnext = 'filters'\n{steps}");
    ui.app.session.start_lesson(Lesson::parse(&lesson).unwrap());
    ui.keys(".");
    ui
}

#[test]
fn a_written_answer_takes_every_letter_and_changes_nothing_else() {
    let mut ui = own_lesson("[[step]]\nset = { probs = 'a=.6,b=.4' }\nsay = 'Why?'\nwrite = true\nthen = 'Thanks.'");
    ui.press(KeyCode::Backspace);
    ui.keys("quite so, Tom").shows("Your answer: quite so, Tom▌");
    assert_eq!(ui.app.session.workspace.settings().sampling.temperature(), 1.0);
    ui.press(KeyCode::Enter);
    ui.shows("You wrote: “quite so, Tom” Thanks.");
}

#[test]
fn a_step_can_ask_for_the_learners_own_text() {
    let mut ui = couch();
    let lesson =
        "title = 'Mine'\n[[step]]\nset = { prompt = 'A cup of' }\nsay = 'Type.'\nown_text = true\nthen = 'Well done.'";
    ui.app.session.start_lesson(Lesson::parse(lesson).unwrap());
    ui.keys("The nurse said that").shows("Type.").press(KeyCode::Enter);
    ui.keys("").shows("Well done.").shows("14.9%");
}

const QUESTIONS: &str = r#"
[[step]]
set = { probs = "heads=.6,tails=.4", watch = "tails" }
say = "Which leads?"
choices = ["heads", "tails"]
answer = "heads"
then = "{watched} has {watched.now}, at rank {watched.rank}."

[[step]]
say = "And when it is cold?"
choices = ["More", "Less"]
try = { temperature = 0.5 }
then = "It has {first.now}."
"#;

#[test]
fn a_question_holds_back_its_answer_until_one_is_picked() {
    let mut ui = own_lesson(&QUESTIONS.replace("heads=.6,tails=.4", "heads=.6,tails=.3,edge=.1"));
    assert!(!ui.shows("Which leads?").shows("2  tails").text().contains("60.0%"));
    assert!(ui.app.export(&ExportKind::Json).is_err());
    ui.keys("2").shows("✗ The right answer: heads. tails has 30.0%, at rank 2.").shows("60.0%");
    ui.keys("\n").shows("60.0%").keys("t").shows("First pick an answer").keys("4:");
    assert_eq!(ui.app.session.workspace.sampling().temperature(), 1.0);
    ui.keys("↓\n").shows("Your guess: More. It has 78.3%.");
    ui.keys("\n").shows("Remember this.").shows("You got 0 of 1 right.").shows("Next lesson: Top-k and top-p");
    let effects = ui.send(Message::Event(Event::Key(KeyCode::Enter.into())));
    assert!(matches!(&effects[..], [Effect::ReadLesson(next)] if next.as_os_str() == "filters"));
}

#[test]
fn a_question_about_typed_in_scores_does_not_show_them() {
    let mut ui =
        own_lesson("[[step]]\nset = { logits = 'fox=7,hen=2' }\nsay = 'Who?'\nchoices = ['a', 'b']\nanswer = 'a'");
    assert!(!ui.shows("Who?").text().contains("fox"));
    ui.keys("1").shows("fox");
}

#[test]
fn a_choice_can_be_clicked() {
    let mut ui = own_lesson(QUESTIONS);
    let (column, row) = ui.find("1  heads");
    let kind = MouseEventKind::Down(MouseButton::Left);
    ui.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })).shows("✓ heads.");
}

#[test]
fn a_held_key_stops_a_slider_at_its_goal_which_reveals_the_rest() {
    let mut ui = own_lesson(
        "[[step]]\nset = { logits = 'a=1,b=0' }\nsay = 'Go'\ntry = { temperature = 0.5 }\nthen = '{first.now}'",
    );
    assert_eq!(words(ui.keys(&"t".repeat(30)).shows("slider stops here")), "88.1%");
    assert_eq!(words(ui.keys("T")), "88.1%", "the words keep their figures");
    assert_eq!(ui.app.session.workspace.settings().sampling.temperature(), 0.55);
}

#[test]
fn the_header_names_the_model_of_a_recording() {
    let mut ui = couch();
    ui.app.session.start_lesson(
        Lesson::parse("title = 'A'\n[[step]]\nset = { view = 'precision', routers = true }\nsay = '{swaps}'").unwrap(),
    );
    let screen = ui.keys("").text();
    let header: String = screen.lines().take(2).collect();
    assert!(header.contains("recorded") && !header.contains("gpt2"), "{screen}");
}

#[test]
fn a_steps_paragraphs_and_lists_keep_their_lines() {
    let mut ui = typed("a=1");
    ui.app
        .session
        .start_lesson(crate::lesson::Lesson::parse(include_str!("../../../tests/inputs/paragraphs.toml")).unwrap());
    ui.send(Message::Tick);
    let rows = ["Look at the chart.", "- first: ", "- second: ", "Is 1 < 2"].map(|words| ui.keys("").find(words).1);
    assert_eq!(rows.map(|row| row - rows[0]), [0, 2, 3, 5]);
    assert!(ui.app.session.lesson_parts().unwrap()[0].1.starts_with("Look at the chart.\n\n- first: "));
}
