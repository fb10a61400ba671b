use proptest::prelude::*;

use super::beam::BeamSearch;
use super::compare::{self, Lineup, Loop, find_loop};
use super::diff::{Diff, DiffRecord, Versus};
use super::explain::{Explain, ExplainRecord};
use super::given::Given;
use super::passage::{Passage, Split};
use super::runs::{Mode, Run, Runs, Stop};
use super::ties::{Departures, course_of, rejoin};
use super::*;
use crate::kernels::{Isa, Precision};
use crate::sampling::{Sampling, Settings, Stage};
use crate::scorer::{Arithmetic, Resources};
use crate::testing::{Tiny, assert_close, engine, engine_with, prefix, seeded};

fn at(temperature: f64) -> Settings {
    Settings { sampling: Sampling::default().with(Stage::Temperature, temperature), ..Settings::default() }
}

fn run_all(engine: &mut Engine, runs: Vec<Run>) -> Vec<Run> {
    Runs::new(runs).finish(engine, &|_| ()).unwrap().runs
}

#[test]
fn departures_predict_where_sampled_runs_leave() {
    let model = Tiny::gpt2().load();
    let plan = compare::plan(&prefix(&model, "ab"), &at(0.25), Lineup::Seeds(4000), 4);
    let runs = run_all(&mut engine(&model), plan);
    let departures = Departures::of(&runs[0]).unwrap();
    let share = |at| runs[1..].iter().filter(|run| compare::divergence(&runs[0], run) == at).count() as f64 / 4000.0;
    assert!((0.05..0.95).contains(&departures.stays), "{}", departures.stays);
    assert_close(share(None), departures.stays, 0.025);
    (0..4).for_each(|step| assert_close(share(Some(step)), departures.first_at[step], 0.025));
    assert_close(departures.by_ties + departures.by_spread + departures.stays, 1.0, 1e-12);
}

#[test]
fn a_thousand_runs_stay_within_a_small_cache_and_give_the_same_texts() -> Result<()> {
    let model = Tiny::gpt2().load();
    let plan = compare::plan(&prefix(&model, "ab"), &at(1.0), Lineup::Seeds(1000), 64);
    let mut small =
        engine_with(&model, Resources { cache_mb: 1, threads: 1, ..Resources::default() }, Isa::from_env()?);
    let mut job = Runs::new(plan.clone());
    while !job.is_done() {
        job.step(&mut small)?;
        assert!(small.cache_bytes() <= 1_000_000);
    }
    assert!(job.rows_computed <= 2 + 1001 * 64, "{} rows", job.rows_computed);
    assert_eq!(job.runs[900..], run_all(&mut engine(&model), plan[900..].into()));
    Ok(())
}

#[test]
fn a_scan_of_more_than_the_cache_holds_computes_each_position_once() -> Result<()> {
    let model = Tiny::gpt2().load();
    let text = prefix(&model, &"ab".repeat(200));
    let prefixes = [1, 2, 3, 4].map(|split| text.under(Arithmetic { split, ..Arithmetic::default() }));
    let mut small =
        engine_with(&model, Resources { cache_mb: 1, threads: 1, ..Resources::default() }, Isa::from_env()?);
    let scan = scan::Scan::new(prefixes.into(), 1, 400, 0.0).finish(&mut small, &|_| ())?;
    assert_eq!((scan.readings[3].len(), small.compute.rows_computed), (400, 4 * 400));
    Ok(())
}

#[test]
fn a_run_stops_at_its_length_at_end_of_text_or_at_a_full_context() {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let mut greedy = |tokens: usize| {
        let run = Run::new(prefix(&model, &"a".repeat(tokens)), at(0.0), Mode::Draw, 5);
        let run = run_all(&mut engine, vec![run]).remove(0);
        (run.steps.len(), run.stop.unwrap())
    };
    assert_eq!([1, 398, 400].map(&mut greedy), [(5, Stop::Length), (3, Stop::Context), (1, Stop::Context)]);
    let hot = run_all(&mut engine, compare::plan(&prefix(&model, "a"), &at(1e9), Lineup::Seeds(20), 64));
    let ended = hot.iter().find(|run| run.stop == Some(Stop::EndOfText)).unwrap();
    assert_eq!(ended.ids().iter().position(|&id| id == 256), Some(ended.steps.len() - 1));
}

