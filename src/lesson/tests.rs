use super::*;
use crate::analysis::Job;
use crate::analysis::compare::{find_loop, repetition};
use crate::analysis::runs::{Mode, Run, Runs};
use crate::exploration::Screen;
use crate::sampling::{Distribution, Sampling};
use crate::settings::Settings;
use crate::testing::{assert_close, assert_says, engine, gpt2, place};

#[test]
fn a_lesson_from_the_first_release_still_opens() -> Result<()> {
    let lesson = Lesson::parse(include_str!("../../tests/fixtures/lesson-v1.toml"))?;
    assert_eq!(
        (lesson.steps.len(), lesson.steps[1].goal.as_ref().and_then(|goal| goal.view)),
        (3, Some(Screen::Noise))
    );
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
        ("then = unquoted", "line 5: "),
        ("[[step]]", "line 5: missing field `say`"),
    ];
    for (line, message) in cases {
        assert_says(Lesson::parse(&format!("title = \"T\"\n\n[[step]]\nsay = \"Hi\"\n{line}\n")), message);
    }
    assert_says(Lesson::find(Path::new("heat")), "one of: temperature, filters");
}

#[test]
fn every_example_shows_what_it_claims() -> Result<()> {
    let (mut engine, vocabulary) = (engine(gpt2()), &gpt2().card.tokenizer.vocabulary);
    for Example { prompt, shows } in examples() {
        let start = place(gpt2(), &prompt);
        let scores = engine.next(&start)?;
        let best = |count| vocabulary.text(scores.top(count));
        let at = |temperature| Distribution::new(scores.clone(), &Sampling { temperature, ..Sampling::default() });
        match shows.split(':').next().unwrap() {
            "A near-tie" => assert_eq!(best(scores.tied(0.1)), " couch floor bench"),
            "A clear leader" => {
                assert_eq!(best(1), " coffee");
                for (temperature, share) in [(0.3, 0.96), (1.0, 0.25), (1.5, 0.04)] {
                    assert_close(at(temperature).probability(1), share, 0.005);
                }
            }
            "A four-way tie" => assert_eq!(scores.tied(0.1), 4),
            "A flat distribution" => assert!(at(1.0).probability(1) < 0.04 && at(1.0).entropy_bits() > 10.0),
            "A loop" => {
                let runs = Runs::new([Run::new(start, Settings::default(), Mode::Greedy, 32)]);
                let ids = runs.finish(&mut engine, &|_| ())?.runs[0].ids();
                assert!(find_loop(&ids).is_some() && repetition(&ids) > 0.5, "{}", vocabulary.text(&ids));
            }
            "One right answer" => assert!(best(1) == " Thursday" && at(1.0).probability(1) > 0.75),
            // tests/program/repeat.rs sends this one to the busy server.
            "A busy server" => assert_eq!(prompt, "Tell me about Richard Feynman"),
            claim => panic!("nothing checks the claim {claim:?}"),
        }
    }
    Ok(())
}
