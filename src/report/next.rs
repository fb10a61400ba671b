//! Writes the report of the `next` command, which lists the chances of the next token.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::data::items;
use super::{Report, Request, Table, Token};
use crate::sampling::{Bias, Distribution, Stage, Tail, Unseen};
use crate::text::cells;
use crate::text::format::{self, count, decimal, percent};
use crate::token::TokenId;
use crate::view::chart_rows::{NEAR_TIE, Row, left_by_schema, why_cut};
use crate::view::grid::table;

#[derive(Serialize)]
struct Next {
    candidates: Vec<Candidate>,
    /// The number of tokens that no stage has cut. It is `None` if those include tokens that a server didn't show.
    kept: Option<usize>,
    tail: Rest,
    #[serde(skip_serializing_if = "Option::is_none")]
    unseen: Option<Unseen>,
    gap: Option<f64>,
    odds: Option<f64>,
    raw_entropy_bits: Option<f64>,
    entropy_bits: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<LeftBySchema>,
}

#[derive(Serialize)]
struct LeftBySchema {
    allowed: usize,
    /// The sum of the model's own chances for all the tokens that the schema allows. It is `None` for a server, which
    /// shows only some of those tokens.
    raw_probability: Option<f64>,
    /// The tokens that are among the model's own best, but that the schema forbids.
    forbidden: Vec<Candidate>,
}

#[derive(Serialize)]
struct Rest {
    count: Option<usize>,
    raw_probability: f64,
    probability: Option<f64>,
}

#[derive(Serialize)]
struct Candidate {
    /// The token's rank. It is `None` if a server wrote this token although it wasn't among the best few that the
    /// server showed.
    rank: Option<usize>,
    #[serde(flatten)]
    token: Token,
    logit: f64,
    /// The token's logit after any penalties and bias have been applied. It is minus infinity for a banned token.
    adjusted_logit: f64,
    raw_probability: f64,
    probability: Option<f64>,
    cut_by: Option<&'static str>,
}

const COLUMNS: &[&str] = &["rank", "id", "label", "text", "logit", "raw_probability", "probability", "cut_by"];
const BAR_CELLS: f64 = 30.0;

pub fn report(request: &Request, distribution: &Distribution, top: usize) -> Result<Report> {
    if let Some(problem) = distribution.problem() {
        bail!("{problem}");
    }
    let scores = distribution.scores();
    let if_exact = |probability| distribution.among_top().is_none().then_some(probability);
    let candidate = |(rank, id)| Candidate {
        rank: (rank <= scores.ranked()).then_some(rank),
        token: request.token(id),
        logit: scores.logit(id),
        adjusted_logit: distribution.ranking().logit(id),
        raw_probability: scores.raw_probability(id),
        probability: if_exact(distribution.probability(rank)),
        cut_by: distribution.cut_by(rank).map(Stage::cut_name),
    };
    let candidates: Vec<Candidate> =
        (1..=top.min(scores.len())).map(|rank| (rank, distribution.token_at(rank))).map(candidate).collect();
    let Tail { count, raw_probability, probability } = distribution.tail(&Vec::from_iter(1..=candidates.len()));
    let ranked_by_model = scores.top(top).iter().map(|&id| (distribution.rank_of(id), id));
    let schema = request.setup.settings.sampling.is_on(Stage::Schema).then(|| LeftBySchema {
        allowed: distribution.left_by(Stage::Schema),
        raw_probability: distribution.mass_left_by(Stage::Schema),
        forbidden: ranked_by_model.filter(|&(_, id)| distribution.is_forbidden(id)).map(candidate).collect(),
    });
    let next = Next {
        schema,
        tail: Rest {
            count: scores.unseen().is_none().then_some(count),
            raw_probability,
            probability: if_exact(probability),
        },
        unseen: scores.unseen(),
        candidates,
        kept: (!distribution.keeps_unseen()).then(|| distribution.kept()),
        gap: distribution.ranking().gap(),
        odds: distribution.odds(),
        raw_entropy_bits: scores.raw_entropy_bits(),
        entropy_bits: distribution.entropy_bits(),
    };
    request.report(
        json!({ "top": top }),
        &next,
        Table::of_fields(&["candidates"], COLUMNS),
        &(text(&next, distribution, request.setup.settings.tie_gap) + &moved(request, distribution, top)),
    )
}

