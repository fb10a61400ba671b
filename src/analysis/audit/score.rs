//! Summarises an audit's results: the right and wrong answers, the prompts that stayed unchecked, and the best
//! template.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::{Audit, Finding};
use crate::analysis::answer::Expected;
use crate::analysis::verdict::{Margin, Verdict};
use crate::prompts::Case;

const STOPPED: &str = "the audit was stopped before it";

/// Whether the answer to one audited prompt is right, wrong or missing, or has no expected answer to be compared with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    Right,
    Wrong,
    /// The reply has an answer, but the file gives no expected answer to compare it with.
    Answered,
    Unanswered,
}

/// Whether one prompt's answer, and each of its JSON fields, is right. If a server gave several different replies to
/// the prompt, the worst reply decides each result.
#[derive(Debug)]
pub(super) struct Grades {
    whole: Grade,
    /// The answer that was judged right or wrong for this prompt, which is the worst one if a server gave several. It
    /// is `None` if the reply in question had no answer.
    answer: Option<String>,
    /// If the expected answer is a JSON object, this has the name of each of its fields, and whether every reply had
    /// that field right.
    fields: Vec<(String, bool)>,
}

impl Grades {
    fn of(finding: &Finding, expected: Option<&str>) -> Self {
        let expected = expected.map(Expected::parse);
        let grade = |answer: Option<&str>| match (answer, &expected) {
            (None, _) => Grade::Unanswered,
            (Some(_), None) => Grade::Answered,
            (Some(answer), Some(expected)) if expected.is_met_by(answer) => Grade::Right,
            (Some(_), Some(_)) => Grade::Wrong,
        };
        let with_grade = |wanted: Grade| finding.answers().find(|&answer| grade(answer) == wanted);
        let answer =
            with_grade(Grade::Wrong).or_else(|| with_grade(Grade::Unanswered)).unwrap_or(finding.answer.as_deref());
        let mut fields = Vec::new();
        if let Some(expected) = &expected {
            let by_reply: Vec<Vec<bool>> = finding.answers().map(|answer| expected.right_fields(answer)).collect();
            let is_right = |field: usize| by_reply.iter().all(|reply| reply[field]);
            fields = expected.fields.keys().enumerate().map(|(field, name)| (name.clone(), is_right(field))).collect();
        }
        Self { whole: grade(answer), answer: answer.map(Into::into), fields }
    }
}

/// The counts for one field, in an audit whose expected answers are JSON objects: how often the field was right, and
/// how often it was fragile.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct FieldTally<'a> {
    #[serde(skip)]
    pub name: &'a str,
    /// The number of checked prompts whose expected answer has this field.
    pub count: usize,
    pub right: usize,
    pub flips: usize,
    pub at_risk: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// The number of the audit's prompts that these counts cover, whether or not they were checked.
    pub rows: usize,
    /// The number of prompts that were checked. It is the sum of `flips`, `at_risk`, `holds` and `no_margin`.
    pub count: usize,
    pub flips: usize,
    pub at_risk: usize,
    pub holds: usize,
    pub no_margin: usize,
    /// The mean chance that another run gives a different answer, over the prompts for which that chance is known. It
    /// is `None` if there are no such prompts.
    pub change_probability: Option<f64>,
    /// The number of right answers, or `None` if the file gives no expected answers. If it gives them, `right`,
    /// `wrong`, `unanswered` and `unchecked` add up to `rows`.
    pub right: Option<usize>,
    pub wrong: Option<usize>,
    pub unanswered: usize,
    pub unchecked: usize,
}

impl Tally {
    pub fn fragile(&self) -> usize {
        self.flips + self.at_risk
    }
}

/// A prompt for which the audit has no result, either because of an error or because the audit was stopped early.
pub struct Unchecked<'a> {
    pub line: usize,
    pub template: Option<usize>,
    /// The prompt that wasn't checked, or `None` if its row of the file couldn't be read.
    pub case: Option<Case<'a>>,
    /// The error that prevented the check, or `None` if the audit was stopped before it finished this prompt.
    pub error: Option<&'a str>,
}

impl Unchecked<'_> {
    pub fn why(&self) -> &str {
        self.error.unwrap_or(STOPPED)
    }
}

/// A fault that makes an audit's template useless, however stable its replies are: no reply has an answer, or every
/// reply has the same one.
#[derive(Debug, PartialEq)]
pub enum Flaw<'a> {
    NoAnswer,
    OneAnswer(&'a str),
}

/// An audit's confusion matrix. Each row is for one expected label. It counts how often each label was the answer, and
/// ends with the count of replies that gave no label. If the file has no expected answers, a single row covers all the
/// prompts.
pub struct Confusion<'a> {
    pub rows: Vec<(Option<&'a str>, Vec<usize>)>,
}

