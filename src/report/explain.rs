//! A given reply, token by token, under the answer in words.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Block, Grid, Report, Request, Table, Token};
use crate::analysis::Job;
use crate::analysis::explain::{Explain, Explained, Fate};
use crate::analysis::passage::Split;
use crate::exploration::ASSUMED_TEMPERATURE;
use crate::sampling::Stage;
use crate::text::format::{UNKNOWN, count, counted, percent};
use crate::text::one_line;
use crate::token::{Spelling, TokenId};

/// A longer reply has only its least likely tokens in a printed table.
pub(super) const MOST_ROWS: usize = 60;
const COLUMNS: &[&str] = &[
    "position",
    "id",
    "label",
    "text",
    "rank",
    "raw_probability",
    "probability",
    "cut_by",
    "gap",
    "best/label",
    "best/raw_probability",
];

#[derive(Serialize)]
pub(super) struct Best {
    #[serde(flatten)]
    token: Token,
    raw_probability: f64,
}

impl Best {
    pub(super) fn new(request: &Request, (id, raw_probability): (TokenId, f64)) -> Self {
        Self { token: request.token(id), raw_probability }
    }
}

#[derive(Serialize)]
struct Row {
    position: usize,
    #[serde(flatten)]
    token: Token,
    rank: Option<usize>,
    raw_probability: Option<f64>,
    probability: Option<f64>,
    cut_by: Option<&'static str>,
    gap: Option<f64>,
    best: Option<Best>,
}

pub fn report(request: &Request, explain: &Explain) -> Result<Report> {
    let row = |(position, id, token): (usize, TokenId, &Explained)| Row {
        position,
        token: request.token(id),
        rank: token.rank,
        raw_probability: token.raw_probability,
        probability: token.probability,
        cut_by: token.cut_by().map(Stage::cut_name),
        gap: token.gap,
        best: token.best.map(|best| Best::new(request, best)),
    };
    let body = json!({
        "complete": explain.is_done(),
        "possible": explain.is_possible(),
        "assumed": Vec::from_iter(explain.assumes_temperature().then_some("temperature")),
        "split": explain.passage.split,
        "windows": explain.windows.count,
        "perplexity": explain.perplexity(),
        "greedy_share": explain.greedy_share(),
        "tokens": explain.places().map(row).collect::<Vec<_>>(),
    });
    let text = Block::text(&blocks(explain, &request.spelling(), MOST_ROWS));
    request.report(json!({}), body, Table::of_fields(&["tokens"], COLUMNS), &text)
}

pub fn blocks(explain: &Explain, spelling: &Spelling, most_rows: usize) -> Vec<Block> {
    let mut places: Vec<_> = explain.places().collect();
    let mut blocks = vec![Block::Words(answer(explain, spelling))];
    if places.len() > most_rows {
        let chance = |token: &Explained| token.chance_or_bound().unwrap_or(1.0);
        places.sort_by(|a, b| chance(a.2).total_cmp(&chance(b.2)));
        places.truncate(most_rows);
        places.sort_by_key(|&(position, ..)| position);
        let all = count(explain.tokens.len());
        blocks.push(Block::Heading(format!("The {most_rows} least likely of {all} tokens; the CSV has them all")));
    }
    let row = |(position, id, token): (usize, TokenId, &Explained)| {
        let spelling = spelling.after(&explain.passage.ids[..position]);
        let own = token.best.filter(|_| token.rank != Some(1));
        [
            count(position + 1 - explain.passage.prompt_length),
            spelling.label(id),
            token.rank.map_or(UNKNOWN.into(), count),
            percent(token.raw_probability),
            own.map(|(best, chance)| format!("{} {}", spelling.label(best), percent(chance))).unwrap_or_default(),
            fate(token),
        ]
    };
    let headings = [">", "token", ">rank", ">chance", "greedy's choice", "these settings"];
    blocks.push(Block::Table(Grid::new(headings, places.into_iter().map(row)).filled()));
    let perplexity = explain.perplexity().map(|perplexity| format!("Perplexity {perplexity:.1}."));
    let share = explain.greedy_share().map(|share| format!("{} of the tokens are greedy's choice.", percent(share)));
    blocks.extend(perplexity.into_iter().chain(share).chain(notes(explain)).map(Block::Words));
    blocks
}

/// Empty for a token that is kept.
pub fn fate(token: &Explained) -> String {
    match token.fate {
        Fate::Kept => String::new(),
        Fate::Cut(stage) => format!("cut by {}", cutter(stage)),
        Fate::Unknown => "may cut it".into(),
    }
}

