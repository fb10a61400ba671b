//! Builds the Explain view: a given reply whose tokens are coloured by the model's chance for each, with a written
//! summary of whether the settings could have produced it.

use super::colouring::{Colouring, heat_of};
use super::grid::{Block, Grid};
use super::passage::{self, BarPanel, Flag, LabelledBar, Mark, PassageView, Span};
use super::remark::{Remark, Tone};
use crate::analysis::Job;
use crate::analysis::explain::{Explain, Explained, Fate};
use crate::analysis::passage::Split;
use crate::exploration::ASSUMED_TEMPERATURE;
use crate::sampling::Stage;
use crate::text::format::{UNKNOWN, count, counted, percent};
use crate::text::one_line;
use crate::token::{Spelling, TokenId};

pub struct ExplainView {
    pub passage: PassageView,
    /// Bars that compare the selected token with the token that greedy would choose there. This is `None` until the
    /// selected token has been scored.
    pub selected: Option<BarPanel>,
}

impl ExplainView {
    pub fn of(explain: &Explain, span: Span, spelling: &Spelling) -> Self {
        let mark = |position| {
            let token = explain.at(position)?;
            let heat = token.raw_probability.and_then(|chance| heat_of(Colouring::Probability, -chance));
            Some(Mark { heat: heat.unwrap_or(0), is_flagged: token.cut_by().is_some() })
        };
        let (tokens, part) = passage::tokens(&explain.passage, span.within(explain.passage.ids.len()), spelling, mark);
        let passage = PassageView {
            title: "Why did it say that?".into(),
            tokens,
            selected: span.selected,
            colouring: Colouring::Probability,
            flag: Flag { glyph: "✗", meaning: "marks a cut token" },
            part,
        };
        Self {
            passage,
            selected: explain.at(span.selected).map(|token| panel(explain, span.selected, token, spelling)),
        }
    }
}

fn panel(explain: &Explain, position: usize, token: &Explained, spelling: &Spelling) -> BarPanel {
    let spelling = spelling.after(&explain.passage.ids[..position]);
    let most = token.best.map_or(1.0, |(_, chance)| chance.max(token.raw_probability.unwrap_or(0.0)));
    let bar = |name: &str, id, chance: Option<f64>, note| LabelledBar {
        name: name.into(),
        label: spelling.label(id),
        length: chance.unwrap_or(0.0) / most,
        figure: percent(chance),
        note,
    };
    let note = format!("rank {}  {}", token.rank.map_or(UNKNOWN.into(), count), fate(token));
    let note = Remark::of(note, if token.cut_by().is_some() { Tone::Error } else { Tone::Plain });
    let written = bar("written", explain.passage.ids[position], token.raw_probability, note);
    let own = token.best.map(|(id, chance)| bar("greedy's choice", id, Some(chance), Remark::default()));
    BarPanel {
        title: format!("Token {} of the reply", count(position + 1 - explain.passage.prompt_length)),
        bars: [written].into_iter().chain(own).collect(),
    }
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
        let own = if token.rank == Some(1) { None } else { token.best };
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
    let share =
        explain.greedy_share().map(|share| format!("{} of the tokens were the model's top choice.", percent(share)));
    blocks.extend(perplexity.into_iter().chain(share).chain(notes(explain)).map(Block::Words));
    blocks
}

/// Returns a note on whether the settings cut this token, such as "cut by top-k". The note is empty if the token is
/// kept.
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

/// Returns caveats on how the reply was tokenised and scored, such as that a server didn't show some of the numbers.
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

/// Returns a sentence that names the reply's least likely token. If a server didn't show the chances of some tokens,
/// the sentence is qualified accordingly.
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

/// Returns a summary that says whether the settings could have produced the reply, where it first differs from the
/// greedy reply, and which of its tokens is least likely.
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
