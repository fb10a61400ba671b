//! One checked prompt of an audit, with all that a reader may want to know of it.

use super::listing;
use crate::analysis::audit::{Audit, Finding, Grade, OtherReply};
use crate::analysis::verdict::{Margin, Verdict};
use crate::scorer::{Input, ScorerId};
use crate::text::format::{self, percent};
use crate::text::one_line;
use crate::token::Spelling;
use crate::view::margin::{self, quoted};

/// A row is laid out in every frame, so only so many bytes of a very long prompt are read.
const MOST_BYTES: usize = 20_000;

/// Stands for the token that ends a reply.
const END: &str = " ‹end›";

/// The closest race of a reply.
pub struct ClosestRace {
    pub margin: Margin,
    /// The labels of the token that won and of its rival.
    pub tokens: [String; 2],
    /// The index of the reply's piece at which it was run.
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
    /// Its place in the order from the worst to the best.
    pub place: usize,
    pub line: usize,
    /// Its template's number, counted from 1, if there are several.
    pub template: Option<usize>,
    /// The row's own text, without a template.
    pub gist: String,
    /// What the model was asked: the row in its template.
    pub prompt: String,
    /// Its template's source, and how the reply was begun for the model.
    pub wording: Option<(String, Option<String>)>,
    /// The reply, token by token.
    pub reply: Vec<String>,
    /// What the reply says in full, if that is more than its tokens show.
    pub message: Option<String>,
    /// Whether the audit stopped reading the reply before the model had ended it.
    pub is_cut_off: bool,
    pub expected: String,
    pub grade: Grade,
    /// What was read out of the reply, where that isn't plain to see.
    pub answered: Option<String>,
    pub race: Option<ClosestRace>,
    /// Says what else a server replied to the same request.
    pub other_replies: Vec<String>,
    /// Each label's chance.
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

    /// The reply as a reader would quote it.
    pub fn reply_in_words(&self) -> String {
        self.message
            .clone()
            .unwrap_or_else(|| self.reply.iter().filter(|piece| *piece != END).map(String::as_str).collect())
    }

    pub fn is_fine(&self) -> bool {
        matches!(self.grade, Grade::Right | Grade::Answered)
    }
}
