use std::io::Write;

use serde_json::json;

use super::*;
use crate::testing::assert_says;

fn recipe(column: Option<&str>, templates: &[&str]) -> Recipe {
    let templates = templates.iter().map(|source| Wording::parse(source).unwrap()).collect();
    Recipe { column: column.map(Into::into), templates, ..Recipe::default() }
}

fn expecting(column: &str) -> Recipe {
    Recipe { expect: Some(column.into()), ..Recipe::default() }
}

fn read_as(name: &str, content: impl AsRef<[u8]>, recipe: &Recipe) -> Result<PromptSet> {
    PromptSet::parse(name.as_ref(), content.as_ref().into(), recipe)
}

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<PromptSet> {
    read_as(name, content, &Recipe::default())
}

fn prompts(set: &PromptSet) -> Vec<String> {
    set.cases().map(Case::text).collect()
}

fn bad_lines(set: &PromptSet) -> Vec<usize> {
    set.bad_rows.iter().map(|row| row.line).collect()
}

/// The cell styles of the test workbooks. In order, their number formats are: General, a percentage, leading zeros,
/// dollars, a time, a date, a weekday, and a date with the month's name.
const STYLES: &str = r#"<styleSheet>
    <numFmts><numFmt numFmtId="166" formatCode="dddd"/><numFmt numFmtId="167" formatCode="d mmm yyyy"/><numFmt numFmtId="164" formatCode="000"/><numFmt numFmtId="165" formatCode="&quot;$&quot;#,##0.00_)"/></numFmts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="20"/><xf numFmtId="14"/><xf numFmtId="166"/><xf numFmtId="167"/></cellXfs>
</styleSheet>"#;

/// Builds the bytes of a minimal .xlsx file. Each entry of `sheets` is a sheet's name and the XML of its rows.
fn workbook(sheets: &[(&str, &str)], shared_strings: &str) -> Vec<u8> {
    let relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{relations}/{kind}" Target="{target}"/>"#)
    };
    let mut parts = vec![
        (
            "_rels/.rels".into(),
            format!("<Relationships>{}</Relationships>", relation(0, "officeDocument", "xl/workbook.xml")),
        ),
        ("xl/styles.xml".into(), STYLES.into()),
        ("xl/sharedStrings.xml".into(), format!("<sst>{shared_strings}</sst>")),
    ];
    let mut listed = String::new();
    let mut related = String::new();
    for (id, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        related += &relation(id, "worksheet", &format!("worksheets/{id}.xml"));
        parts
            .push((format!("xl/worksheets/{id}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")));
    }
    parts.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{relations}"><sheets>{listed}</sheets></workbook>"#),
    ));
    parts.push(("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{related}</Relationships>")));
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn sheet(rows: &[&[&str]]) -> String {
    let cell = |text: &&str| match text.parse::<f64>() {
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!(r#"<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>"#),
    };
    rows.iter().map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>())).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_prompts() -> Result<()> {
    let right = ["Good, I think", "Say \"no\"; ½"];
    let files = [
        ("a.txt", "Good, I think\n\n  Say \"no\"; ½ \n"),
        ("a.csv", "id,prompt\n1,\"Good, I think\"\n2,\"Say \"\"no\"\"; ½\"\n"),
        ("-", "id,prompt\n1,\"Good, I think\"\n2,\"Say \"\"no\"\"; ½\"\n"),
        (
            "a.CSV",
            "sep=;\nMy prompts;;\n;;\nid; Prompt ;\n1;Good, I think;\n;;\nid; Prompt ;\n2;\"Say \"\"no\"\"; ½\";\n",
        ),
        ("a.tsv", "Text\tscore\nGood, I think\t1,5\nSay \"no\"; ½\n"),
        ("a.txt", "Text\tscore\nGood, I think\t1,5\nSay \"no\"; ½\t2\n"),
        ("a.csv", "prompt\nGood, I think\nSay \"no\"; ½"),
        ("a.jsonl", "\"Good, I think\"\n\n{\"id\": 2, \"prompt\": \"Say \\\"no\\\"; \\u00bd\"}\n"),
        (
            "a.jsonl",
            "[{\"role\":\"user\",\"content\":\"Good, I think\"}]\n{\"text\":\"x\",\"messages\":[{\"role\":\"user\",\"content\":\"Say \\\"no\\\"; ½\"}]}",
        ),
    ];
    let objects = right.map(|text| json!({ "id": 1, "text": text }));
    let documents =
        [json!(right), json!(objects), json!({ "version": 1, "data": objects }), json!({ "prompt": right })];
    let as_json = documents.iter().flat_map(|document| [format!("{document}"), format!("{document:#}")]);
    let as_json = as_json.chain([format!("{:#}\n{:#}", objects[0], objects[1])]);
    let as_json = as_json.flat_map(|text| ["a.json", "-"].map(|name| (name, text.clone().into_bytes())));
    let cells = sheet(&[&["A title"], &[], &["id", "prompt"], &["1", right[0]], &["2", right[1]]]);
    let as_xlsx = ["a.xlsx", "-"].map(|name| (name, workbook(&[("Empty", ""), ("Data", &cells)], "")));
    for (name, content) in files.map(|(name, text)| (name, text.into())).into_iter().chain(as_json).chain(as_xlsx) {
        let set = read(name, &content)?;
        assert!(
            prompts(&set) == right && set.bad_rows.is_empty(),
            "{set:?} from {}",
            String::from_utf8_lossy(&content)
        );
    }
    Ok(())
}

