//! The chart is decided once, so every output shows the same one.

use crate::sandbox::Sandbox;

/// The words of an SVG or a page, in their order.
fn without_markup(file: &str) -> String {
    let drawn = &file[file.find("class=\"row").unwrap()..];
    drawn.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_terminal_a_slide_a_page_and_text_have_the_same_rows_near_tie_and_cut() {
    let sandbox = Sandbox::first_start();
    let text = sandbox.ok("next 'I sat on the' -k 4");
    let mut pty = sandbox.pty("'I sat on the' -k 4 --save work.json");
    let terminal = pty.wait_for("cut by top-k").wait_for("all others").text();
    assert_eq!(pty.send("q").finish(), 0);
    sandbox.ok("export work.json --slide -o slide.svg");
    sandbox.ok("export work.json -o page.html");

    let rows = [("␣couch", "27.0%"), ("␣floor", "26.8%"), ("␣bench", "25.0%"), ("␣edge", "21.2%"), ("␣sofa", "0%")];
    for output in
        [text, terminal, without_markup(&sandbox.read("slide.svg")), without_markup(&sandbox.read("page.html"))]
    {
        let places = rows.map(|(label, _)| output.find(label).unwrap_or_else(|| panic!("no {label} in {output}")));
        assert!(places.is_sorted(), "{output}");
        let row = |index: usize| &output[places[index]..places.get(index + 1).copied().unwrap_or(output.len())];
        assert!((0..5).all(|index| row(index).contains(rows[index].1)), "{output}");
        assert!(row(1).contains("near-tie") && !row(3).contains("near-tie"), "{output}");
        assert!(row(4).contains("cut by top-k") && !row(3).contains("cut by"), "{output}");
    }
}
