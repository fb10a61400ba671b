//! Defines `AuditRow`, which has all the details that are shown for one checked prompt of an audit.

use super::listing;
use crate::analysis::audit::{Audit, Finding, Grade, OtherReply};
use crate::analysis::verdict::{Margin, Verdict};
use crate::scorer::{Input, ScorerId};
use crate::text::format::{self, percent};
use crate::text::one_line;
use crate::token::Spelling;
use crate::view::margin::{self, quoted};

/// The maximum number of bytes of a prompt or reply that an audit's row shows. Rows are laid out again for every frame
/// on screen, so a very long text would be slow.
const MOST_BYTES: usize = 20_000;

/// The text that is shown in place of the token that ends a reply.
const END: &str = " ‹end›";

/// The closest race of a reply.
pub struct ClosestRace {
    pub margin: Margin,
    /// The on-screen spellings of the token that won the race and of its rival.
    pub tokens: [String; 2],
    /// The index of the token in the reply at which this race took place.
    pub step: usize,
}

impl ClosestRace {
    pub fn in_words(&self) -> String {
        let [first, second] = &self.tokens;
        format!(
            "“{first}” led “{second}” by {} in score. {}",
            format::gap(Some(self.margin.closest.gap)),
            margin::verdict(&self.margin, "answer")
        )
    }
}

pub struct AuditRow {
    /// The row's index when the audit's prompts are sorted from worst to best.
    pub place: usize,
    pub line: usize,
    /// The number of the row's template, counted from 1. It is `None` unless the audit has several templates.
    pub template: Option<usize>,
    /// The row's text as it is in the file of prompts, without the template around it.
    pub gist: String,
    /// The prompt that the model was given, which is the row's text inserted into the template.
    pub prompt: String,
    /// The text of the row's template, and a note that quotes any opening words that were supplied for the model's
    /// reply. This is `None` if the row has no template.
    pub wording: Option<(String, Option<String>)>,
    /// The text of each token of the reply.
    pub reply: Vec<String>,
    /// The whole reply, including any thinking or refusal. It is `None` if the tokens in `reply` already show all of
    /// it.
    pub message: Option<String>,
    /// Whether the audit stopped generating the reply before the model had ended it.
    pub is_cut_off: bool,
    pub expected: String,
    pub grade: Grade,
    /// A sentence that gives the answer that was extracted from the reply. It is `None` if there is no answer, or if
    /// the answer is obvious from the reply.
    pub answered: Option<String>,
    pub race: Option<ClosestRace>,
    /// A sentence for each different reply that a server gave when the same request was sent again.
    pub other_replies: Vec<String>,
    /// A line of text that gives the model's chance for each of the allowed labels, if those chances are known.
    pub label_chances: Option<String>,
}

impl AuditRow {
    pub fn of(audit: &Audit, place: usize, finding: &Finding, spelling: &Spelling) -> Self {
        let case = audit.case(finding);
        let shown = |text: &str| spelling.mask.apply(&one_line(&text[..text.floor_char_boundary(MOST_BYTES)]));
        let mut reply = spelling.pieces(&finding.reply);
        if finding.reply.last().is_some_and(|&id| spelling.vocabulary.is_stop(id))
            && let Some(last) = reply.last_mut()
        {
            *last = END.into();
        }
        let race = finding.margin.map(|margin| {
            let step = margin.closest.position - finding.prompt_length;
            let spelling = spelling.after(&finding.reply[..step]);
            ClosestRace {
                tokens: [margin.closest.first, margin.closest.second].map(|id| spelling.label(id)),
                step,
                margin,
            }
        });
        let reply_start = || match case.input() {
            Input::Chat(chat) => {
                Some(format!("reply begun with {}", quoted(&spelling.mask.apply(chat.reply_start()?), 24)))
            }
            _ => None,
        };
        let answered = match listing::expected_and_answer(audit, finding) {
            [_, answer] if answer.is_empty() => None,
            [expected, answer] if expected.is_empty() => Some(format!("Answered {answer}")),
            [expected, answer] => Some(format!("Answered {answer}; expected {expected}")),
        };
        let other_reply = |other: &OtherReply| {
            format!("In a repeat, the server replied {}", quoted(&spelling.mask.apply(&other.reply), MOST_BYTES))
        };
        let label_chances = finding.labels.as_ref().map(|chances| {
            let chance = |(name, chance): (&String, &Option<f64>)| format!("{name} {}", percent(*chance));
            let all: Vec<String> = audit.label_names().iter().zip(&chances.probabilities).map(chance).collect();
            let sees_all = ScorerId::of(&audit.plan.model.spec).capabilities().scores_every_token;
            shown(&format!("{}{}", if sees_all { "" } else { "among those shown: " }, all.join("  ")))
        });
        Self {
            place,
            line: case.line(),
            template: case.template.filter(|_| audit.set().templates.len() > 1).map(|template| template + 1),
            gist: shown(&case.gist()),
            prompt: shown(case.input().text().unwrap_or_default()),
            wording: case.wording().map(|template| (shown(&template.source), reply_start())),
            is_cut_off: finding.message.is_none() && reply.last().is_some_and(|last| last != END),
            reply,
            message: finding.message.as_ref().map(|message| shown(&message.shown())),
            expected: shown(case.expected().unwrap_or_default()),
            grade: audit.outcome(finding),
            answered: answered.map(|words| shown(&words)),
            race,
            other_replies: finding.other_replies.iter().map(other_reply).collect(),
            label_chances,
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.race.as_ref().map(|race| race.margin.verdict)
    }

    pub fn is_fragile(&self) -> bool {
        matches!(self.verdict(), Some(Verdict::Flips | Verdict::AtRisk))
    }

    /// Returns the whole reply as one string, without the marker for its end token.
    pub fn reply_in_words(&self) -> String {
        self.message
            .clone()
            .unwrap_or_else(|| self.reply.iter().filter(|piece| *piece != END).map(String::as_str).collect())
    }

    pub fn is_fine(&self) -> bool {
        matches!(self.grade, Grade::Right | Grade::Answered)
    }
}
