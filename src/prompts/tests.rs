use super::*;
use crate::testing::assert_says;

fn recipe(column: Option<&str>, templates: &[&str]) -> Recipe {
    let templates = templates.iter().map(|source| Wording::parse(source).unwrap()).collect();
    Recipe { column: column.map(Into::into), templates, frame: Frame::default() }
}

fn read(name: &str, text: &str) -> Result<PromptSet> {
    PromptSet::parse(name.as_ref(), text, &Recipe::default())
}

fn prompts(set: &PromptSet) -> Vec<&str> {
    set.cases.iter().filter_map(|case| case.input.text()).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_prompts() -> Result<()> {
    let files = [
        ("a.txt", "Good, I think\n\n  Say \"no\"; ½ \n"),
        ("a.csv", "id,prompt\n1,\"Good, I think\"\n2,\"Say \"\"no\"\"; ½\"\n"),
        (
            "a.CSV",
            "sep=;\nMy prompts;;\n;;\nid; Prompt ;\n1;Good, I think;\n;;\nid; Prompt ;\n2;\"Say \"\"no\"\"; ½\";\n",
        ),
        ("a.tsv", "Text\tscore\nGood, I think\t1,5\nSay \"no\"; ½\n"),
        ("a.csv", "review\nGood, I think\nSay \"no\"; ½"),
        ("a.jsonl", "\"Good, I think\"\n\n{\"id\": 2, \"prompt\": \"Say \\\"no\\\"; \\u00bd\"}\n"),
        (
            "a.jsonl",
            "[{\"role\":\"user\",\"content\":\"Good, I think\"}]\n{\"text\":\"x\",\"messages\":[{\"role\":\"user\",\"content\":\"Say \\\"no\\\"; ½\"}]}",
        ),
    ];
    for (name, text) in files {
        let set = read(name, text)?;
        assert_eq!((prompts(&set), &set.bad_rows[..]), (vec!["Good, I think", "Say \"no\"; ½"], &[][..]), "{text}");
    }
    Ok(())
}

#[test]
fn a_bad_row_is_named_by_its_line_and_the_rest_are_read() -> Result<()> {
    let set =
        read("a.csv", "id,prompt\n1,\"two\nlines\"\n\n2,\n3,a, b\n4,\"Hi\" she said\n5,fine\n6,\"open\n7,lost\n")?;
    assert_eq!(set.cases.iter().map(|case| (case.index, case.line)).collect::<Vec<_>>(), [(0, 2), (1, 8)]);
    let starts: Vec<(usize, &str)> = set.bad_rows.iter().map(|(line, why)| (*line, &why[..12])).collect();
    assert_eq!(starts, [(5, "its prompt i"), (6, "it has more "), (7, "a quote isn'"), (9, "a quote isn'")]);

    let set = read("a.jsonl", "{\"prompt\": \"a\"\n\"b\"\n7\n{\"prompt\": null}\n[{\"role\": \"user\"}]\n")?;
    assert_eq!((prompts(&set), set.bad_rows.iter().map(|(line, _)| *line).collect()), (vec!["b"], vec![1, 3, 4, 5]));
    Ok(())
}

#[test]
fn an_ambiguous_file_lists_its_columns() -> Result<()> {
    assert_says(read("a.csv", "id;review;stars\n1;Good, I think, yes, sure;5\n"), "--column: “id”, “review”, “stars”");
    assert_says(read("a.csv", "prompt,text\na,b\n"), "--column: “prompt”, “text”");
    assert_says(read("a.csv", "No header here\nat all\n"), "--column: “No header here”");
    assert_says(read("a.jsonl", "{\"a\": \"x\", \"b\": \"y\"}"), "line 1: which column");
    assert_says(read("a.json", "[\n\"a\",\n\"b\"\n]"), "JSONL has one prompt on each");
    assert_says(read("a.txt", " \n"), "it has no prompts");
    let chosen = |column| PromptSet::parse("a.csv".as_ref(), "prompt,Full Text\na,b\n", &recipe(Some(column), &[]));
    assert_eq!(prompts(&chosen("full_text")?), ["b"]);
    assert_says(chosen("body"), "no column “body”, only “prompt”, “Full Text”");
    Ok(())
}

#[test]
fn templates_take_the_text_and_named_columns_and_leave_other_braces_alone() -> Result<()> {
    let both = recipe(None, &["{Title}: {text}", r#"{"a": {"b": "{text}"}} {{text}}"#]);
    let set = PromptSet::parse("a.csv".as_ref(), "title,prompt\nT,{title}\n", &both)?;
    assert_eq!(prompts(&set), ["T: {title}", r#"{"a": {"b": "{title}"}} {text}"#]);
    let set = PromptSet::parse("a.jsonl".as_ref(), r#"{"a": 1, "b": "x"}"#, &recipe(None, &["{a}{b}"]))?;
    assert_eq!(prompts(&set), ["1x"]);
    assert_says(Wording::parse("Review: {{text}}"), "needs {text}");
    Ok(())
}