fn cutter(stage: Stage) -> &'static str {
    if stage == Stage::Temperature { "T = 0" } else { stage.cut_name() }
}

/// How the reply was read.
pub fn notes(explain: &Explain) -> Vec<String> {
    let afresh = "The reply was split into tokens afresh; the model may have split it another way.";
    let unseen = format!("{UNKNOWN} is a figure that the server didn't show.");
    let lacks_figures = explain.tokens.iter().any(|token| token.rank.is_none());
    let notes = [
        (explain.passage.split == Split::Afresh).then(|| afresh.into()),
        explain
            .sampling
            .adjusts()
            .then(|| "Ranks are after any schema, penalties and bias; chances are the model's own.".into()),
        explain.windows.in_words(),
        lacks_figures.then_some(unseen),
    ];
    notes.into_iter().flatten().collect()
}

/// Names the least likely token, and claims no more than the figures bear out.
fn least_likely(explain: &Explain, named: &dyn Fn(usize, TokenId) -> String) -> Option<String> {
    let chances =
        explain.places().filter_map(|(position, id, token)| Some((position, id, token, token.chance_or_bound()?)));
    let (position, id, least, chance) = chances.min_by(|a, b| a.3.total_cmp(&b.3))?;
    let without_figure = explain.tokens.iter().filter(|token| token.raw_probability.is_none()).count();
    let (name, chance) = (named(position, id), percent(chance));
    Some(match (least.at_most, without_figure) {
        (None, 0) => format!("Least likely is {name}, at {chance}."),
        (None, _) => format!("Of the tokens that have a figure, least likely is {name}, at {chance}."),
        (Some(_), 1) => format!("Least likely is {name}, which lies outside the server's list, at {chance} or less."),
        (Some(_), _) => format!(
            "{} have no figure. One is {name}, which lies outside the server's list, at {chance} or less.",
            counted(without_figure, "token")
        ),
    })
}

/// Whether the settings could have written it, where it leaves the greedy path, and its least likely token.
pub fn answer(explain: &Explain, spelling: &Spelling) -> String {
    let passage = &explain.passage;
    let mention = |position: usize, id| spelling.after(&passage.ids[..position]).mention(id);
    let named =
        |position, id| format!("{} (token {})", mention(position, id), count(position + 1 - passage.prompt_length));
    let cuts = explain.places().filter_map(|(position, id, token)| Some((position, id, token.cut_by()?)));
    let unknown = explain.tokens.iter().filter(|token| token.fate == Fate::Unknown).count();
    let verdict = match (cuts.clone().next(), explain.is_possible()) {
        _ if let Some(limit) = explain.exceeded_limit() => format!(
            "These settings could not have written this: it has {}, and the request allows {}.",
            counted(passage.reply().len(), "token"),
            count(limit)
        ),
        (Some((position, id, stage)), None) => format!(
            "By itself {} cuts {}, but the request's “{}” may have forced it.",
            cutter(stage),
            named(position, id),
            one_line(passage.constraint.as_deref().unwrap_or_default())
        ),
        (Some((position, id, stage)), _) => {
            let more = Some(cuts.count() - 1).filter(|&more| more > 0);
            let more =
                more.map(|more| format!(", and {} more {} cut", count(more), if more == 1 { "is" } else { "are" }));
            format!(
                "These settings could not have written this: {} cuts {}{}.",
                cutter(stage),
                named(position, id),
                more.unwrap_or_default()
            )
        }
        (None, Some(false)) => {
            "These settings could not have written this: it goes on past an end token or a stop text.".into()
        }
        (None, Some(true)) => "These settings could have written this.".into(),
        (None, None) if !explain.is_done() => "None of those is cut.".into(),
        (None, None) => format!(
            "Whether these settings could have written this is unknown: too little was shown of {}.",
            counted(unknown, "token")
        ),
    };
    let part = (!explain.is_done()).then(|| {
        format!("Only {} of {} were scored.", count(explain.tokens.len()), counted(passage.reply().len(), "token"))
    });
    let departure = match explain.places().find(|(.., token)| token.is_greedy() != Some(true)) {
        None => explain.is_done().then(|| "It is the greedy reply.".into()),
        Some((position, id, token)) => token.best.map(|(best, _)| {
            format!(
                "It leaves the greedy path at {}, where greedy takes {}.",
                named(position, id),
                mention(position, best)
            )
        }),
    };
    let assumption = explain.assumes_temperature().then(|| ASSUMED_TEMPERATURE.into());
    [part, Some(verdict), assumption, departure, least_likely(explain, &named)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}
