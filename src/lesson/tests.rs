use super::*;
use crate::analysis::Job;
use crate::analysis::compare::{find_loop, repetition};
use crate::analysis::runs::{Mode, Run, Runs};
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::sampling::{Sampling, Settings, Stage};
use crate::scorer::{Input, List, Typed};
use crate::testing::{assert_close, assert_says, engine, gpt2, prefix};

fn figures(script: &Script) -> Vec<Figure> {
    script.0.iter().filter_map(|part| if let Part::Figure(figure) = part { Some(*figure) } else { None }).collect()
}

#[test]
fn a_lesson_from_the_first_release_opens_whole() -> Result<()> {
    use Figure::*;
    let lesson = Lesson::parse(include_str!("../../tests/fixtures/lesson-v1.toml"))?;
    assert_eq!(
        [lesson.title, lesson.summary],
        ["Every field", "A lesson that uses all of the first release's format."]
    );
    let [first, second, third] = &lesson.steps[..] else { panic!("{} steps", lesson.steps.len()) };
    let typed = |list| Some(Input::Typed(Typed::try_from(list).unwrap().into()));

    let set = &first.set;
    assert_eq!(set.input(), Some(Input::Text("I sat on the".into())));
    let stages = [(Stage::Temperature, 0.8), (Stage::TopK, 40.0), (Stage::TopP, 0.9), (Stage::MinP, 0.01)];
    assert_eq!(set.stages().collect::<Vec<_>>(), stages);
    assert_eq!((set.over(Sampling::default()).order.name(), set.seed), (Some("vllm"), Some(7)));
    assert_eq!((set.curves, set.deal, set.draws, set.view), (Some(true), Some(true), Some(2), None));
    let tokens = [
        Token(Which::Rank(1), TokenFigure::Label),
        Token(Which::Rank(2), TokenFigure::Logit),
        Token(Which::Rank(3), TokenFigure::Model),
        Token(Which::Pick, TokenFigure::Now),
        Token(Which::Rank(1), TokenFigure::Dealt),
    ];
    let others = [Seed, Vocabulary, Rest, Kept, Gap, Odds, Entropy, Draw];
    assert_eq!(figures(&first.say), [&tokens[..], &stages.map(|(stage, _)| Setting(stage)), &others].concat());
    assert!(first.say.0.ends_with(&[Part::Words("{".into()), Part::Words("plain}".into())]));
    assert!(first.goal.is_none() && first.then.is_none());

    let set = &second.set;
    let goal = second.goal.as_ref().unwrap();
    assert_eq!(set.input(), typed(List::Probs("a=.6,b=.4".into())));
    assert_eq!((set.server_seed, set.precision), (Some(1), Some(Precision::F16)));
    assert_eq!((set.busy, set.ladder), (Some(false), Some(false)));
    assert_eq!(second.say.0, [Part::Words("Press 4 twice.".into())]);
    assert_eq!((goal.view, goal.noise), (Some(ScreenId::Noise), Some(0.1)));
    assert_eq!(figures(second.then.as_ref().unwrap()), [Noise, Flip, ReplyFlip]);

    assert_eq!((third.set.input(), third.set.view), (typed(List::Logits("a=2,b=1".into())), Some(ScreenId::Precision)));
    let lab = [Bf16Step, Bf16Flips, Bf16Ties, Runs, Distinct];
    let greedy = [GreedyChance, GreedyRepetition, LeaveByTies, LeaveBySpread, Fingerprint];
    assert_eq!(figures(&third.say), [lab, greedy].concat());
    Ok(())
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let cases = [
        ("set = { temperature = -1 }", "line 5: temperature takes"),
        ("set = { temprature = 1 }", "line 5: unknown field `temprature`"),
        ("try = { view = \"graph\" }", "line 5: unknown variant `graph`"),
        ("set = { logits = \"a\" }", "line 5: \"a\" doesn't fit"),
        ("then = \"{frist}\"", "line 5: there is no figure {frist}"),
        ("then = \"{gap\"", "line 5: a { isn't closed"),
        (
            "set = { draws = 256 }",
            "line 5: invalid value: integer `256`, expected a whole number from 0 to 255 (in step[0].set.draws)",
        ),
        ("set = { top_p = \"high\" }", "expected a number from 0 to 1 (off), such as 0.9 (in step[0].set.top_p)"),
        ("set = { xtc = 2 }", "line 5: xtc takes a number from 0 (off) to 1"),
        ("set = { bias = [\" cat\"] }", "line 5: bias takes a token, = and a number"),
        ("try = { busy = 1 }", "expected true or false (in step[0].try.busy)"),
        ("choices = [\"a\"]", "line 5: choices takes 2 to 6"),
        ("choices = [\"a\", \"b\"]", "line 5: a question needs an answer"),
        ("choices = [\"a\", \"b\"]\nanswer = \"c\"", "line 6: the answer “c” isn't one of"),
        ("answer = 1", "line 5: invalid type: integer `1`, expected a text in quotes"),
        ("set = { beams = 17 }", "line 5: beams takes"),
        ("set = { sweep = \"top-k\" }", "line 5: sweep takes temperature, top-p or off"),
        ("then = unquoted", "line 5: "),
        ("[[step]]", "line 5: missing field `say`"),
    ];
    for (line, message) in cases {
        assert_says(Lesson::parse(&format!("title = \"T\"\n\n[[step]]\nsay = \"Hi\"\n{line}\n")), message);
    }
    assert_says(Lesson::find(Path::new("heat")), "one of: basics, temperature");
    assert_says(Lesson::parse("title = 'T'\nnext = 'heat'\n[[step]]\nsay = 'Hi'"), "line 2: next names “heat”");
}

