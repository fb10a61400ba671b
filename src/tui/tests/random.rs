//! Property tests that feed the interface random input and delayed results of background work, and render a frame after
//! each event.

use std::collections::VecDeque;
use std::sync::LazyLock;

use crossterm::event::{KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::select;
use strum::VariantArray;

use super::*;
use crate::backend::Reach;
use crate::exploration::ScreenId;
use crate::exploration::tree::Tree;
use crate::kernels::Threads;
use crate::sampling::Unseen;
use crate::session::export::{ExportKind, Picture};
use crate::testing::mock_server::{Kind, Mock};
use crate::testing::{Tiny, engine, seeded};
use crate::token::Chat;
use crate::tui::app::keymap;
use crate::tui::app::message::Message;
use crate::view::chart::Chart;

#[derive(Clone, Debug)]
enum Happening {
    Event(Event),
    /// An event in a random test: the user types these words into the `:` menu, and presses Enter.
    Menu(&'static str),
    Tick,
    Loaded,
    /// An event in a random test: the background work advances by this many steps. Its results are queued, and not yet
    /// delivered to the app.
    Work(usize),
    /// An event in a random test: up to this many queued results of background work are delivered to the app.
    Replies(usize),
}

fn any_happening() -> impl Strategy<Value = Happening> {
    use MouseEventKind::*;
    let mut bound = Vec::new();
    ScreenId::VARIANTS.iter().for_each(|&screen| {
        for (key, _) in keymap::bindings(screen).into_iter().flat_map(|binding| binding.keys) {
            bound.extend((!bound.contains(&key)).then_some(key));
        }
    });
    let common = select("\n\n⎋⎋⎋⌫   ←→↓123444".chars().map(key).collect::<Vec<_>>());
    let code = prop_oneof![8 => select(bound), 8 => common, 1 => any::<char>().prop_map(KeyCode::Char)];
    let modifiers =
        prop_oneof![30 => Just(KeyModifiers::NONE), 1 => (0..8u8).prop_map(KeyModifiers::from_bits_truncate)];
    let left = MouseButton::Left;
    let mouse = (select(vec![Down(left), Down(left), Drag(left), Up(left), ScrollUp, ScrollDown]), 0..90u16, 0..26u16)
        .prop_map(|(kind, column, row)| MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE });
    let event = prop_oneof![
        40 => (code, modifiers).prop_map(|(code, modifiers)| Event::Key(KeyEvent::new(code, modifiers))),
        8 => mouse.prop_map(Event::Mouse),
        1 => "(.|\r\n|\x1b){0,12}".prop_map(Event::Paste),
        1 => (0..170u16, 0..50u16).prop_map(|(columns, rows)| Event::Resize(columns, rows)),
        1 => Just(Event::Resize(80, 24)),
    ];
    prop_oneof![
        20 => event.prop_map(Happening::Event),
        1 => select(vec!["pipeline", "layers", "ban", "add bias", "repetition", "presence", "xtc", "typical", "sigma", "dry", "window", "beam", "sweep the", "sweep top", "yours"]).prop_map(Happening::Menu),
        1 => Just(Happening::Tick),
        1 => Just(Happening::Loaded),
        6 => (1..40usize).prop_map(Happening::Work),
        8 => (1..40usize).prop_map(Happening::Replies),
    ]
}

/// A tiny GPT-2 with a chat template. Its context is only 40 tokens, so that some of the random tests fill it.
static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
    let mut tiny = Tiny::gpt2();
    tiny.config["n_positions"] = 40.into();
    tiny.tensors[1].1[0] = 40;
    tiny.tensors[1].2 = tiny.tensors[1].2[..40 * 32].into();
    tiny.load_beside(&[("chat_template.jinja", "{% for m in messages %}{{ m.role[0] }}:{{ m.content }}<|endoftext|>{% endfor %}{{ 'a:' if add_generation_prompt }}")])
});

