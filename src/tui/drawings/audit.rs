//! An audit's counts, over its worst prompts.

use crate::analysis::audit::{Audit, Finding};
use crate::analysis::margin::Verdict;
use crate::drawing::{Bar, BarKind, Bars, Body, Panel, Piece, PieceKind};
use crate::report::Grid;
use crate::text::format::{count, counted};
use crate::text::mask::Masker;
use crate::text::{cells, one_line};

const MOST_ROWS: usize = 10;

pub fn audit(audit: &Audit, mask: &Masker) -> Vec<Body> {
    let tally = audit.tally(None);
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
    let unchecked = Some(("unchecked", tally.unchecked, BarKind::Rest)).filter(|_| tally.unchecked > 0);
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

    let worst = audit.worst_first();
    let shown = if answers.is_some() { MOST_ROWS / 2 } else { MOST_ROWS };
    let row = |finding: &&Finding| {
        let case = audit.case(finding);
        let result = if audit.set().has_expected() { audit.outcome(finding).into() } else { "" };
        let reply = finding.message(&audit.plan.model.tokenizer.vocabulary).answer();
        [result, Verdict::name_of(finding.verdict()), &case.gist(), case.expected().unwrap_or_default(), reply.trim()]
            .map(|words| mask.apply(&cells::head(&one_line(words), 200)))
    };
    let list =
        Grid::new(["answer", "verdict", "prompt", "expected", "reply"], worst.iter().take(shown).map(row)).filled();
    let more = worst.len().checked_sub(shown).filter(|&more| more > 0);
    let more = more.map(|more| {
        Body::Words(vec![Piece::new(
            format!("and {}, none of them worse", counted(more, "more prompt")),
            PieceKind::Dim,
        )])
    });
    let fields = audit.field_tallies(None);
    let names: Vec<String> = fields.iter().take(MOST_ROWS / 2).map(|field| mask.apply(&one_line(field.name))).collect();
    let counts: Vec<_> =
        names.iter().zip(&fields).map(|(name, field)| (name.as_str(), field.right, BarKind::Plain)).collect();
    let fields = (!counts.is_empty()).then(|| panel("Right, by field", counts));
    [Body::Panels(answers.into_iter().chain(fields).chain([verdicts]).collect()), Body::Table(list)]
        .into_iter()
        .chain(more)
        .collect()
}
