//! The manual's examples and pictures are what the program really makes.

use std::path::Path;

use serde_json::json;

use crate::pty::Pty;
use crate::room;
use crate::sandbox::{PROGRAM, Sandbox};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn shell(sandbox: &mut Sandbox, script: &str) -> String {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let output = sandbox.set("PATH", path).other_program("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    read(page).split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

/// Runs a page's examples in one shell. White space doesn't count, and `…` in an example stands for anything.
fn assert_examples_hold(sandbox: &mut Sandbox, page: &str, at_least: usize) {
    let text = format!("\n{}", blocks(page, "console").concat());
    // A command goes on to the next line while a quote is open, or after a backslash.
    let split = |example: &str| {
        let example = format!("{example}\n");
        let mut ends = example.match_indices('\n').map(|(end, _)| end);
        let is_whole = |command: &str| command.matches('\'').count().is_multiple_of(2) && !command.ends_with('\\');
        let end = ends.find(|&end| is_whole(&example[..end])).unwrap();
        (example[..end].to_owned(), example[end..].to_owned())
    };
    let examples: Vec<(String, String)> = text.split("\n$ ").skip(1).map(split).collect();
    assert!(examples.len() >= at_least);
    let script: String =
        examples.iter().map(|(command, _)| format!("{{ {command}\n}} || exit\necho '<end>'\n")).collect();
    let outputs = shell(sandbox, &script);
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    for ((command, shown), output) in examples.iter().zip(outputs.split("<end>")) {
        let found =
            shown.split('…').try_fold(squeeze(output), |rest, part| Some(rest.split_once(&squeeze(part))?.1.into()));
        assert!(found.is_some(), "{command} gives\n{output}");
    }
}

#[test]
fn every_example_gives_the_output_shown() {
    assert_examples_hold(&mut Sandbox::new(), "docs/commands.md", 6);
    assert_examples_hold(&mut Sandbox::new(), "docs/explain.md", 2);
}

#[test]
fn the_worked_audit_runs_as_printed() {
    let mut sandbox = Sandbox::new();
    sandbox.write("assets/tickets.csv", read("assets/tickets.csv"));
    assert_examples_hold(&mut sandbox, "docs/audit.md", 6);
}

/// Runs a guide's commands in an empty folder, and checks that its pictures are the ones that they write.
/// With `NEARTIE_RECORD=1`, this copies the pictures into the manual instead.
fn follow_guide(page: &str, commands: usize) -> Sandbox {
    let mut sandbox = Sandbox::first_start();
    assert_examples_hold(&mut sandbox, page, commands);
    let text = read(page);
    let names: Vec<&str> =
        text.split("](../assets/guides/").skip(1).map(|rest| rest.split(')').next().unwrap()).collect();
    assert!(!names.is_empty(), "{page} has no picture");
    for name in names {
        let made = std::fs::read(sandbox.path(name)).unwrap();
        let shown = Path::new(ROOT).join("assets/guides").join(name);
        if std::env::var_os("NEARTIE_RECORD").is_some() {
            std::fs::write(&shown, &made).unwrap();
        }
        // A GIF's pixels may differ between processors, so it only has to be there.
        let is_current = std::fs::read(shown).unwrap() == made || name.ends_with(".gif");
        assert!(is_current, "{name} is out of date; CONTRIBUTING.md says how to make it again");
    }
    sandbox
}

/// Starts a full-screen command that the guide gives, on a terminal.
fn start(sandbox: &Sandbox, page: &str, arguments: &str) -> Pty {
    assert!(blocks(page, "sh").contains(&format!("neartie {arguments}\n")), "{page} doesn't give {arguments}");
    sandbox.pty(&arguments.replace('"', "'"))
}

#[test]
fn the_guide_to_teaching_can_be_followed() {
    let page = "docs/teach.md";
    let sandbox = follow_guide(page, 5);
    assert!(sandbox.read("worksheet.html").contains("Copy my answers"));

    let mut explorer = start(&sandbox, page, "--seed 6");
    explorer.wait_for("␣corn").send("For breakfast I had a cup of\r").wait_for("25.4%");
    explorer.send("tttttttttt").wait_for("83.5%").send("S").wait_for("weight");
    assert_eq!(explorer.send(" ").wait_for("cup of coffee").send("q").finish(), 0);

    let mut lesson = start(&sandbox, page, "lesson basics");
    lesson.wait_for("1-3 pick").send("2").wait_for("✓ Three").send("\r").wait_for("2 of");
}

#[test]
fn the_guides_rehearsal_of_the_room_can_be_followed() {
    let sandbox = Sandbox::first_start();
    // The teacher has rehearsed the lesson before, and left it halfway.
    let mut rehearsal = sandbox.pty("lesson basics");
    assert_eq!(
        rehearsal.wait_for("1-3 pick").send("2").wait_for("✓ Three").send("\r").wait_for("2 of").send("q").finish(),
        0
    );
    assert!(sandbox.ok("lesson").lines().any(|line| line.starts_with("bias ")));
    let mut teacher = start(&sandbox, "docs/teach.md", "serve --lesson basics --seed 6");
    let address = room::address_on(&mut teacher);
    teacher.send("\r").wait_for("1 of").wait_for("0 votes");
    let question = room::open_poll(&address);
    room::ok(&address, "answer", "phone-01", json!({ "poll": question["id"], "choice": 1 }));
    teacher.wait_for("1 vote").send("V").wait_for("The room's 1 vote").send("\x1b[C").wait_for("✓ right");

    teacher.send("\x1b").wait_for("Back at your own work");
    teacher.send("eFor breakfast I had a cup of\r").wait_for("25.4%").send("A").wait_for("What is the next word?");
    let question = room::open_poll(&address);
    room::ok(&address, "answer", "phone-01", json!({ "poll": question["id"], "guess": "tea" }));
    teacher.wait_for("1 guess so far").send("\r").wait_for("␣tea").wait_for("10.0%");
    assert_eq!(teacher.send("q").finish(), 0);
}

#[test]
fn the_guide_to_a_talk_can_be_followed() {
    let page = "docs/talk.md";
    let sandbox = follow_guide(page, 10);
    start(&sandbox, page, "lesson determinism").wait_for("1-2 pick").send("2").wait_for("✓ No");
    let mut explorer = start(&sandbox, page, "\"The tour went on for\"");
    explorer.wait_for("␣three").send("2").wait_for("Paths fork").send("4").wait_for("bf16");
    explorer.send("eI sat on the\r").wait_for("␣couch").send("\x18").wait_for("Slide, light");
}

#[test]
fn the_guide_to_checking_a_prompt_can_be_followed() {
    let sandbox = follow_guide("docs/ship.md", 12);
    assert!(sandbox.read("report.html").contains("The box was damaged in the post."));
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    heading.trim().to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(ROOT);
    let files = [root.into(), root.join("docs")].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    for page in files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("md".as_ref())) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == wanted)
            };
            assert!(target.exists() && (wanted.is_empty() || has_heading()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_example_lesson_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("example.toml", &blocks("docs/lessons.md", "toml")[0]);
    sandbox.pty("lesson example.toml --model tiny").wait_for("1 of 2").send("1\r").wait_for("2 of 2");
}

/// If this fails, run assets/pictures.sh as CONTRIBUTING.md says.
#[test]
fn the_pictures_are_current() {
    let mut sandbox = Sandbox::new();
    shell(&mut sandbox, &format!("sh '{ROOT}/assets/pictures.sh' ."));
    for view in ["explore", "tree", "compare", "repeat"] {
        assert!(sandbox.read(&format!("{view}.svg")) == read(&format!("assets/{view}.svg")), "{view}");
    }
}
