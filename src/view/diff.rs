//! Builds the Diff view: a text whose tokens are coloured by how much two models' chances differ at each position, with
//! a written summary.

use super::colouring::{Colouring, heat_of};
use super::grid::{Block, Grid};
use super::passage::{self, BarPanel, Flag, LabelledBar, Mark, PassageView, Span};
use super::remark::{Remark, Tone};
use crate::analysis::Job;
use crate::analysis::diff::{Diff, Difference, GapBand};
use crate::text::format::{self, count, counted, percent};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TOKENS_A_WORD};

pub struct DiffView {
    pub passage: PassageView,
    /// A bar for each of the two compared models, which shows its top token at the selected position. This is `None`
    /// until that position has been scored.
    pub selected: Option<BarPanel>,
    pub by_gap: BarPanel,
}

impl DiffView {
    pub fn of(diff: &Diff, span: Span, spelling: &Spelling) -> Self {
        let mark = |position| {
            let difference = diff.at(position)?;
            Some(Mark { heat: heat_of(Colouring::Divergence, difference.kl)?, is_flagged: difference.is_parting() })
        };
        let (tokens, part) = passage::tokens(&diff.passage, span.within(diff.passage.ids.len() + 1), spelling, mark);
        let band = |band: &GapBand| LabelledBar {
            name: band_name(band),
            label: String::new(),
            length: flip_share(band).unwrap_or(0.0),
            figure: flip_share(band).map(percent).unwrap_or_default(),
            note: Remark::of(flips_in_words(band), Tone::Quiet),
        };
        Self {
            passage: PassageView {
                title: names(diff).join(" against "),
                tokens,
                selected: span.selected,
                colouring: Colouring::Divergence,
                flag: Flag { glyph: "≠", meaning: "marks another top token" },
                part,
            },
            selected: diff.at(span.selected).map(|difference| panel(diff, span.selected, difference, spelling)),
            by_gap: BarPanel {
                title: "How often the top token flips, by its lead".into(),
                bars: diff.by_gap().iter().map(band).collect(),
            },
        }
    }
}

fn panel(diff: &Diff, position: usize, difference: &Difference, spelling: &Spelling) -> BarPanel {
    let spelling = spelling.after(&diff.passage.ids[..position]);
    let most = difference.best[0].1.max(difference.best[1].1);
    let notes = [
        Remark::of(format!("leads by {}", format::gap(difference.gap)), Tone::Plain),
        Remark::of(if difference.is_parting() { "≠ another token" } else { "" }, Tone::Error),
    ];
    let bar = |((name, (id, chance)), note): ((String, (_, f64)), _)| LabelledBar {
        name,
        label: spelling.label(id),
        length: chance / most,
        figure: percent(chance),
        note,
    };
    BarPanel {
        title: format!("Their top tokens at ►, with a divergence of {}", divergence(difference.kl)),
        bars: names(diff).into_iter().zip(difference.best).zip(notes).map(bar).collect(),
    }
}

pub fn flips_in_words(band: &GapBand) -> String {
    format!("{} of {}", count(band.flips), count(band.count))
}

pub fn names(diff: &Diff) -> [String; 2] {
    diff.names().map(|name| cells::tail(&one_line(&name), 28))
}

/// Formats the KL divergence between two models' chances, with three significant digits, or in scientific notation if
/// it is tiny.
pub fn divergence(kl: f64) -> String {
    match kl {
        0.0 => "0".into(),
        ..1e-4 => format!("{kl:.1e}"),
        _ => format::decimal(kl, (2.0 - kl.log10().floor()).max(0.0) as usize),
    }
}

pub fn band_name(band: &GapBand) -> String {
    match band.to {
        Some(to) if band.from == 0.0 => format!("under {to}"),
        Some(to) => format!("{} to {to}", band.from),
        None => format!("{} or more", band.from),
    }
}

/// `band` groups the positions of a text whose gap lies in one range. Returns the fraction of them at which the two
/// models have different top tokens, or `None` if the group is empty.
pub fn flip_share(band: &GapBand) -> Option<f64> {
    (band.count > 0).then(|| band.flips as f64 / band.count as f64)
}

pub fn answer(diff: &Diff) -> String {
    let [first, second] = names(diff);
    let (all, partings) = (diff.positions.len(), diff.partings().count());
    let part = if diff.is_done() { String::new() } else { "Only a part of the text was compared. ".into() };
    let widest = diff.partings().filter_map(|(_, parting)| parting.gap).max_by(f64::total_cmp);
    let widest = widest.map(|gap| format!(" The widest lead that flips is {}.", format::gap(Some(gap))));
    let whose = if diff.passage.transcript.is_some() { ", the prompt's and the template's included" } else { "" };
    format!(
        "{part}{first} and {second} have the same top token at {} of {} ({}){whose}. The mean divergence is {}.{}",
        count(all - partings),
        counted(all, "place"),
        percent(diff.same_top()),
        diff.mean_kl().map_or(format::UNKNOWN.into(), divergence),
        widest.unwrap_or_default()
    )
}

pub fn blocks(diff: &Diff, spelling: &Spelling, most_rows: usize) -> Vec<Block> {
    let [first, second] = names(diff);
    let band = |band: &GapBand| {
        [band_name(band), count(band.count), count(band.flips), flip_share(band).map(percent).unwrap_or_default()]
    };
    let by_gap =
        Grid::new([&format!("lead in {first}")[..], ">places", ">flips", ">share"], diff.by_gap().iter().map(band));
    let mut blocks = vec![Block::Words(answer(diff)), Block::Table(by_gap)];

    let mut partings: Vec<_> = diff.partings().collect();
    let mut heading = "Where they part".to_owned();
    if partings.len() > most_rows {
        heading =
            format!("The {most_rows} of {} partings that diverge most; --csv lists them all", count(partings.len()));
        partings.sort_by(|a, b| b.1.kl.total_cmp(&a.1.kl));
        partings.truncate(most_rows);
        partings.sort_by_key(|&(position, _)| position);
    }
    let row = |&(position, difference): &(usize, &Difference)| {
        let before = &diff.passage.ids[position.saturating_sub(TOKENS_A_WORD)..position];
        let [first, second] =
            difference.best.map(|(id, chance)| format!("{} {}", spelling.after(before).label(id), percent(chance)));
        let before = cells::tail(spelling.pieces(before).concat().trim_start(), 24);
        [count(position), before, first, second, format::gap(difference.gap), divergence(difference.kl)]
    };
    if !partings.is_empty() {
        let table = Grid::new([">", ">after", &first, &second, ">lead", ">divergence"], partings.iter().map(row));
        blocks.extend([Block::Heading(heading), Block::Table(table)]);
    }
    blocks.extend(diff.windows.in_words().map(Block::Words));
    if let Some(shared) = diff.shared_tokens {
        blocks.push(Block::Words(format!(
            "The models pad their vocabularies to different sizes, so they are compared on the {} tokens that both have.",
            count(shared)
        )));
    }
    blocks
}