/// Applies each of the random events in `happenings` to the interface. After each one, it checks that the rendered
/// frame has no control characters or NaNs, and that any chart belongs to the current text and passes `check`.
fn put_through(ui: &mut Headless, model: &Arc<Model>, happenings: Vec<Happening>, mut check: impl FnMut(&Chart)) {
    let mut late = VecDeque::new();
    for happening in happenings {
        match happening {
            Happening::Event(event) => _ = ui.event(event),
            Happening::Menu(words) => format!(":{words}\n").chars().for_each(|c| ui.press(key(c))),
            Happening::Tick => _ = ui.send(Message::Tick),
            Happening::Loaded if ui.app.session.workspace.models.info(&model.info.spec).is_none() => ui.load(model),
            Happening::Loaded => {}
            Happening::Work(steps) => late.extend((0..steps).filter_map(|_| ui.runner.step())),
            Happening::Replies(count) => {
                for reply in late.drain(..count.min(late.len())) {
                    assert!(!reply.result.as_ref().is_err_and(|error| error.contains("a bug")), "{reply:?}");
                    ui.send(Message::News(News::Task(reply)));
                }
            }
        }
        assert!(!ui.frame().content.iter().any(|cell| cell.symbol().contains(crate::text::is_control)));
        assert!(!ui.text().contains("NaN"), "{}", ui.text());
        if let Some(chart) = &ui.app.session.workspace.charts.live {
            assert_eq!(Some(chart.prefix.clone()), ui.app.session.workspace.prefix());
            check(chart);
        }
    }
}

/// Saves the exploration as JSON, checks that it can be read back, and returns the tree of paths that was read. The
/// tree is empty if there is nothing to save.
fn reopened_tree(ui: &Headless) -> Tree {
    let workspace = &ui.app.session.workspace;
    let Some(saved) =
        workspace.document.exploration(workspace.settings().clone(), ui.app.session.screens.view_state(workspace))
    else {
        return Tree::default();
    };
    let Exploration { tree, .. } = Exploration::from_json(&saved.to_json().unwrap()).unwrap();
    assert_eq!(tree.len(), saved.tree.len());
    tree
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn nothing_panics_and_the_chart_belongs_to_the_text(
        happenings in prop::collection::vec(any_happening(), 400),
        is_typed in prop::bool::weighted(0.25),
        is_chat in prop::bool::weighted(0.4),
    ) {
        let scores = Typed::try_from(List::Probs("a=.5,b=.5,c=0".into())).unwrap();
        let mut ui = waiting_for(&MODEL.info.spec, if is_typed { Input::Typed(Arc::new(scores)) } else if is_chat { Input::Chat(Chat::asking("Hi")) } else { Input::default() });
        let mut oracle = engine(&MODEL);
        put_through(&mut ui, &MODEL, happenings, |chart| assert!(chart.scores().logits() == oracle.next(&chart.prefix).unwrap().logits()));
        ui.app.export(&ExportKind::Picture(Picture::default())).unwrap();
        let slide = ui.app.export(&ExportKind::Picture(Picture { is_slide: true, ..Picture::default() }));
        prop_assert!(!String::from_utf8(slide.unwrap_or_default()).unwrap().contains("NaN"));
        let tree = reopened_tree(&ui);
        for node in tree.roots().flat_map(|root| tree.below(root.top)).filter(|&node| tree[node].summary.is_some()) {
            prop_assert_eq!(&tree[node].summary, &Some(oracle.next(&tree.prefix(node)).unwrap().summary()));
        }
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn nor_on_a_server(
        happenings in prop::collection::vec(any_happening(), 300),
        kind in select(vec![Kind::LlamaCpp, Kind::Ollama, Kind::OpenAi]),
        is_chat in any::<bool>(),
    ) {
        let mock = Mock::of(kind);
        let spec = ModelSpec::on_server(mock.address.clone(), "");
        let model = Arc::new(Model::load(&spec, Reach::default(), &Threads::new(1).unwrap(), &|_| ()).unwrap());
        let mut ui = waiting_for(&spec, if is_chat || kind == Kind::OpenAi { Input::Chat(Chat::asking("Hi")) } else { Input::default() });
        ui.app.session.allow_server(mock.address.clone());
        put_through(&mut ui, &model, happenings, |chart| {
            let is_toys = |unseen: Unseen| (unseen.raw_probability - 0.2).abs() < 1e-9;
            assert!(chart.scores().unseen().is_none_or(is_toys));
        });
        reopened_tree(&ui);
    }
}
