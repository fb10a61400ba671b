//! The Room screen, which shows the students' guesses for the next word beside the model's chart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::screen::Screen;
use crate::analysis::watch::{Watch, WordChance, WordTokens};
use crate::exploration::tree::{ChosenBy, Edge};
use crate::exploration::{RoomGuesses, ScreenId, ViewState};
use crate::report::{self, Report, Request};
use crate::sampling::Settings;
use crate::sampling::random::{Purpose, Stream};
use crate::scorer::Prefix;
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::audience::{Poll, RoomNews};
use crate::session::workspace::state::Workspace;
use crate::session::workspace::watching;
use crate::text::mask::{Mask, Masker};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TokenId};
use crate::view::chart::{Chart, DEAL};
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::guesses;
use crate::view::pins::PinsView;
use crate::view::remark::{Remark, Tone};
use crate::view::text::Lead;

const WORDS: TaskSlot<Watch> = TaskSlot::new("the room's words", Priority::Chart);
/// A word that only one student guessed is still shown if it is among this many of the model's top tokens.
const PLAUSIBLE_RANKS: usize = 100;

#[derive(Default)]
pub struct RoomScreen {
    guesses: Option<RoomGuesses>,
    /// The current or latest poll that asks students to guess the next word, with their guesses exactly as they sent
    /// them. This exists only in memory. Only the counted guesses in the `guesses` field are saved to a file.
    asking: Option<Asking>,
    /// The result of the last batch of random draws from the students' guesses: the index of the guess that each draw
    /// picked, and the settings at the time.
    dealt: Option<(Vec<usize>, Settings)>,
    deals: usize,
    /// The screen's state before the current poll was opened. It is kept, saved and restored until the first new guess
    /// arrives, so that opening a poll by accident loses no guesses.
    earlier: Option<Box<Self>>,
}

struct Asking {
    poll: u64,
    /// The text whose next word the students are guessing, as their phones show it.
    words: String,
    is_open: bool,
    given: Vec<String>,
    /// The model's top tokens after the text whose next word the students are guessing, in lower case. A guess in this
    /// list is shown even if only one student made it.
    plausible: Vec<String>,
    /// The guessed words that the teacher has approved for display, in lower case. `None` means that the teacher has
    /// approved all words.
    let_through: Option<Vec<String>>,
}

impl RoomScreen {
    pub fn has_guesses(&self) -> bool {
        self.guesses.is_some()
    }

    /// Whether the poll for guesses is still open. Meanwhile the screen hides both the guesses and the model's chart,
    /// because students would copy them.
    pub fn is_asking(&self) -> bool {
        self.asking.as_ref().is_some_and(|asking| asking.is_open)
    }

    pub fn guess_count(&self) -> usize {
        self.guesses.as_ref().map_or(0, RoomGuesses::total)
    }

    /// Returns the id of the latest poll for guesses, or 0 if there has been no such poll.
    pub fn last_poll(&self) -> u64 {
        self.asking.as_ref().map_or(0, |asking| asking.poll)
    }

    pub fn poll(&self) -> Option<Poll> {
        let asking = self.asking.as_ref().filter(|asking| asking.is_open)?;
        Some(Poll { id: asking.poll, words: asking.words.clone(), choices: Vec::new() })
    }