#[test]
fn a_bad_row_is_named_by_its_line_and_the_rest_are_read() -> Result<()> {
    let set =
        read("a.csv", "id,prompt\n1,\"two\nlines\"\n\n2,\n3,a, b\n4,\"Hi\" she said\n5,fine\n6,\"open\n7,lost\n")?;
    assert_eq!(set.cases().map(|case| (case.index, case.line())).collect::<Vec<_>>(), [(0, 2), (1, 8)]);
    let starts: Vec<(usize, &str)> = set.bad_rows.iter().map(|row| (row.line, &row.why[..12])).collect();
    assert_eq!(
        starts,
        [(5, "its prompt i"), (6, "it has more "), (7, "a quote isn'"), (9, "a quote isn'"), (10, "it lies with")]
    );

    let set = read("a.jsonl", "{\"prompt\": \"a\"\n\"b\"\n7\n{\"prompt\": null}\n[{\"role\": \"user\"}]\n")?;
    assert_eq!((prompts(&set), bad_lines(&set)), (vec!["b".into()], vec![1, 3, 4, 5]));
    assert_eq!(bad_lines(&read("a.json", "[\n \"a\",\n\n 7,\n {}\n]")?), [4, 5]);
    assert_eq!(bad_lines(&read("a.json", r#"["a", 7, "b", null]"#)?), [2, 4]);
    assert_says(read("a.json", "[\n \"a\",\n \"b\"\n \"c\"\n]"), "it isn't JSON, from line 4");
    assert_eq!(bad_lines(&read_as("a.csv", "text,label\na,x\nb, \n", &expecting("label"))?), [3]);
    Ok(())
}

#[test]
fn an_ambiguous_file_lists_its_columns() -> Result<()> {
    assert_says(read("a.csv", "id;review;stars\n1;Good, I think, yes, sure;5\n"), "--column: “id”, “review”, “stars”");
    assert_eq!(prompts(&read_as("a.csv", "id,review,stars\n1,Good,5\n", &expecting("stars"))?), ["Good"]);
    assert_says(read_as("a.csv", "title,review,stars\nOh,Good,5\n", &expecting("stars")), "which column");
    assert_says(read("a.csv", "prompt,text\na,b\n"), "--column: “prompt”, “text”");
    assert_says(read("a.jsonl", "{\"a\": \"x\", \"b\": \"y\"}"), "line 1: which column");
    assert_says(read("a.csv", "context,question\na,b\n"), "--template '{context} {question}'");
    assert_says(read("a.txt", " \n"), "it has no prompts");
    assert_says(read("a.xlsx", "prompt\na"), "it isn't an .xlsx file");
    let chosen = |column| read_as("a.csv", "prompt,Full Text\na,b\n", &recipe(Some(column), &[]));
    assert_eq!(prompts(&chosen("full_text")?), ["b"]);
    assert_says(chosen("body"), "no column “body”, only “prompt”, “Full Text”");

    let two = workbook(&[("Old", &sheet(&[&["text"], &["a"]])), ("New", &sheet(&[&["text"], &["2.50"]]))], "");
    assert_says(read("a.xlsx", &two), "--sheet: “Old”, “New”");
    assert_eq!(prompts(&read_as("a.xlsx", &two, &Recipe { sheet: Some("new".into()), ..Recipe::default() })?), ["2.5"]);
    Ok(())
}

#[test]
fn a_spreadsheets_number_is_read_as_it_is_shown() -> Result<()> {
    let values = ["0.123456789012", "0.5", "7", "1200", "0.4375", "46031", "45352", "45352"].iter().enumerate();
    let rows: String =
        values.map(|(style, value)| format!(r#"<row><c s="{style}"><v>{value}</v></c></row>"#)).collect();
    let set = read("a.xlsx", workbook(&[("Sheet", &(sheet(&[&["text"]]) + &rows))], ""))?;
    assert_eq!(
        prompts(&set),
        ["0.123456789012", "50%", "007", "$1,200.00", "10:30", "2026-01-09", "Friday", "1 Mar 2024"]
    );
    let sums = read_as("a.xlsx", include_bytes!("../../tests/inputs/sums.xlsx"), &expecting("expected"))?;
    assert_eq!(sums.cases().map(Case::expected).collect::<Vec<_>>(), [Some("0.3"), Some("3.3")]);
    Ok(())
}

#[test]
fn a_data_cell_is_never_taken_for_the_header() -> Result<()> {
    let intents = "utterance,intent\nThanks a lot,thanks\nWhen do you open?,question\nGoodbye,farewell\n";
    for name in ["a.csv", "-"] {
        assert_says(read(name, intents), "--column: “utterance”, “intent”. If line 1 is data, add --no-header");
    }
    assert_says(read_as("a.csv", intents, &recipe(Some("question"), &[])), "no column “question”");
    assert_eq!(
        prompts(&read("a.csv", "Is it raining?\nQuestion\nThanks\n")?),
        ["Is it raining?", "Question", "Thanks"]
    );
    assert_eq!(prompts(&read("a.csv", "question\nHello\nquestion\n")?), ["Hello", "question"]);

    let no_header = Recipe { no_header: true, ..Recipe::default() };
    for unclear in ["你好吗\n今天天气很好\n谢谢\n", "review\nGood, I think\nBad\n"] {
        assert_says(read("a.csv", unclear), "a heading or a prompt? Give --column");
        assert_eq!(prompts(&read_as("a.csv", unclear, &no_header)?), unclear.lines().collect::<Vec<_>>());
    }
    let numbered = Recipe { column: Some("1".into()), expect: Some("2".into()), ..no_header };
    let set = read_as("a.csv", intents, &numbered)?;
    assert_eq!((set.case_count(), set.case(2).expected()), (4, Some("question")));
    // Lines of ordinary sentences that contain commas must be read as whole prompts, and not as a CSV table.
    assert_eq!(read("-", "Yes, please\nNo, thanks\n")?.case_count(), 2);
    Ok(())
}

#[test]
fn spaces_and_line_breaks_within_quotes_are_kept() -> Result<()> {
    let set = read("a.csv", "prompt\r\n\"Q: Name a fruit.\r\nA:\r\n\"\r\n\"    return x +\"\r\n  plain \r\n")?;
    assert_eq!(prompts(&set), ["Q: Name a fruit.\nA:\n", "    return x +", "plain"]);
    Ok(())
}

#[test]
fn an_instruction_and_its_input_are_joined_and_that_is_said() -> Result<()> {
    let rows = [
        json!({ "instruction": "Translate.", "input": "Hi", "output": "Salut" }),
        json!({ "instruction": "Go.", "input": "", "output": "No" }),
    ];
    let set = read_as("a.json", json!(rows).to_string(), &expecting("output"))?;
    assert_eq!((prompts(&set), set.case(0).expected()), (vec!["Translate.\n\nHi".into(), "Go.".into()], Some("Salut")));
    assert!(matches!(&set.notes[..], [note] if note.contains("“instruction”, a blank line and “input”")));
    Ok(())
}

#[test]
fn the_usual_shapes_of_a_chat_give_the_same_messages_and_answer() -> Result<()> {
    let [system, user, answer] = [("system", "S"), ("user", "Q"), ("assistant", "A")]
        .map(|(role, text)| json!({ "role": role, "content": text }));
    let turn = |from, value| json!({ "from": from, "value": value });
    let parts = |role, text| json!({ "role": role, "parts": [{ "text": text }] });
    let answered = [
        json!([system, user, answer]),
        json!({ "messages": [system, user, answer] }),
        json!({ "conversations": [turn("system", "S"), turn("human", "Q"), turn("gpt", "A")] }),
        json!({ "system": "S", "contents": [parts("user", "Q"), parts("model", "A")] }),
    ];
    let with_ideal = [
        json!({ "input": [system, user], "ideal": ["A"] }),
        json!({ "input": { "messages": [system, user] }, "ideal": "A" }),
        json!({ "url": "/v1/chat/completions", "body": { "messages": [system, user] }, "ideal": "A" }),
        json!({ "url": "/v1/responses", "body": { "instructions": "S", "input": "Q" }, "ideal": "A" }),
        json!({ "params": { "system": "S", "messages": [user] }, "ideal": "A" }),
        json!({ "system_prompt": "S", "question": "Q", "ideal": "A" }),
    ];
    let cases =
        answered.map(|row| (row, Recipe::default())).into_iter().chain(with_ideal.map(|row| (row, expecting("ideal"))));
    for (row, recipe) in cases {
        let set = read_as("a.jsonl", row.to_string(), &recipe)?;
        let Input::Chat(chat) = set.case(0).input() else { panic!("{row}") };
        assert_eq!(
            (json!(chat.messages), set.case(0).expected(), set.case_count()),
            (json!([system, user]), Some("A"), 1),
            "{row}"
        );
    }
    assert_eq!(bad_lines(&read("a.jsonl", format!("{}\n{}", json!([user]), json!([user, answer])))?), [1]);
    Ok(())
}

#[test]
fn a_file_is_refused_as_it_passes_a_limit() {
    let rows = limits::AUDIT_PROMPTS + 1;
    for (name, text) in [("a.txt", "a\n".repeat(rows)), ("a.json", format!("[{}0]", "0,".repeat(rows)))] {
        assert_says(read(name, text), "over 100,000 prompts");
    }
    assert_says(read("a.jsonl", format!("[[{}0]]", "0,".repeat(limits::ROW_BYTES))), "limit of 2 MB for a row");
    assert_says(
        read("a.xlsx", workbook(&[("Sheet", &" ".repeat(65_000_000))], "")),
        "unpacks to over the limit of 64 MB",
    );
    let shared = format!("<si><t>{}</t></si>", "a".repeat(1_000_000));
    let rows = sheet(&[&["prompt"]]) + &r#"<row><c t="s"><v>0</v></c></row>"#.repeat(5_000);
    assert_says(read("a.xlsx", workbook(&[("Sheet", &rows)], &shared)), "its prompts are over 64 MB");
}

#[test]
fn templates_take_the_text_and_named_columns_and_leave_other_braces_alone() -> Result<()> {
    let both = recipe(None, &["{Title}: {text}", r#"{"a": {"b": "{text}"}} {{text}}"#]);
    let set = read_as("a.csv", "title,prompt\nT,{title}\n", &both)?;
    assert_eq!(prompts(&set), ["T: {title}", r#"{"a": {"b": "{title}"}} {text}"#]);
    assert_eq!(prompts(&read_as("a.jsonl", r#"{"a": 1, "b": "x"}"#, &recipe(None, &["{a}{b}"]))?), ["1x"]);
    assert_says(Wording::parse("Review: {{text}}"), "needs {text}");
    assert_says(PromptSet::of_texts("", ["a"].into_iter(), &recipe(None, &["{title}"])), "no column “title”");
    Ok(())
}

#[test]
fn a_merged_cell_holds_for_every_row_that_it_covers() -> Result<()> {
    let set = read("a.xlsx", include_bytes!("../../tests/inputs/merged-system.xlsx"))?;
    assert_eq!(prompts(&set), ["Say: a", "Say: b", "Say: c"]);
    for case in set.cases() {
        assert!(matches!(case.input(), Input::Chat(chat) if chat.system() == Some("Answer in French.")));
    }
    Ok(())
}

#[test]
fn a_cell_without_a_value_spoils_the_row_that_uses_it() -> Result<()> {
    let set = read("a.xlsx", include_bytes!("../../tests/inputs/formula-uncached-1col.xlsx"))?;
    assert_eq!((prompts(&set), bad_lines(&set)), (vec!["Say: one".into()], vec![3, 4]));
    assert!(set.bad_rows.iter().all(|row| row.why.contains("a formula without a stored result")));

    let errors = include_bytes!("../../tests/inputs/error-cells.xlsx");
    let set = read_as("a.xlsx", errors, &expecting("answer"))?;
    assert_eq!((prompts(&set), bad_lines(&set)), (vec!["Say: a".into()], vec![3, 4]));
    assert!(set.bad_rows[0].why.contains("#N/A") && set.bad_rows[1].why.contains("#REF!"));
    assert_eq!(bad_lines(&read("a.xlsx", errors)?), [3]);
    Ok(())
}

#[test]
fn quotes_in_a_file_with_tabs_swallow_no_row() -> Result<()> {
    let set = read("a.tsv", include_bytes!("../../tests/inputs/leading-quote.tsv"))?;
    assert_eq!((set.case_count(), bad_lines(&set)), (5, vec![]));
    assert_eq!(set.case(0).text(), "\"Great\" is not the word. Say: no");
    // Quotes that pair up around a cell, as a spreadsheet writes them, are still removed in a tab-separated file.
    assert_eq!(prompts(&read("a.tsv", "text\tlabel\n\"two\nlines\"\tyes\n")?), ["two\nlines"]);
    let paired_by_chance = read("a.tsv", "text\tlabel\n\"open\ta\nplain\tb\nclose\"\tc\nfine\td\n")?;
    assert_eq!((prompts(&paired_by_chance), bad_lines(&paired_by_chance)), (vec!["fine".into()], vec![2, 3, 4]));
    Ok(())
}

proptest::proptest! {
    #![proptest_config(crate::testing::seeded(2_000))]
    /// Checks that no line of a table is lost silently. Each line must either be a part of a prompt, or be reported as
    /// a row that couldn't be read. A prompt can span several lines if it is in quotes.
    #[test]
    fn no_line_of_a_table_disappears(
        lines in proptest::collection::vec("\"?x[\" ]{0,2}", 1..6),
        delimiter in "[,;\t]",
    ) {
        let rows: String = lines.iter().map(|line| format!("{line}{delimiter}a\n")).collect();
        let set = read("a.csv", format!("text{delimiter}label\nx{delimiter}a\n{rows}")).unwrap();
        let in_prompts: usize = prompts(&set).iter().map(|prompt| prompt.matches('x').count()).sum();
        proptest::prop_assert_eq!(in_prompts + set.bad_rows.len(), lines.len() + 1);
    }
}

#[test]
fn a_list_fills_a_template_one_entry_a_line_and_a_dot_reaches_into_a_field() -> Result<()> {
    let choices = include_str!("../../tests/inputs/mcq-choices.jsonl");
    let set = read_as("a.jsonl", choices, &recipe(None, &["{question}\n{choices}", "{choices.1}"]))?;
    assert_eq!(prompts(&set), ["Which floats?\nice\nlead\ngold", "lead"]);

    let nested = include_str!("../../tests/inputs/nested.jsonl");
    assert_eq!(prompts(&read_as("a.jsonl", nested, &recipe(None, &["{meta.lang}: {question}"]))?), ["French: Say: a"]);
    assert_eq!(prompts(&read_as("a.jsonl", nested, &recipe(Some("meta.lang"), &[]))?), ["French"]);
    assert_says(read_as("a.jsonl", nested, &recipe(None, &["{meta.tongue}"])), "no column “meta.tongue”");
    Ok(())
}

#[test]
fn a_repeated_header_and_rows_of_two_kinds_each_get_a_note() -> Result<()> {
    let joined = read("a.csv", "text,label\nHi,yes\ntext,label\nHo,no\n")?;
    assert_eq!(prompts(&joined), ["Hi", "Ho"]);
    assert_eq!(joined.notes, ["a row that repeats the header is passed over"]);

    let chat = json!({ "messages": [{ "role": "user", "content": "Hi" }] });
    let mixed = read("a.jsonl", format!("{chat}\n{}\n", json!({ "message": "server started" })))?;
    assert_eq!(mixed.notes, ["some rows are chats, and others, such as line 2, are only a text"]);
    Ok(())
}
