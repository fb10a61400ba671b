//! Builds the view that shows the students' guesses for the next word beside the model's chances for the same words.

use super::chart::Chart;
use super::chart_rows::Row;
use super::pins::{PinCell, PinColumn, PinRow, PinsView};
use super::watched;
use crate::analysis::watch::WordChance;
use crate::exploration::RoomGuesses;
use crate::sampling::Sampling;
use crate::text::format::count;
use crate::token::{Spelling, TokenId};

/// The maximum number of the students' guessed words that get a row. The remaining rows show the model's own best
/// tokens.
pub const MOST_WORDS: usize = 7;
const ROWS: usize = 9;

/// Makes two bar charts side by side: the students' guesses, and the model's chances. `words` has the model's chances
/// for the first few words of `guesses.shown`. If a batch of draws was made from the guesses, `dealt` has the index of
/// the guess that each draw picked.
pub fn beside_model(
    guesses: &RoomGuesses,
    words: &[WordChance],
    chart: &Chart,
    spelling: &Spelling,
    model: &str,
    dealt: &[usize],
) -> PinsView {
    let room = guesses.distribution(&chart.settings.sampling);
    let room_chance = |index: usize| room.as_ref().map_or(0.0, |room| room.probability_of(index as TokenId));
    let mut rows = Vec::new();
    for (index, (word, (_, given))) in words.iter().zip(&guesses.shown).enumerate() {
        let label = spelling.mask.apply(&watched::label(&word.text));
        let note = match dealt {
            [] => format!("{} said it", count(*given)),
            _ => format!("won {}", dealt.iter().filter(|&&pick| pick == index).count()),
        };
        let cells = [Row { note: Some(note), ..Row::of_word(room_chance(index)) }, Row::of_word(word.probability)];
        rows.push(PinRow { label, cells: cells.map(PinCell::Token).into() });
    }
    let mut room_listed: f64 = (0..rows.len()).map(room_chance).sum();
    // This sum can count some chance twice, because one guessed word may be the start of another.
    let mut model_listed: f64 = words.iter().map(|word| word.probability).sum();
    let unguessed =
        (1..=chart.scores().len()).filter(|&rank| words.iter().all(|word| word.ids != [chart.token_at(rank)]));
    for rank in unguessed.take(ROWS.saturating_sub(rows.len())) {
        let (id, chance) = (chart.token_at(rank), chart.distribution.probability(rank));
        let text = spelling.vocabulary.token_text(id);
        let given =
            guesses.shown.iter().position(|(word, _)| *word == text.trim()).filter(|&index| index >= words.len());
        let in_room = given.map_or(0.0, room_chance);
        (room_listed, model_listed) = (room_listed + in_room, model_listed + chance);
        rows.push(PinRow {
            label: spelling.label(id),
            cells: [in_room, chance].map(|chance| PinCell::Token(Row::of_word(chance))).into(),
        });
    }
    let column = |heading: String, rest: f64| PinColumn {
        heading,
        lack: None,
        rest: Some(if rest < 1e-9 { 0.0 } else { rest }),
    };
    let room_rest = if room.is_some() { 1.0 - room_listed } else { 0.0 };
    // The sampling settings, such as the temperature, are also applied to the students' guesses. Unless the settings
    // are the defaults, a bar then isn't simply a word's share of the guesses, so the heading names the settings.
    let sampling = &chart.settings.sampling;
    let under = if *sampling == Sampling::default() {
        String::new()
    } else {
        format!(", at {}", spelling.mask.apply(&sampling.to_string()))
    };
    let chance = |cell: &PinCell| if let PinCell::Token(row) = cell { row.chance } else { 0.0 };
    PinsView {
        columns: vec![
            column(format!("the room: {}{under}", in_words(guesses.total())), room_rest),
            column(model.into(), 1.0 - model_listed),
        ],
        axis: rows.iter().flat_map(|row| &row.cells).map(chance).fold(f64::MIN_POSITIVE, f64::max),
        rows,
    }
}

pub fn in_words(guesses: usize) -> String {
    format!("{} {}", count(guesses), if guesses == 1 { "guess" } else { "guesses" })
}

/// Returns a note on how many of the students' guesses are held back, which means that they are counted but their words
/// aren't shown. Returns `None` if there are none.
pub fn held_back_in_words(guesses: &RoomGuesses) -> Option<String> {
    let held: usize = guesses.held_back.iter().sum();
    (held > 0).then(|| {
        format!("{} {} held back, and counted among all others", in_words(held), if held == 1 { "is" } else { "are" })
    })
}