#[test]
fn loops_and_rejoins_are_found() {
    assert_eq!(find_loop(&[9, 1, 2, 3, 1, 2, 3, 1]), Some(Loop { start: 1, period: 3 }));
    assert_eq!(find_loop(&[7, 7, 7, 7]), Some(Loop { start: 0, period: 1 }));
    assert_eq!([&[1, 2, 3, 1, 2][..], &[1, 2, 2], &[]].map(find_loop), [None; 3]);
    assert_eq!(find_loop(&Vec::from_iter((0..20).chain(0..8))), Some(Loop { start: 0, period: 20 }));
    assert_eq!(find_loop(&Vec::from_iter((0..20).chain(0..7))), None);
    assert_eq!(compare::repetition(&[1, 2, 3, 1, 2, 3]), 0.25);
    assert_eq!(rejoin(&[1, 4, 5, 6, 7, 8, 9], &[2, 3, 4, 5, 6, 7, 8]), Some((1, 2)));
    assert_eq!(rejoin(&[1, 4, 5, 6, 7, 8, 9], &[2, 4, 5, 6, 7, 8, 3]), None);
    assert_eq!(course_of(&[1, 4, 5, 6, 7, 8, 9], &[2, 3, 4, 5, 6, 7, 8]), "share words, but end apart");
    assert_eq!(course_of(&[1, 4, 5, 6, 7, 8, 9], &[2, 4, 5, 6, 7, 8, 9]), "meet again");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_beam_of_one_is_greedy(prompt in "[a-z ]{1,12}", length in 1..20_usize, penalty in prop::option::of(1.1..2.0), ends_early: bool) {
        let model = Tiny::gpt2().load();
        let mut engine = engine(&model);
        let start = prefix(&model, &prompt);
        let mut settings = Settings::of(Sampling::default().with(Stage::Repetition, penalty.unwrap_or(1.0)));
        let greedy = |engine: &mut Engine, settings: &Settings| {
            run_all(engine, vec![Run::new(start.clone(), settings.clone(), Mode::Greedy, length)]).remove(0)
        };
        if ends_early {
            let middle = greedy(&mut engine, &settings).ids()[length / 2..].first().copied().unwrap_or(0);
            settings.sampling.stop = [model.info.tokenizer.vocabulary.text(&[middle])].into();
        }
        let search = BeamSearch::new(&start, &settings, 1, length).finish(&mut engine, &|_| ()).unwrap();
        prop_assert_eq!(search.best().unwrap().run.ids(), greedy(&mut engine, &settings).ids());
    }
}

#[test]
fn a_beam_as_wide_as_the_vocabulary_finds_the_likeliest_pair_of_tokens() -> Result<()> {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let start = prefix(&model, "ab");
    let vocabulary = &model.info.tokenizer.vocabulary;
    let first = engine.next(&start)?;
    let mut best = (0.0, Vec::new());
    for id in (0..vocabulary.len() as u32).filter(|&id| !vocabulary.is_stop(id)) {
        let second = engine.next(&start.then(&[id]))?;
        let chance = first.raw_probability(id) * second.raw_probability(second.at_rank(1));
        if chance > best.0 {
            best = (chance, vec![id, second.at_rank(1)]);
        }
    }
    let search = BeamSearch::new(&start, &Settings::default(), vocabulary.len(), 2).finish(&mut engine, &|_| ())?;
    assert_eq!(search.best().unwrap().run.ids(), best.1);
    assert_close(search.best().unwrap().log_probability, best.0.ln(), 1e-9);
    Ok(())
}

#[test]
fn a_given_text_longer_than_one_pass_has_the_chances_that_its_run_had() -> Result<()> {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let start = prefix(&model, "ab ");
    let text = "the quick brown fox jumps over the lazy dog, and then over the fence";
    let given = Given::typed(&start, text, &model.info)?.finish(&mut engine, &|_| ())?.run;
    assert_eq!(model.info.tokenizer.vocabulary.text(&given.ids()), text);
    for (index, step) in given.steps.iter().enumerate() {
        let scores = engine.next(&start.then(&given.ids()[..index]))?;
        assert_eq!(step.standing, Some(scores.standing(step.id)));
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_greedy_reply_has_rank_one_throughout_and_a_model_never_differs_from_itself(
        text in "[a-z ]{1,40}",
        penalty in 1.0..1.5,
        length in 1..120_usize,
    ) {
        let model = Tiny::llama().load();
        let mut engine = engine(&model);
        let sampling = Sampling::greedy().with(Stage::Repetition, penalty);
        let run = Run::new(prefix(&model, &text), Settings::of(sampling.clone()), Mode::Greedy, length);
        let run = Runs::new([run]).finish(&mut engine, &|_| ()).unwrap().runs.remove(0);
        let passage = Passage::new(&run.start.then(&run.ids()), Split::AsWritten, &model.info).unwrap();
        let source = run.start.source.clone();

        let explain = Explain::new(&ExplainRecord::new(passage.clone()), source.clone(), sampling, &model.info);
        let explain = explain.finish(&mut crate::testing::engine(&model), &|_| ()).unwrap();
        prop_assert!(explain.tokens.len() == run.steps.len() && explain.tokens.iter().all(|token| token.rank == Some(1)));
        prop_assert_eq!(explain.is_possible(), Some(true));

        let record = DiffRecord::new(passage, Versus::Precision(Precision::F32));
        let diff = Diff::new(&record, &source, [&model.info; 2]).unwrap().finish(&mut engine, &|_| ()).unwrap();
        prop_assert_eq!((diff.mean_kl(), diff.same_top()), (Some(0.0), Some(1.0)));
    }
}