#[test]
fn every_example_shows_what_it_claims() -> Result<()> {
    let mut engine = engine(gpt2());
    let vocabulary = &gpt2().info.tokenizer.vocabulary;
    for Example { prompt, shows } in examples() {
        let start = prefix(gpt2(), &prompt);
        let scores = engine.next(&start)?;
        let best = |count| vocabulary.text(scores.top(count));
        let at = |temperature| {
            start.distribution(scores.clone(), &Sampling::default().with(Stage::Temperature, temperature), vocabulary)
        };
        match shows.split(':').next().unwrap() {
            "A near-tie" => assert_eq!(best(scores.tied(0.1)), " couch floor bench"),
            "A clear leader" => {
                assert_eq!(best(1), " coffee");
                for (temperature, share) in [(0.3, 0.96), (1.0, 0.25), (1.5, 0.04)] {
                    assert_close(at(temperature).probability(1), share, 0.005);
                }
            }
            "A four-way tie" => assert_eq!(scores.tied(0.1), 4),
            "A flat distribution" => assert!(at(1.0).probability(1) < 0.04 && at(1.0).entropy_bits() > Some(10.0)),
            "A loop" => {
                let runs = Runs::new([Run::new(start.clone(), Settings::default(), Mode::Greedy, 32)]);
                let ids = runs.finish(&mut engine, &|_| ())?.runs[0].ids();
                assert!(find_loop(&ids).is_some() && repetition(&ids) > 0.5, "{}", vocabulary.text(&ids));
            }
            "One right answer" => assert!(best(1) == " Thursday" && at(1.0).probability(1) > 0.75),
            // What this example prompt is said to demonstrate is checked in tests/program/repeat.rs, which sends the
            // same prompt to the busy server.
            "A busy server" => assert_eq!(prompt, "Tell me about Richard Feynman"),
            claim => panic!("nothing checks the claim {claim:?}"),
        }
    }
    Ok(())
}

#[test]
fn lessons_with_the_fields_added_since_open_whole() -> Result<()> {
    let chat = Lesson::parse(include_str!("../../tests/fixtures/lesson-added-fields.toml"))?;
    assert_eq!((chat.steps[2].goal.as_ref().unwrap().tokens, chat.steps[4].set.pin.is_some()), (Some(true), true));
    let asking = Lesson::parse(include_str!("../../tests/fixtures/lesson-questions.toml"))?;
    assert_eq!((asking.steps[0].answer(), asking.steps[2].goal.as_ref().unwrap().beams), (Some(1), Some(Some(4))));
    assert_eq!((asking.recap.len(), asking.next().unwrap().1), (3, "Near-ties".into()));
    let own_words = Lesson::parse(include_str!("../../tests/fixtures/lesson-own-words.toml"))?;
    let (table, typing) = (&own_words.steps[0], &own_words.steps[1]);
    assert!(table.write && table.set.words.is_some() && table.set.each.is_some());
    assert!(typing.own_text && typing.set.steps == Some(true));
    assert_eq!(typing.on_page.as_deref(), Some("Pick a word that you like."));
    Ok(())
}

#[test]
fn an_answer_that_is_a_number_gets_a_plain_message() {
    let error = Lesson::parse("title = 't'\n[[step]]\nsay = 's'\nchoices = ['a', 'b']\nanswer = 2").unwrap_err();
    assert_eq!(error.to_string(), "line 5: invalid type: integer `2`, expected a text in quotes (in step[0].answer)");
}
