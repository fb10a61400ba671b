//! The `neartie serve` command, which serves the room: the web page that students open on their phones.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::args::Serve;
use super::invocation::{isa, load_model};
use super::{Usage, interactive, print, say};
use crate::lesson::Lesson;
use crate::room::{Entrance, Listen, Room, RoomModel};
use crate::scorer::Engine;
use crate::session::Session;

pub fn run(args: &Serve) -> Result<()> {
    let lesson = args.lesson.as_deref().map(Lesson::find).transpose()?;
    let (mut session, target) = interactive::start(&args.explore)?;
    session.check_room().map_err(|why| Usage(why.into()))?;
    let has_terminal = std::io::stdout().is_terminal();
    ensure!(
        has_terminal || lesson.is_none(),
        Usage("a lesson is led from the teacher's screen, so --lesson needs a terminal".into())
    );
    // Bind the port now, so that a port that is already in use is reported before any model is loaded.
    let entrance = Entrance::bind(args.listen.unwrap_or(Listen::THIS_COMPUTER), args.public_url.as_ref())?;
    if !has_terminal {
        return without_terminal(&session, entrance);
    }
    // Close the prompt editor, which is open if no prompt was given. The teacher's first screen should instead show the
    // web address that students open.
    session.workspace.draft = None;
    interactive::show_and_save(session, &args.explore.screen, target, |app| {
        app.open_room(entrance);
        if let Some(lesson) = lesson {
            // A class starts at the beginning, however far the teacher got in a rehearsal.
            app.session.start_lesson_afresh(lesson);
        }
    })
}

/// Serves the students' web page, without the teacher's terminal screen, until Ctrl-C or `SIGTERM` stops the program.
fn without_terminal(session: &Session, entrance: Entrance) -> Result<()> {
    let setup = session.setup();
    let is_chat = session.workspace.document.chat().is_some();
    let mut engine = Engine::new(&setup.resources, isa()?)?;
    let model = load_model(&setup.spec, setup.resources.reach(is_chat), &engine)?;
    if is_chat {
        model.info.check_chat()?;
    }
    engine.set_model(model.clone());
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_stopped.clone())?;
    }
    let (address, local) = (entrance.address.clone(), entrance.local);
    let this_thread = std::thread::current();
    let host = RoomModel { model: model.info.clone(), arithmetic: setup.arithmetic, mask: setup.mask, is_chat };
    let (_room, mut clerk) = Room::open(entrance, host, move || this_thread.unpark(), |_| ())?;
    print(format!("{address}\n").as_bytes())?;
    say("note", &format!("the room listens on {local}, until Ctrl-C"));
    while !is_stopped.load(Relaxed) {
        if clerk.has_work() { clerk.step(&mut engine) } else { std::thread::park_timeout(Duration::from_millis(100)) }
    }
    Ok(())
}
