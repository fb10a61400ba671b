//! What an audit's findings come to: right and wrong answers, what stayed unchecked, and the best template.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::{Audit, Finding};
use crate::analysis::answer::Expected;
use crate::analysis::verdict::{Margin, Verdict};
use crate::prompts::Case;

const STOPPED: &str = "the audit was stopped before it";

/// How a checked prompt was answered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    Right,
    Wrong,
    /// Where no answer is expected.
    Answered,
    Unanswered,
}

/// The grades of one prompt. Every reply that was seen for it counts, and the worst decides.
#[derive(Debug)]
pub(super) struct Grades {
    whole: Grade,
    /// The answer that has that grade.
    answer: Option<String>,
    /// The name of each expected field, and whether every reply had it right.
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

/// How one field of the expected objects has fared.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct FieldTally<'a> {
    #[serde(skip)]
    pub name: &'a str,
    /// The checked prompts that expect this field.
    pub count: usize,
    pub right: usize,
    pub flips: usize,
    pub at_risk: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// Checked or not.
    pub rows: usize,
    /// Those that were checked. The next four add up to these.
    pub count: usize,
    pub flips: usize,
    pub at_risk: usize,
    pub holds: usize,
    pub no_margin: usize,
    /// The share of runs that can be expected to give another answer, over the rows that have a chance.
    pub change_probability: Option<f64>,
    /// `None` where no answers are expected. Otherwise these four add up to the rows.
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

/// A prompt without a finding.
pub struct Unchecked<'a> {
    pub line: usize,
    pub template: Option<usize>,
    /// `None` for a row that couldn't be read.
    pub case: Option<Case<'a>>,
    /// `None` if the audit didn't get to it.
    pub error: Option<&'a str>,
}

impl Unchecked<'_> {
    pub fn why(&self) -> &str {
        self.error.unwrap_or(STOPPED)
    }
}

/// What makes a template's replies worthless, however firm they are.
#[derive(Debug, PartialEq)]
pub enum Flaw<'a> {
    NoAnswer,
    OneAnswer(&'a str),
}

/// For each expected label, how often each label was given, and last how often none was.
/// Without expected answers there is one row, for all prompts.
pub struct Confusion<'a> {
    pub rows: Vec<(Option<&'a str>, Vec<usize>)>,
}

impl Audit {
    /// The findings of one template, or of all.
    pub fn findings_of(&self, template: Option<usize>) -> impl Iterator<Item = &Finding> {
        self.findings().filter(move |finding| template.is_none() || self.case(finding).template == template)
    }

    fn grades<'a>(&self, finding: &'a Finding) -> &'a Grades {
        finding.grades.get_or_init(|| Grades::of(finding, self.case(finding).expected()))
    }

    pub fn outcome(&self, finding: &Finding) -> Grade {
        self.grades(finding).whole
    }

    /// The margins of the prompts that have one.
    pub fn margins(&self) -> impl Iterator<Item = &Margin> {
        self.findings().filter_map(|finding| finding.margin.as_ref())
    }

    /// Whether the reply is longer than `-n`, because its answer went on.
    pub fn was_read_on(&self, finding: &Finding) -> bool {
        // A server's reply may have a mark for its end, which is no token that was asked for.
        let written = finding.reply.iter().filter(|&&id| !self.plan.model.tokenizer.vocabulary.is_stop(id));
        written.count() > self.plan.usual_length(self.case(finding))
    }

    /// Whether the request's own limit on a reply's length has ended this reply.
    pub fn was_cut_by_request(&self, finding: &Finding) -> bool {
        let lengths = self.plan.reading(self.case(finding)).lengths;
        let has_end_mark = finding.reply.last().is_some_and(|&id| self.plan.model.tokenizer.vocabulary.is_stop(id));
        lengths.ends_at_longest && finding.reply.len() >= lengths.longest && !has_end_mark
    }

    /// The name of each field that the prompt expects, and whether it was right.
    pub fn field_outcomes<'a>(&self, finding: &'a Finding) -> &'a [(String, bool)] {
        &self.grades(finding).fields
    }

    /// Counts each expected field's results, for one template or for all. The fields come in the order of the file.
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

    /// Those that aren't right, if answers are expected, and then by fragility.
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

    /// Of one template, or of all.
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

    /// In the order of the file.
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

    /// The lines that had an error, with each of their errors once.
    pub fn errors(&self) -> Vec<(usize, &str)> {
        let set = self.set();
        let unread = set.bad_rows.iter().map(|row| (row.line, &row.why[..]));
        let failed = self.results.failures.iter().map(|(&case, why)| (set.case(case).line(), &why[..]));
        let mut all: Vec<_> = unread.chain(failed).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// One answer to everything is no flaw if that is what was expected.
    pub fn flaw(&self, template: Option<usize>) -> Option<Flaw<'_>> {
        let answered = || self.findings_of(template).filter_map(|finding| Some((finding, finding.answer.as_deref()?)));
        let Some((_, first)) = answered().next() else {
            return self.findings_of(template).next().map(|_| Flaw::NoAnswer);
        };
        let is_all_one = answered().nth(1).is_some() && answered().all(|(_, answer)| answer == first);
        let is_all_right = self.findings_of(template).all(|finding| self.outcome(finding) == Grade::Right);
        (is_all_one && !is_all_right).then_some(Flaw::OneAnswer(first))
    }

    /// Among those without a flaw: the most right answers, or without expected ones the most answers, and then
    /// the fewest fragile. `None` unless each was checked on the same rows.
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

    /// `None` without labels.
    pub fn confusion(&self, template: Option<usize>) -> Option<Confusion<'_>> {
        let names = self.plan.subject.labels.as_deref()?;
        let labels = self.plan.label_names.as_ref()?;
        let expected: Vec<Option<&str>> =
            if self.set().has_expected() { names.iter().map(|name| Some(&name[..])).collect() } else { vec![None] };
        let mut rows: Vec<_> = expected.into_iter().map(|name| (name, vec![0; names.len() + 1])).collect();
        for finding in self.findings_of(template) {
            let grades = self.grades(finding);
            let given = grades.answer.as_deref().and_then(|answer| labels.equal_to(answer));
            // Where several labels would be right, the row stands under the one that was given, or else under the first.
            let first_right = || labels.equal_to(Expected::parse(self.case(finding).expected()?).any_of.first()?);
            let expected = if grades.whole == Grade::Right { given } else { first_right() };
            let (_, counts) = &mut rows[expected.unwrap_or(0)];
            counts[given.unwrap_or(names.len())] += 1;
        }
        Some(Confusion { rows })
    }
}
