//! Renders an audit's prompts as an HTML list that the reader can filter. Each row expands to show all the details of
//! its prompt.

use super::markup::text;
use crate::analysis::audit::Grade;
use crate::analysis::verdict::Verdict;
use crate::text::format::{count, share_of_runs};
use crate::view::audit::AuditView;
use crate::view::audit::rows::AuditRow;

const TERMS: &str = "A reply is fragile if the same request could get another answer. That happens where two tokens nearly tie: a server rounds its \
numbers, often to a short format called bf16, and adds them in an order that changes with its load. The wobble is how far that moves a token's lead.";

pub fn rows(view: &AuditView) -> String {
    let mut html = String::from("<div class=\"audit\">\n");
    for (number, template) in (1..).zip(&view.templates) {
        let name = if view.templates.len() > 1 { format!("Template {number}") } else { "The template".into() };
        html += &format!("<h2>{name}</h2><p class=\"prose\" dir=\"auto\">{}</p>\n", lines(template));
    }
    let wrong = view.rows.iter().filter(|row| !row.is_fine()).count() + view.unchecked.len();
    let filters = [
        ("all", "All", view.rows.len() + view.unchecked.len()),
        ("wrong", if view.has_expected { "Not right" } else { "Without an answer" }, wrong),
        ("fragile", "Fragile", view.rows.iter().filter(|row| row.is_fragile()).count()),
    ];
    html += "<h2>Every prompt, the worst first</h2><fieldset class=\"filter\" aria-label=\"Which prompts to show\">";
    for (value, name, rows) in filters {
        let checked = if value == "all" { " checked" } else { "" };
        html += &format!(
            "<label><input type=\"radio\" name=\"filter\" value=\"{value}\"{checked}>{name} ({})</label>",
            count(rows)
        );
    }
    html += &format!("</fieldset><p class=\"detail\">{TERMS}</p>\n");
    html.extend(view.rows.iter().map(|row| case(row, view)));
    html.extend(view.unchecked.iter().map(|why| format!("<p class=\"case wrong\">{}</p>\n", text(why))));
    html + "</div>\n"
}

fn lines(words: &str) -> String {
    text(words).replace('↵', "\n")
}

fn case(row: &AuditRow, view: &AuditView) -> String {
    let tag =
        |words: &str, is_bad: bool| format!("<span class=\"tag{}\">{words}</span> ", if is_bad { " bad" } else { "" });
    let result = if view.shows_results { tag(row.grade.into(), !row.is_fine()) } else { String::new() };
    let template = row.template.map(|number| format!(", template {number}")).unwrap_or_default();
    let chance = match row.race.as_ref().and_then(|race| race.margin.change_probability) {
        Some(chance) if row.is_fragile() => format!("changes in {} · ", share_of_runs(chance)),
        _ => String::new(),
    };
    let expected =
        if row.is_fine() || row.expected.is_empty() { String::new() } else { format!("expected {} · ", row.expected) };
    let piece = |(step, piece): (usize, &String)| match &row.race {
        Some(race) if race.step == step => format!("<mark>{}</mark>", lines(piece)),
        _ => lines(piece),
    };
    let reply: String = row.reply.iter().enumerate().map(piece).collect();
    let why_not_right = match row.grade {
        Grade::Wrong => Some(format!("{} That isn't the expected answer.", view.rule)),
        Grade::Unanswered => Some(format!("{} This reply has none.", view.rule)),
        _ => None,
    };
    let facts = [
        ("Prompt", Some(lines(&row.prompt))),
        (
            if row.is_cut_off { "Reply, as far as the audit read it" } else { "Reply" },
            Some(if reply.is_empty() { lines(row.message.as_deref().unwrap_or_default()) } else { reply }),
        ),
        ("The whole message", row.message.as_deref().map(lines)),
        ("Expected", Some(text(&row.expected))),
        ("Why it isn't right", why_not_right.as_deref().map(text)),
        ("Answer", row.answered.as_deref().map(text)),
        ("Closest race, at the marked token", row.race.as_ref().map(|race| text(&race.in_words()))),
        ("Other replies", Some(lines(&row.other_replies.join("↵")))),
        ("The labels' chances", row.label_chances.as_deref().map(text)),
    ];
    let fact = |(name, words): (&str, Option<String>)| {
        Some(format!("<dt>{name}</dt><dd dir=\"auto\">{}</dd>", words.filter(|words| !words.is_empty())?))
    };
    format!(
        "<details class=\"case{}{}\"><summary>{result}{}<span class=\"detail\">{chance}line {}{template}</span>\
         <span class=\"line strong\" dir=\"auto\">{}</span><span class=\"line\">{}replied <bdi>{}</bdi></span></summary><dl>{}</dl></details>\n",
        if row.is_fine() { "" } else { " wrong" },
        if row.is_fragile() { " fragile" } else { "" },
        tag(Verdict::name_of(row.verdict()), row.is_fragile()),
        row.line,
        text(&row.gist),
        text(&expected),
        text(row.reply_in_words().trim()),
        facts.into_iter().filter_map(fact).collect::<String>()
    )
}