    /// Opens a poll that asks the students to guess the word that follows the text on screen.
    pub fn ask(&mut self, workspace: &mut Workspace) {
        let can_be_asked = workspace.capabilities().reads_text && workspace.capabilities().scores_every_token;
        let Some(chart) =
            workspace.charts.live.as_ref().filter(|_| can_be_asked && watching::filled_blank(workspace).is_none())
        else {
            return workspace.inform("The room guesses the next word of a text with a chart, and there is none here.");
        };
        let vocabulary = workspace.vocabulary();
        let plausible = chart
            .scores()
            .top(PLAUSIBLE_RANKS)
            .iter()
            .map(|&id| vocabulary.token_text(id).trim().to_lowercase())
            .collect();
        let (ids, words) = (chart.prefix.ids.to_vec(), asked_text(&chart.prefix, &workspace.spelling()));
        workspace.moves.stop();
        workspace.desk.screen = ScreenId::Room;
        let Some(audience) = &mut workspace.audience else { return };
        // If the students are asked about the same text again, reopen the earlier poll, so that new guesses are added
        // to the old ones.
        if let Some(asking) = &mut self.asking
            && audience.has_made(asking.poll)
            && self.guesses.as_ref().is_some_and(|guesses| guesses.ids == ids)
        {
            asking.is_open = true;
            return;
        }
        self.stop_asking();
        let earlier = (self.guess_count() > 0).then(|| Box::new(std::mem::take(self)));
        let asking = Asking {
            poll: audience.new_poll(),
            words,
            is_open: true,
            given: Vec::new(),
            plausible,
            let_through: Some(Vec::new()),
        };
        *self = Self {
            guesses: Some(RoomGuesses { ids, ..RoomGuesses::default() }),
            asking: Some(asking),
            earlier,
            ..Self::default()
        };
        workspace.document.note_edit();
    }

    pub fn hear(&mut self, news: &RoomNews) {
        if let Some(asking) = self.asking.as_mut().filter(|asking| asking.poll == news.poll) {
            asking.given.clone_from(&news.guesses);
            self.sort_guesses();
            if self.guess_count() > 0 {
                self.earlier = None;
            }
        }
    }

    pub fn stop_asking(&mut self) {
        if let Some(earlier) = self.earlier.take() {
            *self = *earlier;
        }
        if let Some(asking) = &mut self.asking {
            asking.is_open = false;
        }
    }

    /// Approves the guessed `word` for display, or approves all guesses if `word` is `None`. Words that the obscenity
    /// mask hides stay hidden either way.
    pub fn let_through(&mut self, word: Option<&str>) -> Result<(), String> {
        let asking = self
            .asking
            .as_mut()
            .ok_or("the words that were held back weren't saved, so none can be let through now")?;
        match (word.map(|word| word.trim().to_lowercase()), &mut asking.let_through) {
            (Some(word), _) if asking.given.iter().all(|given| given.to_lowercase() != word) => {
                return Err("nobody has guessed that word".into());
            }
            (Some(word), _) if Masker::from(Mask::On).apply(&word) != word => {
                return Err("the mask hides that word, so it stays held back".into());
            }
            (Some(word), Some(words)) => words.push(word),
            (_, all) => *all = None,
        }
        self.sort_guesses();
        Ok(())
    }

    /// Counts the students' guesses, and divides them into words that are shown and words that are withheld. Obscene
    /// words are always withheld, even if the teacher has switched off the masking of the model's words.
    fn sort_guesses(&mut self) {
        let (Some(asking), Some(guesses)) = (&self.asking, &mut self.guesses) else { return };
        let mut spellings: BTreeMap<String, Vec<&String>> = BTreeMap::new();
        for given in &asking.given {
            spellings.entry(given.to_lowercase()).or_default().push(given);
        }
        let mask = Masker::from(Mask::On);
        (guesses.shown, guesses.held_back) = (Vec::new(), Vec::new());
        for (word, all) in spellings {
            let is_let_through = asking.let_through.as_ref().is_none_or(|words| words.contains(&word));
            let may_be_shown = all.len() > 1 || asking.plausible.contains(&word) || is_let_through;
            let commonest =
                all.iter().max_by_key(|&&spelling| (all.iter().filter(|&&other| other == spelling).count(), spelling));
            match commonest {
                Some(&spelling) if may_be_shown && mask.apply(spelling) == *spelling => {
                    guesses.shown.push((spelling.clone(), all.len()))
                }
                _ => guesses.held_back.push(all.len()),
            }
        }
        guesses.shown.sort_by_key(|&(_, count)| Reverse(count));
        self.dealt = None;
    }