fn text(next: &Next, distribution: &Distribution, tie_gap: f64) -> String {
    let scores = distribution.scores();
    let shown = Vec::from_iter(1..=next.candidates.len());
    let longest = shown.iter().map(|&rank| distribution.probability(rank)).fold(f64::MIN_POSITIVE, f64::max);
    let tied = distribution.ranking().tied(tie_gap);
    let row = |(candidate, &rank): (&Candidate, &usize)| {
        let row = Row::of_token(distribution, rank, tied, candidate.token.label.clone());
        let bar = cells::bar(row.chance / longest * BAR_CELLS, '▇');
        let bar = if row.is_tied { format!("{bar} {NEAR_TIE}") } else { bar };
        [
            candidate.rank.map_or(format::UNKNOWN.into(), |rank| rank.to_string()),
            row.label,
            format::logit(candidate.logit),
            percent(row.own_chance),
            percent(row.chance),
            row.cut_by.map_or(bar, why_cut),
        ]
    };
    let group = |name: String, raw_probability: f64, probability: Option<f64>| {
        [String::new(), name, String::new(), percent(raw_probability), percent(probability), String::new()]
    };
    let others = match next.unseen {
        Some(_) => distribution.sum(&Vec::from_iter(shown.len() + 1..=scores.len())),
        None => distribution.tail(&shown),
    };
    let mut rows: Vec<[String; 6]> = next.candidates.iter().zip(&shown).map(row).collect();
    rows.extend(
        (others.count > 0).then(|| {
            group(format!("({} more)", count(others.count)), others.raw_probability, Some(others.probability))
        }),
    );
    rows.extend(next.unseen.as_ref().map(|unseen| {
        group("(unseen)".into(), unseen.raw_probability, next.tail.probability.map(|tail| tail - others.probability))
    }));
    let ending = match (&next.unseen, distribution.among_top()) {
        (None, _) => {
            let [raw, now] = [next.raw_entropy_bits, next.entropy_bits].map(|bits| decimal(bits, 2));
            format!("entropy {raw} bits, {now} now · {} of {} kept", count(distribution.kept()), count(scores.len()))
        }
        (_, Some(top)) => format!("“now” is among the top {top}, as these settings need the unseen tokens"),
        (Some(unseen), None) => format!("the server shows its top {}", unseen.after),
    };
    let logit = &format!(">{}", scores.unit());
    let table = table([">rank", "token", logit, ">model", ">now", ""], rows);
    let schema = next.schema.as_ref().map(|_| left_by_schema(distribution) + "\n").unwrap_or_default();
    format!("{table}\ngap {} · top two {} · {ending}\n{schema}", format::gap(next.gap), format::odds(next.odds))
}

/// Returns a line for each of the model's `top` best tokens that the schema, a penalty or a bias has affected. The line
/// says what happened to the token, and which rank and chance it had before.
fn moved(request: &Request, distribution: &Distribution, top: usize) -> String {
    let scores = distribution.scores();
    let line = |(&id, own_rank): (&TokenId, usize)| {
        let token = request.vocabulary.label(id);
        let own = percent(scores.raw_probability(id));
        match distribution.adjustment(id) {
            0.0 => None,
            _ if distribution.is_forbidden(id) => {
                let is_listed = distribution.rank_of(id) <= top;
                (!is_listed).then(|| format!("{token} is cut by the schema; it had rank {own_rank} and {own}\n"))
            }
            Bias::BAN => Some(format!("{token} is banned; it had rank {own_rank} and {own}\n")),
            change => {
                let rank = count(distribution.rank_of(id));
                Some(format!(
                    "{token} has {change:+.2} on its logit, and rank {rank}; it had rank {own_rank} and {own}\n"
                ))
            }
        }
    };
    scores.top(top).iter().zip(1..).filter_map(line).collect()
}

impl Report {
    /// Adds the reports of pinned charts to a report of the `next` command. A pinned chart is one that the user has
    /// kept for comparison.
    pub fn with_pins(mut self, pins: Vec<Self>) -> Self {
        self.json["pins"] = pins.into_iter().map(|pin| pin.json).collect();
        Self { table: Table::new(&[&["chart"], COLUMNS].concat(), rows_with_pins), ..self }
    }
}

fn rows_with_pins(report: &Value) -> Vec<Value> {
    let pins = (1..).zip(items(&report["pins"])).map(|(number, pin)| (format!("pin {number}"), pin));
    let mut rows = Vec::new();
    for (name, chart) in pins.chain([("now".into(), report)]) {
        for mut row in items(&chart["candidates"]).iter().cloned() {
            row["chart"] = json!(name);
            rows.push(row);
        }
    }
    rows
}
