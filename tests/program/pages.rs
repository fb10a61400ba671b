//! Report pages are whole, and a lesson or a chart can leave as a deck or a moving picture.

use serde_json::Value;

use crate::sandbox::{Sandbox, list};

/// The words of a page as a reader sees them, without its script, its spaces and the marks between tokens.
fn seen(page: &str) -> String {
    let body = &page[page.find("<main").unwrap()..page.find("</main>").unwrap()];
    let words: String = body.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
    squeezed(&words.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}

fn squeezed(text: &str) -> String {
    text.chars().filter(|&c| !c.is_whitespace() && !"↵◆↻✗≠␣".contains(c)).collect()
}

/// The page and the JSON of one view of work.json.
fn page_and_data(sandbox: &Sandbox, view: &str) -> (String, Value) {
    for output in ["page.html", "data.json"] {
        sandbox.ok(&format!("export work.json --view {view} --mask off -o {output} --force"));
    }
    (sandbox.read("page.html"), serde_json::from_str(&sandbox.read("data.json")).unwrap())
}

#[track_caller]
fn assert_has_all(page: &str, rows: &Value, field: &str, least: usize) {
    let words = seen(page);
    assert!(list(rows).len() >= least, "{rows}");
    for row in list(rows) {
        let text = squeezed(row[field].as_str().unwrap());
        assert!(words.contains(&text), "no {text} in {words}");
    }
}

#[test]
fn a_race_and_its_tree_have_every_run_and_branch_of_their_json() {
    let sandbox = Sandbox::new();
    sandbox.ok("compare 'The library is a good place to' --runs 9 -n 48 -k 40 --seed 7 --save work.json");
    let (page, race) = page_and_data(&sandbox, "compare");
    assert_has_all(&page, &race["runs"], "text", 9);
    assert!(
        page.contains("Greedy always takes the top token")
            && page.contains("9 sampled runs gave")
            && !page.contains("<svg")
    );
    let (page, tree) = page_and_data(&sandbox, "tree");
    assert_has_all(&page, &tree["branches"], "text", 10);
    assert!(page.contains("This map follows the text"));
}

#[test]
fn a_repeats_page_has_every_output_of_its_json() {
    let sandbox = Sandbox::new();
    sandbox.ok("repeat 'Tell me about Richard Feynman' -n 48 --runs 12 --busy --server-seed 1 --save work.json");
    let (page, repeat) = page_and_data(&sandbox, "repeat");
    assert_has_all(&page, &repeat["outputs"], "text", 7);
}

#[test]
fn a_long_diff_and_a_long_reply_have_every_token_of_their_json() {
    let sandbox = Sandbox::new();
    let text: String = (0..80).map(|number| format!(" Line {number} is <here>.")).collect();
    sandbox.write("text.txt", &text);
    sandbox.ok("diff --file text.txt --versus int4 --save work.json");
    let (page, diff) = page_and_data(&sandbox, "diff");
    assert!(list(&diff["positions"]).len() > 400 && seen(&page).contains(&squeezed(&text)));
    let partings =
        list(&diff["positions"]).iter().filter(|place| place["first"]["id"] != place["second"]["id"]).count();
    assert!(partings > 0);
    assert_eq!(page.matches("<tr>").count() - 2 - list(&diff["by_gap"]).len(), partings);

    sandbox.ok(&format!("explain 'A list:' --reply '{text}' --save work.json --force"));
    let (page, explained) = page_and_data(&sandbox, "explain");
    assert!(seen(&page).contains(&squeezed(&text)));
    assert_eq!(page.matches("<tr>").count() - 1, list(&explained["tokens"]).len());
}

#[test]
fn an_audits_page_has_every_row_of_its_json_with_its_template() {
    let sandbox = Sandbox::new();
    let rows: String = (1..=30).map(|number| format!("{number} and one more is,{}\n", number % 3 + 2)).collect();
    sandbox.write("sums.csv", format!("text,next\n{rows}"));
    sandbox
        .ok("audit sums.csv --column text --expect next --template 'Sum: {text}' --labels 2,3,4 -n 2 --save work.json");
    let (page, audit) = page_and_data(&sandbox, "audit");
    assert_has_all(&page, &audit["prompts"], "reply", 30);
    assert!((1..=30).all(|number| seen(&page).contains(&format!("PromptSum:{number}andonemoreis"))));
    assert_eq!(page.matches("<details class=\"case").count(), 30);
    let wrong = list(&audit["prompts"]).iter().filter(|row| row["is_right"] != true).count();
    assert!(page.contains("Sum: {text}") && page.contains(&format!("Not right ({wrong})")));
}

#[test]
fn right_to_left_text_and_emoji_are_set_as_text_and_a_lesson_names_its_language() {
    let sandbox = Sandbox::new();
    let text = "مرحبا بالعالم ❤️ 👍🏽";
    sandbox.ok(&format!("diff '{text}' --versus int4 --save work.json"));
    let (page, _) = page_and_data(&sandbox, "diff");
    assert!(seen(&page).contains(&squeezed(text)), "{}", seen(&page));
    sandbox.ok("export work.json --slide -o slide.svg");
    let slide = sandbox.read("slide.svg").replace('≠', "");
    assert!(slide.find("بالعالم").unwrap() < slide.find("مرحبا").unwrap());

    let lesson = |language| {
        format!(
            "title = \"שלום\"\nlanguage = \"{language}\"\n[[step]]\nset = {{ probs = \"עץ=.6,פלי=.4\" }}\nsay = \"{{first}} 👍🏽\""
        )
    };
    sandbox.write("rtl.toml", lesson("he"));
    sandbox.ok("lesson rtl.toml -o rtl.html");
    let page = sandbox.read("rtl.html");
    assert!(page.contains("<html lang=\"he\">") && page.contains("עץ") && page.contains("👍🏽") && !page.contains("‹U+"));
    sandbox.write("rtl.toml", lesson("Hebrew"));
    sandbox.says(1, "lesson rtl.toml -o other.html", "line 2");
}

#[test]
fn a_deck_has_a_slide_for_each_question_and_answer_and_replaces_none_unasked() {
    let sandbox = Sandbox::new();
    sandbox.says(0, "lesson ties --slide -o deck.svg", "wrote 7 slides");
    let [question, answer, recap] = ["01", "02", "07"].map(|number| sandbox.read(&format!("deck-{number}.svg")));
    assert!(question.contains("3. About 30%") && question.contains("T 1.00") && !question.contains("27.0%"));
    assert!(answer.contains("About 30%.") && answer.contains("27.0%") && answer.contains("near-tie"));
    assert!(recap.contains("No everyday temperature") && !sandbox.path("deck-08.svg").exists());
    std::fs::remove_file(sandbox.path("deck-01.svg")).unwrap();
    sandbox.says(1, "lesson ties --slide -o deck.svg", "deck-02.svg exists");
    assert!(!sandbox.path("deck-01.svg").exists());
    sandbox.says(2, "lesson ties --slide -o deck.html", ".png or .svg");
}

/// The delay of each frame, and the length in pixels of the longest blue bar in it.
fn frames(file: &[u8]) -> Vec<(u16, usize)> {
    let mut decoder = gif::Decoder::new(file).unwrap();
    let blue =
        decoder.global_palette().unwrap().chunks(3).position(|colour| colour == [0x5b, 0x9b, 0xff]).unwrap() as u8;
    let mut frames = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        let runs = frame.buffer.chunk_by(|a, b| a == b).filter(|run| run[0] == blue);
        frames.push((frame.delay, runs.map(<[u8]>::len).max().unwrap_or(0)));
    }
    frames
}

