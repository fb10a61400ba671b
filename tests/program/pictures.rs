//! Slides, PNGs and the mask, from the command line.

use crate::sandbox::Sandbox;

#[test]
fn a_slide_is_16_to_9_with_its_title_prompt_and_settings() {
    let sandbox = Sandbox::new();
    sandbox.ok("compare hello --model tiny -t 0.7 --seed 3 --save work.json");
    for view in ["explore", "tree", "compare", "precision", "noise", "repeat"] {
        sandbox.ok(&format!("export work.json --view {view} --slide --title 'Heat <&> light' -o slide.svg --force"));
        let slide = sandbox.read("slide.svg");
        for part in [r#"width="1920" height="1080""#, "Heat &lt;&amp;&gt; light", "hello", "tiny"] {
            assert!(slide.contains(part), "no {part} in the slide of {view}");
        }
        assert!(!slide.contains("Explore") && (view == "noise" || slide.contains("T 0.70")), "{view}");
    }
    sandbox.ok("export work.json --slide -o slide.PNG --force");
    let png = resvg::tiny_skia::Pixmap::load_png(sandbox.path("slide.PNG")).unwrap();
    assert_eq!((png.width(), png.height()), (1920, 1080));
    let inked = png.pixels().iter().filter(|&&pixel| pixel != png.pixels()[0]).count();
    assert!(inked > 20_000, "{inked}");
}

#[cfg(unix)]
#[test]
fn a_slide_can_be_made_in_the_interface() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty("--probs go=1");
    pty.wait_for("100%").send(":slide\r\r").wait_for("title").send("Go\r\r").wait_for("Wrote neartie-explore.png");
    assert!(std::fs::read(sandbox.path("neartie-explore.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn the_mask_is_on_in_pictures_and_off_in_printed_text_unless_asked() {
    let sandbox = Sandbox::new();
    for seed in [11, 34, 40, 89, 102] {
        let call = format!("compare 'I sat on the' --runs 1 --seed {seed} --server-seed 1");
        let [masked, note] = sandbox.exits(0, &format!("{call} --mask on --save work.json --force"));
        assert!(masked.contains('∗') && note.contains("masked") && !sandbox.ok(&call).contains('∗'), "{masked}");
        sandbox.ok("export work.json -o on.svg --force");
        assert!(sandbox.read("on.svg").contains("masked"), "{seed}");
    }
    sandbox.ok("export work.json -o off.svg --mask off --force");
    assert!(!sandbox.read("off.svg").contains('∗'));
}

#[test]
fn the_busy_note_is_about_the_model_in_use() {
    let text = Sandbox::new().ok("repeat hello --model tiny --busy -n 2");
    assert!(
        text.contains("This model's logits lie near ") && !text.contains("GPT-2") && !text.contains("coarser"),
        "{text}"
    );
}

#[cfg(unix)]
#[test]
fn a_lesson_resumes_in_the_next_run_and_can_be_written_as_a_page_from_the_screen() {
    let sandbox = Sandbox::first_start();
    let steps = "[[step]]\nset = { probs = 'up=.7,down=.3' }\nsay = 'One'\n[[step]]\nsay = 'Two'\n";
    sandbox.write("mine.toml", format!("title = 'Mine'\nnext = 'other.toml'\n{steps}"));
    sandbox.write("other.toml", format!("title = 'Other'\n{steps}"));
    assert_eq!(sandbox.pty("lesson mine.toml").wait_for("1 of 2").send("\r").wait_for("2 of 2").send("q").finish(), 0);
    let mut pty = sandbox.pty("lesson mine.toml");
    pty.wait_for("2 of 2").wait_for("where you left").send("\x18\r\r").wait_for("Wrote neartie-lesson.html");
    pty.send("\r").wait_for("recap").send("\r").wait_for("Other · 1 of 2");
    sandbox.ok("lesson mine.toml -o direct.html");
    let words = |page: &str| sandbox.read(page).split("<script").next().map(str::to_owned);
    assert_eq!(words("neartie-lesson.html"), words("direct.html"));
    sandbox.says(2, "lesson mine.toml -o page.pdf", "end the output's name in .html");
}
