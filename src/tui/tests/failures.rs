//! Tests that failures are shown inside the interface, and that the user can carry on afterwards.

use super::*;
use crate::analysis::Job;
use crate::model::Progress;
use crate::session::Work;
use crate::session::tasks::protocol::TaskRequest;
use crate::testing::Tiny;
use crate::tui::app::message::{Effect, Message};

#[test]
fn the_recording_stands_in_until_the_model_arrives() {
    let mut ui = unloaded(Input::default());
    ui.send(Message::News(News::Loading(
        ModelSpec::default(),
        Progress::Downloading { file: "model.safetensors".into(), done: 0, total: 548_000_000 },
    )));
    ui.shows("recorded").shows("␣wheat").shows("0.0 of 548.0 MB").keys("0").shows("100%").keys("  ");
    ui.load(gpt2());
    assert!(
        ui.keys("").written().starts_with("The farmer planted a field of wheat")
            && ui.app.session.workspace.document.position() == 8
    );
    assert!(!ui.text().contains("record"));
}

#[test]
fn a_model_that_will_not_load_can_be_tried_again() {
    let mut ui = unloaded(Input::Text("Hello".into()));
    ui.send(Message::News(News::LoadFailed(ModelSpec::default(), "no network\x1b[2J".into())));
    ui.shows("no network‹1B›[2J").shows("Enter tries again").keys("t").shows("0.95");
    assert!(matches!(ui.send(Message::Event(Event::Key(key('\n').into())))[..], [Effect::Work(Work::LoadModel(..))]));
    ui.load(gpt2());
    assert!(ui.keys("").app.session.workspace.charts.live.is_some());
}

#[test]
fn without_a_model_no_steps_pile_up_out_of_sight() {
    let mut ui = unloaded(Input::default());
    ui.send(Message::News(News::LoadFailed(ModelSpec::default(), "no network".into())));
    assert_eq!(ui.keys("    ←").written(), "The farmer planted a field of");
}

#[test]
fn a_prompt_entered_while_a_file_waits_for_its_model_joins_that_file() {
    let model = Tiny::gpt2().load();
    let saved = start(&model, "ab").keys("   ").app.session.own_exploration().unwrap();
    let mut ui = waiting_for(&model.info.spec, Input::default());
    ui.app = App::new(Session::new(ui.app.session.setup(), Pending::File(Box::new(saved), None)));
    ui.keys("ehi\n").load(&model);
    assert_eq!((ui.keys("").written().as_str(), ui.app.session.workspace.document.tree().len()), ("hi", 6 + 3));
}

#[test]
fn a_full_context_says_so_and_one_can_step_back() {
    let mut ui = start(&Tiny::gpt2().load(), &"a".repeat(399));
    assert_eq!(ui.keys("0     ").shows("The context is full").app.session.workspace.document.position(), 401);
    assert!(ui.keys("2").keys("3").keys("4").keys("4").keys("1←").app.session.workspace.charts.live.is_some());
}

#[test]
fn a_prompt_that_is_too_long_opens_in_the_editor() {
    let mut ui = start(&Tiny::gpt2().load(), &"a".repeat(401));
    assert_eq!(
        ui.shows("401 tokens and the model reads at most 400").keys("\n⌫\n").app.session.workspace.document.position(),
        400
    );
}

#[test]
fn logits_that_are_not_finite_spoil_only_their_own_chart() {
    let mut tiny = Tiny::gpt2();
    // Put a NaN in the embedding of position 3, so that the logits aren't finite from that position on.
    tiny.tensors[1].2[3 * 32] = f32::NAN;
    let mut ui = start(&tiny.load(), "abc");
    assert!(ui.keys("   ").shows("aren't finite").keys("←").app.session.workspace.charts.live.is_some());
}

#[test]
fn a_panic_in_background_work_becomes_a_message_and_the_next_task_runs() {
    #[derive(Clone)]
    struct Buggy;

    impl Job for Buggy {
        fn step(&mut self, _: &mut Engine) -> anyhow::Result<()> {
            panic!("oh")
        }

        fn progress(&self) -> f64 {
            0.0
        }
    }

    let mut ui = start(&Tiny::gpt2().load(), "abc");
    let effects = ui.app.update(Message::Event(Event::Key(key('3').into())));
    for effect in effects {
        if let Effect::Work(Work::Task(request)) = effect {
            ui.runner.take(Work::Task(TaskRequest { job: request.job.map(|_| Box::new(Buggy) as _), ..request }));
        }
    }
    ui.keys("").shows("a bug in neartie stopped this work: oh");
    assert!(ui.keys("\n").app.session.workspace.tasks.any_failure().is_none());
    ui.shows("greedy");
}

#[test]
fn asking_for_the_margin_before_a_file_has_opened_says_so() {
    let file = couch().app.session.own_exploration().unwrap();
    let setup = Setup::for_screen();
    let engine = Engine::new(&setup.resources, Isa::from_env().unwrap()).unwrap();
    let app = App::new(Session::new(setup, Pending::File(Box::new(file), None)));
    Headless::new(app, engine, Vec::new()).keys(":margin\n").shows("the file hasn't opened yet");
}