#[test]
fn a_gif_sweeps_the_temperature_on_one_scale_or_draws_a_sentence() {
    let sandbox = Sandbox::new();
    sandbox.ok("generate 'For breakfast I had a cup of' -n 1 -k 40 --seed 7 --save work.json");
    sandbox.ok("export work.json --animate temperature -o t.gif");
    let file = std::fs::read(sandbox.path("t.gif")).unwrap();
    let sweep = frames(&file);
    // It starts at 1, and warms up to 2, where it rests. The leader's bar shrinks all the way.
    assert!(file.len() < 5_000_000 && sweep.len() == 72 && sweep[20].0 > sweep[0].0);
    assert!(
        sweep[..=20].is_sorted_by(|a, b| a.1 >= b.1)
            && sweep[20..=56].is_sorted_by(|a, b| a.1 <= b.1)
            && sweep[56].1 > 2 * sweep[20].1,
        "{sweep:?}"
    );

    sandbox.ok("export work.json --animate draws -o d.gif");
    let draws = frames(&std::fs::read(sandbox.path("d.gif")).unwrap());
    assert!((11..=33).contains(&draws.len()) && draws.len() % 2 == 1);
    sandbox.says(2, "export work.json -o other.gif", "--animate temperature");
    sandbox.says(2, "export work.json --animate draws -o other.png", ".gif");
}

#[cfg(unix)]
#[test]
fn the_export_menu_writes_a_moving_picture_and_a_page_with_the_loaded_model() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty("ab --model tiny");
    pty.wait_for("all others")
        .send("\x18\x1b[A\x1b[A")
        .wait_for("► GIF of the draws")
        .send("\x1b[A")
        .wait_for("► GIF of the temperature");
    pty.send("\r\r").wait_for("Wrote neartie-explore.gif");
    assert!(std::fs::read(sandbox.path("neartie-explore.gif")).unwrap().starts_with(b"GIF89a"));
    pty.send("\x18\x1b[A\r\r").wait_for("Wrote neartie-explore.html");
}