impl Audit {
    /// Returns the results of the checked prompts that use the template with this index, or of all checked prompts if
    /// `template` is `None`.
    pub fn findings_of(&self, template: Option<usize>) -> impl Iterator<Item = &Finding> {
        self.findings().filter(move |finding| template.is_none() || self.case(finding).template == template)
    }

    fn grades<'a>(&self, finding: &'a Finding) -> &'a Grades {
        finding.grades.get_or_init(|| Grades::of(finding, self.case(finding).expected()))
    }

    pub fn outcome(&self, finding: &Finding) -> Grade {
        self.grades(finding).whole
    }

    /// Returns the margin of each checked prompt that has a margin.
    pub fn margins(&self) -> impl Iterator<Item = &Margin> {
        self.findings().filter_map(|finding| finding.margin.as_ref())
    }

    /// Whether this prompt's reply has more tokens than were requested (with `-n`), because it was extended until its
    /// answer was complete.
    pub fn was_read_on(&self, finding: &Finding) -> bool {
        // A server's reply may include an end token, which doesn't count towards the requested length.
        let written = finding.reply.iter().filter(|&&id| !self.plan.model.tokenizer.vocabulary.is_stop(id));
        written.count() > self.plan.usual_length(self.case(finding))
    }

    /// Whether this prompt's reply was cut off by the token limit (`max_tokens`) in the user's own request.
    pub fn was_cut_by_request(&self, finding: &Finding) -> bool {
        let lengths = self.plan.reading(self.case(finding)).lengths;
        let has_end_mark = finding.reply.last().is_some_and(|&id| self.plan.model.tokenizer.vocabulary.is_stop(id));
        lengths.ends_at_longest && finding.reply.len() >= lengths.longest && !has_end_mark
    }

    /// If this prompt's expected answer is a JSON object, returns the name of each of its fields, and whether the model
    /// got that field right.
    pub fn field_outcomes<'a>(&self, finding: &'a Finding) -> &'a [(String, bool)] {
        &self.grades(finding).fields
    }

    /// For each field of the expected JSON answers, counts how often it was right and how often it was fragile. The
    /// counts cover one template, or all of them if `template` is `None`. The fields are in the order in which the file
    /// first has them.
    pub fn field_tallies(&self, template: Option<usize>) -> Vec<FieldTally<'_>> {
        let mut tallies: Vec<FieldTally> = Vec::new();
        let mut places = HashMap::new();
        for finding in self.findings_of(template) {
            for (field, (name, is_right)) in self.field_outcomes(finding).iter().enumerate() {
                let place = *places.entry(name).or_insert(tallies.len());
                if place == tallies.len() {
                    tallies.push(FieldTally { name, ..FieldTally::default() });
                }
                let verdict = finding.field_margins.get(field).and_then(|margin| Some(margin.as_ref()?.verdict));
                let tally = &mut tallies[place];
                tally.count += 1;
                tally.right += usize::from(*is_right);
                tally.flips += usize::from(verdict == Some(Verdict::Flips));
                tally.at_risk += usize::from(verdict == Some(Verdict::AtRisk));
            }
        }
        tallies
    }

    /// Returns the results of the checked prompts, with the worst first. If the file has expected answers, the prompts
    /// that weren't answered correctly come before those that were. Within each of those two groups, prompts without a
    /// margin lead, and the rest go from the most fragile to the safest.
    pub fn worst_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> = self.findings().collect();
        findings.sort_by(|a, b| match (&a.margin, &b.margin) {
            (Some(a), Some(b)) => a.by_fragility(b),
            (a, b) => a.is_some().cmp(&b.is_some()),
        });
        if self.set().has_expected() {
            findings.sort_by_cached_key(|finding| self.outcome(finding) == Grade::Right);
        }
        findings
    }

    /// Counts each verdict, and the right, wrong and missing answers, among the prompts that use the template with this
    /// index. Counts all prompts if `template` is `None`.
    pub fn tally(&self, template: Option<usize>) -> Tally {
        let set = self.set();
        let [flips, at_risk, holds] = Verdict::ALL
            .map(|verdict| self.findings_of(template).filter(|finding| finding.verdict() == Some(verdict)).count());
        let outcomes: Vec<Grade> = self.findings_of(template).map(|finding| self.outcome(finding)).collect();
        let with = |outcome| outcomes.iter().filter(|&&other| other == outcome).count();
        let chances: Vec<f64> =
            self.findings_of(template).filter_map(|finding| finding.margin?.change_probability).collect();
        let all = set.case_count() + set.bad_rows.len() * set.cases_a_row();
        let rows = if template.is_some() { all / set.cases_a_row() } else { all };
        Tally {
            rows,
            count: outcomes.len(),
            flips,
            at_risk,
            holds,
            no_margin: outcomes.len() - flips - at_risk - holds,
            change_probability: (!chances.is_empty()).then(|| chances.iter().sum::<f64>() / chances.len() as f64),
            right: set.has_expected().then(|| with(Grade::Right)),
            wrong: set.has_expected().then(|| with(Grade::Wrong)),
            unanswered: with(Grade::Unanswered),
            unchecked: rows - outcomes.len(),
        }
    }

    /// Returns the prompts that have no result, including those whose rows couldn't be read, in the order of the file.
    pub fn unchecked(&self) -> Vec<Unchecked<'_>> {
        let set = self.set();
        let templates = || set.cases().take(set.cases_a_row()).map(|case| case.template);
        let unread = set.bad_rows.iter().flat_map(|row| {
            templates().map(|template| Unchecked { line: row.line, template, case: None, error: Some(&row.why) })
        });
        let without_finding = set.cases().enumerate().filter(|(number, _)| self.results.place_of(*number).is_err());
        let unscored = without_finding.map(|(number, case)| Unchecked {
            line: case.line(),
            template: case.template,
            case: Some(case),
            error: self.results.failures.get(&number).map(|why| &why[..]),
        });
        let mut all: Vec<_> = unread.chain(unscored).collect();
        all.sort_by_key(|unchecked| unchecked.line);
        all
    }

    /// Returns the line number and the message of each error, sorted by line. An error that several templates had on
    /// the same line is listed once.
    pub fn errors(&self) -> Vec<(usize, &str)> {
        let set = self.set();
        let unread = set.bad_rows.iter().map(|row| (row.line, &row.why[..]));
        let failed = self.results.failures.iter().map(|(&case, why)| (set.case(case).line(), &why[..]));
        let mut all: Vec<_> = unread.chain(failed).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Reports whether an audit's template is useless, because none of its replies has an answer, or because all have
    /// the same answer. The same answer everywhere isn't reported if it is right every time.
    pub fn flaw(&self, template: Option<usize>) -> Option<Flaw<'_>> {
        let answered = || self.findings_of(template).filter_map(|finding| Some((finding, finding.answer.as_deref()?)));
        let Some((_, first)) = answered().next() else {
            return self.findings_of(template).next().map(|_| Flaw::NoAnswer);
        };
        let is_all_one = answered().nth(1).is_some() && answered().all(|(_, answer)| answer == first);
        let is_all_right = self.findings_of(template).all(|finding| self.outcome(finding) == Grade::Right);
        (is_all_one && !is_all_right).then_some(Flaw::OneAnswer(first))
    }

    /// Returns the indices of the audit's best templates. Templates that `flaw` reports as useless, for getting no
    /// answers or always the same answer, are left out. The best have the most right answers (or simply the most
    /// answers, if the file gives no expected ones), and then the fewest fragile answers. Returns `None` unless every
    /// template was checked on the same rows.
    pub fn best_templates(&self) -> Option<Vec<usize>> {
        let templates = 0..self.set().templates.len();
        let rows_of = |template| self.findings_of(Some(template)).map(|finding| self.case(finding).index);
        if !templates.clone().all(|template| rows_of(template).eq(rows_of(0))) {
            return None;
        }
        let merit = |template| {
            let tally = self.tally(Some(template));
            (tally.right.unwrap_or(tally.count - tally.unanswered), Reverse(tally.fragile()))
        };
        let sound: Vec<_> = templates
            .filter(|&template| self.flaw(Some(template)).is_none())
            .map(|template| (template, merit(template)))
            .collect();
        let best = sound.iter().map(|(_, merit)| merit).max();
        Some(sound.iter().filter(|(_, merit)| Some(merit) == best).map(|&(template, _)| template).collect())
    }

    /// Builds the confusion matrix of the expected labels against the labels that the model gave. It covers one of the
    /// audit's templates, or all of them if `template` is `None`. Returns `None` if the audit has no labels.
    pub fn confusion(&self, template: Option<usize>) -> Option<Confusion<'_>> {
        let names = self.plan.subject.labels.as_deref()?;
        let labels = self.plan.label_names.as_ref()?;
        let expected: Vec<Option<&str>> =
            if self.set().has_expected() { names.iter().map(|name| Some(&name[..])).collect() } else { vec![None] };
        let mut rows: Vec<_> = expected.into_iter().map(|name| (name, vec![0; names.len() + 1])).collect();
        for finding in self.findings_of(template) {
            let grades = self.grades(finding);
            let given = grades.answer.as_deref().and_then(|answer| labels.equal_to(answer));
            // If several labels count as right for a prompt, and the model gave one of them, the prompt is counted in
            // the confusion matrix's row for that label. Otherwise it is counted in the row for the first of its right
            // labels.
            let first_right = || labels.equal_to(Expected::parse(self.case(finding).expected()?).any_of.first()?);
            let expected = if grades.whole == Grade::Right { given } else { first_right() };
            let (_, counts) = &mut rows[expected.unwrap_or(0)];
            counts[given.unwrap_or(names.len())] += 1;
        }
        Some(Confusion { rows })
    }
}