    /// Returns the current chart if it is for the text that the students were asked about, and otherwise `None`.
    fn chart<'a>(&self, workspace: &'a Workspace) -> Option<&'a Chart> {
        workspace
            .charts
            .live
            .as_ref()
            .filter(|chart| self.guesses.as_ref().is_some_and(|guesses| guesses.ids[..] == chart.prefix.ids[..]))
    }

    /// Makes the background job that computes the model's chance for each of the words that the students guessed most
    /// often.
    fn job(&self, workspace: &Workspace) -> Option<Watch> {
        let words: Vec<String> =
            self.guesses.as_ref()?.shown.iter().take(guesses::MOST_WORDS).map(|(word, _)| word.clone()).collect();
        let (text, model) = (&self.chart(workspace)?.prefix, workspace.model_info()?);
        // Cut the list of words off before the first word that the model can't score. Skipping that word instead would
        // pair the later chances with the wrong words.
        let can_be_scored =
            |length: &usize| Watch::new(vec![text.clone()], &words[..*length].to_vec().try_into().ok()?, model).ok();
        (0..=words.len()).rev().find_map(|length| can_be_scored(&length))
    }

    fn word_chances(&self, workspace: &Workspace) -> Option<Vec<WordChance>> {
        let done = workspace.tasks.finished(WORDS).filter(|_| !self.is_asking())?;
        done.chances(workspace.sampling(), &workspace.vocabulary()).pop()
    }

    /// Returns the view of the students' guesses beside the model's chances. Returns `None` until the poll has closed
    /// and the model's chances have been computed.
    pub fn view(&self, workspace: &Workspace) -> Option<PinsView> {
        let dealt = self
            .dealt
            .as_ref()
            .filter(|(_, settings)| settings == workspace.settings())
            .map_or(&[][..], |(dealt, _)| dealt);
        let model = workspace.provenance(&workspace.document.source().scorer).public_title();
        let (words, chart) = (self.word_chances(workspace)?, self.chart(workspace)?);
        Some(guesses::beside_model(self.guesses.as_ref()?, &words, chart, &workspace.spelling_next(), &model, dealt))
    }

    /// Makes `count` random draws from the students' guesses. For each draw, returns the random number and the index of
    /// the guess that it picked.
    fn draws(&mut self, workspace: &Workspace, count: usize) -> Vec<(f64, usize)> {
        let Some(guesses) = self.guesses.as_ref().filter(|_| !self.is_asking()) else { return Vec::new() };
        let Some(room) = guesses.distribution(workspace.sampling()) else { return Vec::new() };
        self.deals += 1;
        let mut stream = Stream::new(Purpose::Deal, workspace.settings().seed, self.deals, guesses.ids.len());
        (0..count)
            .map(|_| stream.uniform())
            .map(|number| (number, room.token_at(room.pick(number).0) as usize))
            .collect()
    }

    /// Draws one of the students' guesses at random, and appends that word to the text.
    fn draw(&mut self, workspace: &mut Workspace) {
        let (Some(&(number, index)), Some(text)) =
            (self.draws(workspace, 1).first(), self.chart(workspace).map(|chart| chart.prefix.clone()))
        else {
            return;
        };
        let fell = format!("The draw from the room, {:.2}, fell on", number.min(0.99));
        let (Some((word, _)), Some(model)) =
            (self.guesses.as_ref().and_then(|guesses| guesses.shown.get(index)), workspace.model_info())
        else {
            return workspace.inform(format!("{fell} a guess that is held back. Space draws again."));
        };
        let tokens = WordTokens::after(&text, word, model);
        let Some(tokens) = workspace.attempt(tokens) else { return };
        let by_hand = |&token: &TokenId| Edge { how: ChosenBy::Hand, ..Edge::given(token) };
        let cursor = workspace.document.cursor();
        let end =
            tokens.ids.iter().try_fold(cursor, |node, token| workspace.document.edit_tree().add(node, by_hand(token)));
        if let Some(end) = workspace.attempt(end) {
            workspace.go(end);
            workspace.desk.screen = ScreenId::Explore;
            workspace.inform(format!("{fell} “{}”. A asks for the next word.", workspace.mask.apply(word)));
        }
    }
}

