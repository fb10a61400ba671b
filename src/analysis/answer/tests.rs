use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn reader(rule: &str, labels: &str) -> Reader {
    let names: Vec<String> = labels.split(',').map(Into::into).collect();
    Reader {
        rule: (!rule.is_empty()).then(|| rule.parse().unwrap()),
        labels: (!labels.is_empty()).then(|| Arc::new(LabelNames::new(&names))),
        expected: None,
    }
}

/// Asserts that `rule`, a value of the `--answer` flag, extracts the right answer in each case. A case has the
/// comma-separated labels, a reply, and the answer that should be found. That answer is empty if none should be found.
#[track_caller]
fn assert_reads(rule: &str, cases: &[(&str, &str, &str)]) {
    for &(labels, reply, right) in cases {
        let answer = reader(rule, labels).read(reply).map(|answer| answer.text);
        assert_eq!(answer.unwrap_or_default(), right, "{reply:?} under {rule:?}");
    }
}

const DIGITS: &str = "0,1,2,3,4,5,6,7,8,9,10";
const PENS: &str = "Sam has 7 pens. He gives 1 away. So, Sam has 6 pens now.";

#[test]
fn by_default_a_reply_gives_only_the_label_that_it_starts_with() {
    assert_reads(
        "",
        &[
            ("yes,no", "I have no idea", ""),
            ("safe,unsafe", "It is not very safe", ""),
            ("safe,unsafe", r#"{"safe": false}"#, ""),
            ("spam,ham", "not_spam", ""),
            ("A,B,C,D", "We'd need more facts.", ""),
            ("A,B,C,D", "C++", ""),
            ("A,B,C,D", "The answer is A because ice floats.", ""),
            ("A,B,C,D", "The answer is B because ice floats.", ""),
            ("A,B,C,D", "(B) It is a solid.", "B"),
            ("A,B,C,D", "A good question", ""),
            (DIGITS, PENS, ""),
            (DIGITS, "10.", "10"),
            (DIGITS, "1.5", ""),
            ("yes,no", "\n **Yes**, I think so.\nNo, wait.", "yes"),
            ("yes,no", "Yes, or no", ""),
            ("yes,no", "No idea", ""),
            ("yes,no", "“NO!”", "no"),
            ("spam,not spam", "Not spam.", "not spam"),
            ("St. Louis,Paris", "St. Louis, of course", "St. Louis"),
            ("正面,负面", "正面，因为很好", "正面"),
            ("Zürich,Bern", "ZU\u{308}RICH", "Zürich"),
            ("yes,no", "", ""),
        ],
    );
}

#[test]
fn each_rule_reads_what_the_manual_says() {
    assert_reads(
        "last-label",
        &[
            ("A,B,C,D", "The answer is A because ice is a solid.", "A"),
            ("A,B,C,D", "The answer is B because ice floats.", "B"),
            ("A,B,C,D", "We'd need more facts. I'D say", ""),
            ("spam,ham", "not_spam, non-spam, spammy", ""),
            ("spam,not spam", "Spam? I say 'not  spam'.", "not spam"),
            ("spam,not spam", "It is **not** spam", "not spam"),
            ("spam,not spam", "It is _not_ spam", "not spam"),
            (DIGITS, "1.5, -1 or 1,000", ""),
        ],
    );
    assert_reads(
        "last-number",
        &[
            (DIGITS, PENS, "6"),
            (DIGITS, "So 11.", ""),
            ("", "It costs $1,200.50.", "1,200.50"),
            ("", "5 - 8 = -3", "-3"),
            ("", "The balance is -$1,200,000", "-1,200,000"),
            ("", "So 1/2", "1/2"),
            ("", "So 12,5", "12,5"),
            ("", "So 1e3", "1e3"),
            ("", "So 10^3", "10^3"),
            ("", "So 2^{-5}", "2^{-5}"),
            ("", "So 10³", "10³"),
            ("", "The area is 18 m^2", "18"),
            ("", "7-1", "1"),
            ("", "1,2,3", "3"),
            ("", "So .5", ".5"),
            ("", "none", ""),
        ],
    );
    assert_reads(
        "json:order.items.1",
        &[
            ("", "```json\n{\"order\": {\"items\": [\"a\", \"b\\n\"]}}\n```", "b\n"),
            ("", r#"{"order": {"items": [1, 25]}}"#, "25"),
            ("", r#"{"order": {"items": [1]}}"#, ""),
            ("", r#"Sure: {"order": {"items": [1, 2]}}"#, ""),
            ("", r#"{"order": {"items": [1, 2]}"#, ""),
            ("yes,no", r#"{"order": {"items": [1, "YES"]}}"#, "yes"),
        ],
    );
    assert_reads(r"regex:Answer: (\w+)", &[("", "Answer: a. Answer: b.", "b"), ("", "b", "")]);
    assert_reads(r"regex:\d*", &[("", "12 or 34 then", "34")]);
}

#[test]
fn answers_are_compared_as_values() {
    for (expected, answer, is_right) in [
        ("18", "18.00", true),
        ("1200", "1,200.", true),
        ("1200", "1,2,00", false),
        ("01234", "1234", false),
        ("12345678901234567890", "12345678901234567891", false),
        ("Zürich", "zu\u{308}rich", true),
        ("Zürich", "Zurich", false),
        ("it's", "It’s", true),
        ("STRASSE", " \"Straße\".\n", true),
        ("New York", "New\n York", true),
        (r#"["New York", "NYC"]"#, "nyc", true),
        (r#"["New York", "NYC"]"#, "New", false),
        ("[[1, 2]]", "[1,2.0]", true),
        (r#"{"a": 2, "b": {"c": "X", "d": 1}}"#, "{\n \"b\": {\"d\": 1, \"c\": \"x\"}, \"a\": 2.0}", true),
        (r#"{"a": 2}"#, r#"{"a": "2"}"#, false),
        (r#"{"a": null}"#, "{}", false),
    ] {
        assert_eq!(Expected::parse(expected).is_met_by(answer), is_right, "{answer} against {expected}");
    }
}

#[test]
fn a_reply_that_is_cut_inside_its_answer_is_not_complete() {
    let expecting = |expected: &str| Reader { expected: Some(Expected::parse(expected)), ..Reader::default() };
    for (reader, open, complete) in [
        (reader("", "1,10"), &["", "1", "1.", "10", "**1**"][..], &["1\n", "10, ", "Well"][..]),
        (expecting("Paris"), &["", " Par", " Paris", "Paris "], &["Lyon", "Paris.", "Paris\n", "Paris, "]),
        (expecting("1200"), &["1,2", "1200.0"], &["About"]),
        (expecting(r#"{"a": 1}"#), &["``", "```json\n{\"a\": -", "{\"a\": 1}"], &["Sure", "{\"a\": 1} Done"]),
        (reader("last-number", ""), &["So 6.\n"], &[]),
    ] {
        assert!(open.iter().all(|start| !reader.is_complete(start)), "{open:?}");
        assert!(complete.iter().all(|start| reader.is_complete(start)), "{complete:?}");
    }
}

const PIECES: &str = r#"(yes|no|Yes|NO|spam|not spam|A|a|B|1|10|0|not|idea|I|s|[ ,.!)(*"'_:\n-])"#;
const LABELS: &str = "yes,no,spam,not spam,A,B,1,10";

proptest! {
    #![proptest_config(seeded(20_000))]
    #[test]
    fn no_reply_is_graded_as_a_label_that_it_does_not_start_with(pieces in prop::collection::vec(PIECES, 0..7)) {
        let reply = pieces.concat();
        if let Some(answer) = reader("", LABELS).read(&reply) {
            let words = reply.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
            let words = words.trim_start_matches([' ', '(', ')', '*', '"', '\'', '_']);
            let rest = words.strip_prefix(&answer.text.to_lowercase());
            prop_assert!(rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric)), "{reply:?} gives {}", answer.text);
        }
    }

    #[test]
    fn nothing_that_follows_changes_a_final_answer(
        start in prop::collection::vec(PIECES, 0..5),
        more in prop::collection::vec(PIECES, 0..3),
    ) {
        let reader = reader("", LABELS);
        let (start, whole) = (start.concat(), start.concat() + &more.concat());
        prop_assert!(!reader.is_final(&start) || reader.parts(&start) == reader.parts(&whole), "{start:?} {whole:?}");
    }
}
