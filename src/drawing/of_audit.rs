//! Turns an audit into bar charts of its counts, such as how many prompts got each verdict. On a slide, a table of the
//! prompts with the worst results follows the charts.

use super::{Bar, BarKind, Bars, Body, Panel};
use crate::analysis::verdict::Verdict;
use crate::text::cells;
use crate::text::format::{count, counted};
use crate::view::audit::AuditView;
use crate::view::audit::rows::AuditRow;
use crate::view::exhibit::Extent;
use crate::view::grid::Grid;
use crate::view::margin::changes;

const MOST_ROWS: usize = 10;

pub fn audit(view: &AuditView, extent: Extent) -> Vec<Body> {
    let tally = &view.tally;
    let panel = |heading: &str, counts: Vec<(&str, usize, BarKind)>| {
        let bar = |(label, n, kind): (&str, usize, BarKind)| Bar {
            label: label.into(),
            value: n as f64,
            figure: count(n),
            kind,
            ..Bar::default()
        };
        let bars = Bars { axis: tally.rows.max(1) as f64, ..Bars::of(counts.into_iter().map(bar).collect()) };
        Panel { heading: heading.into(), body: Body::Bars(bars) }
    };
    let unchecked = if tally.unchecked > 0 { Some(("unchecked", tally.unchecked, BarKind::Rest)) } else { None };
    let answers = tally.right.zip(tally.wrong).map(|(right, wrong)| {
        let counts = [
            ("right", right, BarKind::Plain),
            ("wrong", wrong, BarKind::Marked),
            ("no answer", tally.unanswered, BarKind::Rest),
        ];
        panel("Answers", counts.into_iter().chain(unchecked).collect())
    });
    let verdicts = [
        ("holds", tally.holds, BarKind::Plain),
        ("at risk", tally.at_risk, BarKind::Marked),
        ("flips", tally.flips, BarKind::Marked),
    ];
    let verdicts = panel("Verdicts", verdicts.into_iter().chain(unchecked).collect());

    let shown = if answers.is_some() { MOST_ROWS / 2 } else { MOST_ROWS };
    let fields: Vec<_> =
        view.fields.iter().take(MOST_ROWS / 2).map(|field| (&field.name[..], field.right, BarKind::Plain)).collect();
    let fields = (!fields.is_empty()).then(|| panel("Right, by field", fields));
    let mut bodies = vec![Body::Panels(answers.into_iter().chain(fields).chain([verdicts]).collect())];
    // Only a slide gets the table of the worst prompts, because a page has its own list of every prompt.
    if extent == Extent::Slide {
        let row = |row: &AuditRow| {
            let result = if view.has_expected { row.grade.into() } else { "" };
            let reply = row.reply_in_words();
            let chance = row.race.as_ref().map(|race| changes(&race.margin)).unwrap_or_default();
            [result, Verdict::name_of(row.verdict()), &chance, &row.gist, &row.expected, reply.trim()]
                .map(|words| cells::head(words, 200))
        };
        let headings = ["answer", "verdict", "changes", "prompt", "expected", "reply"];
        bodies.push(Body::Table(Grid::new(headings, view.rows.iter().take(shown).map(row)).filled()));
        if view.checked > shown {
            bodies
                .push(Body::aside(format!("and {}, none of them worse", counted(view.checked - shown, "more prompt"))));
        }
    }
    bodies
}