/// Formats the text that is sent to the students' phones with a poll. For a chat, only the user's last message and the
/// reply are sent, so students don't see the system message.
pub fn asked_text(text: &Prefix, spelling: &Spelling) -> String {
    let Some(transcript) = &text.transcript else { return cells::tail(&text.line(spelling), 600) };
    let reply = spelling.pieces(text.ids.get(transcript.length..).unwrap_or_default()).concat();
    let question = spelling.mask.apply(&one_line(transcript.chat.question()));
    cells::tail(&format!("{question} › {}{reply}", one_line(transcript.chat.reply_start().unwrap_or_default())), 600)
}

impl Screen for RoomScreen {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        match action {
            Action::ShowGuesses => self.stop_asking(),
            Action::DrawFromRoom => self.draw(workspace),
            Action::DealFromRoom => {
                let picks = self.draws(workspace, DEAL).into_iter().map(|(_, index)| index).collect();
                self.dealt = Some((picks, workspace.settings().clone()));
            }
            Action::LetAllThrough => {
                if let Err(why) = self.let_through(None) {
                    workspace.complain(why);
                }
            }
            _ => {}
        }
    }

    fn select(&mut self, _workspace: &mut Workspace, _by: isize) {}

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        if !self.is_asking()
            && let Some(job) = self.job(workspace)
        {
            workspace.tasks.want(WORDS, job);
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        let Some(guesses) = self.guesses.as_ref().filter(|_| workspace.desk.screen == ScreenId::Room) else { return };
        let (tree, cursor) = (workspace.document.tree(), workspace.document.cursor());
        // While this screen is shown, move the cursor back to the text that the students were asked about, even if the
        // user has moved it since.
        let roots = [tree.root_of(cursor)]
            .into_iter()
            .chain(tree.roots())
            .filter(|root| root.source.scorer == workspace.document.source().scorer);
        let asked = roots.into_iter().find_map(|root| tree.find(root.top, &guesses.ids));
        if let Some(node) = asked
            && node != cursor
        {
            workspace.go(node);
        }
    }

    fn exhibit(&self, workspace: &Workspace, _extent: Extent) -> Option<Exhibit> {
        let notes =
            guesses::held_back_in_words(self.guesses.as_ref()?).into_iter().chain(["both share one scale".into()]);
        Some(Exhibit::of(
            Lead::up_to_cursor(&workspace.running_text(), true),
            View::Guesses(self.view(workspace)?),
            notes,
        ))
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let words = match &self.guesses {
            None => "The room hasn't been asked yet. While it is open, A asks it for the next word of the text.".into(),
            Some(_) if self.is_asking() => {
                "Guess the next word on your phone. Enter shows the guesses beside the model's.".into()
            }
            Some(_) if self.chart(workspace).is_none() && !workspace.tasks.is_busy() => {
                "The text that the room was asked about is gone, or is another model's.".into()
            }
            Some(guesses)
                if let Some((dealt, _)) =
                    self.dealt.as_ref().filter(|(_, settings)| settings == workspace.settings()) =>
            {
                let others =
                    dealt.iter().filter(|&&index| index >= guesses.shown.len().min(guesses::MOST_WORDS)).count();
                format!("Of {DEAL} draws from the room, {others} fell on all others.")
            }
            Some(guesses) => {
                let held = guesses::held_back_in_words(guesses).map(|held| format!(" {held}.")).unwrap_or_default();
                format!("The room is a language model too: its guesses can be cooled, and drawn from.{held}")
            }
        };
        Remark::of(words, Tone::Plain)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let request = Request { prompt: self.chart(workspace)?.prefix.clone(), ..request };
        Some(report::guesses::report(&request, self.guesses.as_ref()?, &self.word_chances(workspace)?))
    }

    fn store(&self, saved: &mut ViewState) {
        saved.room.clone_from(&self.earlier.as_deref().unwrap_or(self).guesses);
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self { guesses: saved.room.clone(), ..Self::default() };
    }
}
