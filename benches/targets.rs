//! The speed and memory targets of docs/performance.md. Run `cargo bench --bench targets` on an idle machine;
//! `cargo bench -- engine` runs one group. Memory and CPU time come from /proc, so need Linux.

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/common/pty.rs"]
mod pty;

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossterm::event::KeyCode::{self, Char};
use neartie::bench::Rig;
use portable_pty::CommandBuilder;

use self::pty::Pty;

const PROGRAM: &str = env!("CARGO_BIN_EXE_neartie");
/// "I sat on the"
const PROMPT: [u32; 4] = [40, 3332, 319, 262];

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let mut rig = Rig::load("openai-community/gpt2")?;
    for (name, group) in [
        ("engine", engine as fn(&mut Rig) -> _),
        ("memory", memory),
        ("runs", runs),
        ("frames", frames),
        ("typing", typing),
        ("schema", schema),
        ("tree", tree),
        ("map", map),
        ("given", given),
        ("models", models),
        ("program", program),
    ] {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            group(&mut rig)?;
        }
    }
    Ok(())
}

fn show(what: &str, value: f64, unit: &str) {
    println!("{what:52} {value:9.2} {unit}");
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn median(times: usize, measure: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    let mut all = (0..times).map(measure).collect::<Result<Vec<f64>>>()?;
    all.sort_by(f64::total_cmp);
    Ok(all[times / 2])
}

fn engine(rig: &mut Rig) -> Result<()> {
    // The kinds of step take turns, so that the machine's moods hit them alike.
    let mut kinds = [(1, 4), (20, 4), (1, 10), (1, 1000)].map(|(paths, context): (u32, _)| {
        let text = |path| PROMPT.into_iter().cycle().take(context).chain([1000 * paths + path]).collect();
        ((0..paths).map(text).collect::<Vec<Vec<u32>>>(), Vec::new())
    });
    for _ in 0..22 {
        for (texts, times) in &mut kinds {
            texts.iter_mut().for_each(|text| text.push(262));
            times.push(timed(|| rig.predict(texts))?);
        }
    }
    let [one, twenty, short, long] = kinds.map(|(_, times)| median(21, |round| Ok(times[round + 1])));
    let long = long?;
    show("step, 1 path", one?, "ms");
    show("step, 20 paths", twenty?, "ms");
    show("step at 1,000 tokens of context", long, "ms");
    show("  against a step at 10", long / short?, "×");
    let prompt = [PROMPT.repeat(250)];
    let read = median(5, |_| {
        rig.empty_cache();
        timed(|| rig.predict(&prompt))
    });
    show("1,000-token prompt", read?, "ms");
    Ok(())
}

/// A step against one plain read of as many bytes as it needs of the weights, in turns.
fn memory(_: &mut Rig) -> Result<()> {
    // Of Granite: in each of 24 layers the attention, the router and 8 of 32 experts; then the output layer.
    let granite = 24 * (1024 * (2048 + 1024 + 32) + 8 * 3 * 1024 * 512) + 49_155 * 1024;
    for (model, bytes) in [
        ("openai-community/gpt2", 4 * (12 * 12 * 768 * 768 + 50_257 * 768)),
        ("HuggingFaceTB/SmolLM2-135M", 2 * (30 * 576 * (960 + 576 + 3 * 1536) + 49_152 * 576)),
        ("ibm-granite/granite-3.1-1b-a400m-instruct", 2 * granite),
    ] {
        let mut rig = Rig::load(model)?;
        let mut text = [PROMPT.to_vec()];
        rig.predict(&text)?;
        let mut reads = Vec::new();
        let ratio = median(41, |index| {
            text[0].push(1000 + index as u32);
            let step = timed(|| rig.predict(&text))?;
            reads.push(timed(|| {
                rig.read_weights(bytes);
                Ok(())
            })?);
            Ok(step / reads[index])
        })?;
        let read = median(41, |index| Ok(reads[index]))?;
        show(model, ratio, &format!("× a read of {} MB ({read:.1} ms)", bytes / 1_000_000));
    }
    Ok(())
}

fn runs(rig: &mut Rig) -> Result<()> {
    let mut sample = |runs| {
        median(3, |_| {
            rig.empty_cache();
            timed(|| rig.sample(&PROMPT, runs, 64))
        })
    };
    let one = sample(1)?;
    let twenty = sample(20)?;
    show("1 run of 64 tokens", one, "ms");
    show("20 runs of 64 tokens", twenty, "ms");
    show("  against one run", twenty / one, "×");
    let busy = || {
        let arguments = ["repeat", "Tell me about Richard Feynman", "-n", "64", "--busy", "--threads", "2"];
        ensure!(Command::new(PROGRAM).args(arguments).output()?.status.success(), "repeat failed");
        Ok(())
    };
    show("the busy check, with the model's load", median(3, |_| timed(busy))?, "ms");
    Ok(())
}

/// From a key to the finished frame, alternating between two keys.
fn frame_time(screen: &mut neartie::bench::Screen, keys: [KeyCode; 2]) -> Result<f64> {
    median(2001, |index| timed(|| Ok(std::hint::black_box(screen.press(&[keys[index % 2]])))))
}

fn type_in(screen: &mut neartie::bench::Screen, keys: &str) {
    screen.press(&keys.chars().map(|c| if c == '\n' { KeyCode::Enter } else { Char(c) }).collect::<Vec<_>>());
    screen.settle();
}

fn frames(rig: &mut Rig) -> Result<()> {
    let mut screen = rig.screen(None)?;
    screen.settle();
    show("slider move to frame, 160×45, near T = 1", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    screen.press(&[&[Char('R'), Char('p'), Char('p')][..], &[Char('T'); 19]].concat());
    show("slider move to frame, T = 2, top-p 0.9", frame_time(&mut screen, [Char('T'), Char('t')])?, "ms");
    let added =
        ["bias", "repetition", "presence", "frequency", "DRY", "typical", "XTC"].map(|stage| format!(":add {stage}\n"));
    type_in(&mut screen, &format!("R0{}0", " ".repeat(24)));
    type_in(&mut screen, &format!(":ban\n{}", added.concat()));
    show("slider move to frame, penalties, typical and XTC", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    type_in(&mut screen, ":add top-n-sigma\nkkkppM:pipeline\n");
    show("slider move to frame, every stage, in the pipeline", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    screen.press(&[KeyCode::Esc, KeyCode::Home]);
    screen.settle();
    screen.press(&"R.".chars().map(Char).collect::<Vec<_>>());
    show("slider move to frame, plain", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    screen.press(&"tt|tt|R".chars().map(Char).collect::<Vec<_>>());
    screen.settle();
    show("slider move to frame, with two pins", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    Ok(())
}

fn typing(rig: &mut Rig) -> Result<()> {
    let mut screen = rig.plain_screen("A", (160, 45))?;
    screen.settle();
    screen.press(&[Char('e')]);
    let (mut letters, mut charts) = (Vec::new(), Vec::new());
    for letter in "The first woman in space was a pilot from the north".chars() {
        let start = Instant::now();
        let with_letter = screen.press(&[Char(letter)]);
        letters.push(start.elapsed().as_secs_f64() * 1e3);
        while screen.step() && screen.press(&[]) == with_letter {}
        charts.push(start.elapsed().as_secs_f64() * 1e3);
    }
    show("a typed letter to its frame", median(letters.len(), |index| Ok(letters[index]))?, "ms");
    show("a typed letter to its chart", median(charts.len(), |index| Ok(charts[index]))?, "ms");

    let table = || {
        let jobs = "job=nurse,engineer,teacher,doctor,pilot,cook,farmer,lawyer,dancer,soldier";
        let words = ["she", "he", "they", "the patient"].into_iter().flat_map(|word| ["--watch", word]);
        let output =
            Command::new(PROGRAM).args(["next", "The {job} said that", "--each", jobs]).args(words).output()?;
        ensure!(output.status.success(), "next failed");
        Ok(())
    };
    show("10 prompts by 4 words, with the model's load", median(5, |_| timed(table))?, "ms");
    Ok(())
}

fn schema(rig: &mut Rig) -> Result<()> {
    let text = serde_json::json!({ "type": "string", "maxLength": 40 });
    let schema = serde_json::json!({
        "type": "object", "required": ["name", "intent", "quantity", "note"], "additionalProperties": false,
        "properties": { "name": text, "intent": { "enum": ["order", "refund"] }, "quantity": { "type": "integer" }, "note": { "type": "string" } },
    });
    // The two take turns, and the schema is compiled anew for each run.
    let mut steps = [Vec::new(), Vec::new()];
    for seed in 0..9 {
        for (times, schema) in steps.iter_mut().zip([None, Some(schema.clone())]) {
            rig.set_schema(schema)?;
            rig.empty_cache();
            let start = Instant::now();
            let tokens = rig.draw("The order as JSON:", 48, seed)?;
            times.push(start.elapsed().as_secs_f64() * 1e3 / tokens as f64);
        }
    }
    let (free, bound) = (median(9, |run| Ok(steps[0][run]))?, median(9, |run| Ok(steps[1][run]))?);
    show("a step without a schema", free, "ms");
    show("a step under a schema", bound, "ms");
    show("  against one without", bound / free, "×");

    rig.set_schema(Some(serde_json::json!({ "type": "string" })))?;
    let mut screen = rig.screen(None)?;
    screen.settle();
    show("slider move to frame, few tokens allowed", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    screen.press(&[KeyCode::Right]);
    screen.settle();
    show("slider move to frame, inside a JSON string", frame_time(&mut screen, [Char('t'), Char('T')])?, "ms");
    rig.set_schema(None)
}

fn tree(rig: &mut Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("big.json");
    rig.write_exploration(&file, &PROMPT, 10_000)?;
    show(
        "10,000 nodes: open to first frame",
        median(5, |_| timed(|| Ok(rig.screen(Some(&file))?.press(&[Char('2')]))))?,
        "ms",
    );
    let mut screen = rig.screen(Some(&file))?;
    screen.press(&[Char('2')]);
    screen.settle();
    show("10,000 nodes: key to frame in the Tree view", frame_time(&mut screen, [KeyCode::Down, KeyCode::Up])?, "ms");
    let mut most = 0;
    for _ in 0..60 {
        screen.press(&[Char('2'), KeyCode::PageUp, Char('1')]);
        screen.settle();
        most = most.max(screen.cache_bytes());
    }
    show("10,000 nodes: most in the 512 MB cache over 60 visits", most as f64 / 1e6, "MB");
    Ok(())
}

/// The first map and a beam search, each in turns with a greedy run, and keys while the map and the race grow.
fn map(rig: &mut Rig) -> Result<()> {
    const TOUR: &str = "The tour went on for";
    let greedy = |rig: &mut Rig| {
        rig.empty_cache();
        timed(|| rig.greedy(TOUR, 24))
    };
    for size in [(80, 24), (160, 45)] {
        let ratio = median(5, |_| {
            let mut screen = rig.plain_screen(TOUR, size)?;
            let start = Instant::now();
            let mut last = (screen.press(&[Char('2')]), start);
            while screen.step() {
                let frame = screen.press(&[]);
                if frame != last.0 {
                    last = (frame, Instant::now());
                }
            }
            Ok((last.1 - start).as_secs_f64() * 1e3 / greedy(rig)?)
        })?;
        show(&format!("first map at {}×{}, to its last change", size.0, size.1), ratio, "× 24 greedy tokens");
    }
    let beams = median(5, |_| {
        rig.empty_cache();
        Ok(timed(|| rig.beam_search(TOUR, 5, 24))? / greedy(rig)?)
    })?;
    show("5 beams", beams, "× greedy");
    for (name, keys) in [("map", "2"), ("race with beams", ":beam\n\n")] {
        let mut screen = rig.plain_screen(TOUR, (160, 45))?;
        screen.press(&keys.chars().map(|c| if c == '\n' { KeyCode::Enter } else { Char(c) }).collect::<Vec<_>>());
        let mut slowest: f64 = 0.0;
        let mut most = 0;
        for key in [KeyCode::Down, KeyCode::Down, KeyCode::Up].into_iter().cycle().take(200) {
            screen.step();
            slowest = slowest.max(timed(|| Ok(screen.press(&[key])))?);
            most = most.max(screen.cache_bytes());
        }
        show(&format!("slowest key to frame while the {name} grows"), slowest, "ms");
        show("  most in the 512 MB cache", most as f64 / 1e6, "MB");
    }
    Ok(())
}

/// Peak resident memory in MB, and CPU time in clock ticks.
fn usage(pid: u32) -> Option<(f64, f64)> {
    let read = |file| std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok();
    let peak: f64 = read("status")?.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    let ticks = read("stat")?.split(' ').skip(13).take(2).filter_map(|field| field.parse::<f64>().ok()).sum();
    Some((peak * 1024.0 / 1e6, ticks))
}

/// The milliseconds and the peak memory in MB of one call.
fn measure(arguments: &[&str]) -> Result<(f64, f64)> {
    let mut command = Command::new(PROGRAM);
    let mut job = command.args(arguments).args(["--threads", "2"]).stdout(std::process::Stdio::null()).spawn()?;
    let mut peak = 0.0;
    let time = timed(|| {
        while job.try_wait()?.is_none() {
            peak = usage(job.id()).map_or(peak, |(now, _)| now);
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    })?;
    ensure!(job.wait()?.success(), "{} failed", arguments[0]);
    Ok((time, peak))
}

/// `explain` and `diff` as whole calls, in turns, less the loading of their models.
fn given(_: &mut Rig) -> Result<()> {
    const OTHER: &str = "distilbert/distilgpt2";
    let work = |call: &dyn Fn(&str) -> Result<(f64, f64)>, tokens: usize| {
        let (start, _) = call(" I")?;
        call(&" I sat on the".repeat(tokens / 4)).map(|(time, peak)| (time - start, peak))
    };
    let explain = |text: &str| measure(&["explain", "So", "--reply", text]);
    let against_prompt = median(5, |_| Ok(work(&explain, 1000)?.0 / work(&|text| measure(&["next", text]), 1000)?.0))?;
    show("explaining 1,000 tokens", against_prompt, "× reading them as a prompt");
    let against_explains = median(3, |_| {
        let (other, _) = work(&|text| measure(&["explain", "So", "--reply", text, "--model", OTHER]), 1000)?;
        Ok(work(&|text| measure(&["diff", text, "--versus", OTHER]), 1000)?.0 / (work(&explain, 1000)?.0 + other))
    })?;
    show("a diff of 1,000 tokens", against_explains, "× its two explains");
    let [short, long] = [work(&explain, 1000)?, work(&explain, 10_000)?];
    show("explaining 10,000 tokens, in windows", long.0 / short.0, "× 1,000");
    show("  peak memory", long.1, &format!("MB, against {:.0}", short.1));
    Ok(())
}

/// Peak memory at the first chart, against the size of the weights.
fn models(_: &mut Rig) -> Result<()> {
    let state = tempfile::tempdir()?;
    for (name, megabytes, is_chat) in neartie::bench::recommended_models() {
        let mut command = CommandBuilder::new(PROGRAM);
        command
            .args(["Name a colour.", "--model", name, "--threads", "2"].into_iter().chain(is_chat.then_some("--chat")));
        command.env("XDG_STATE_HOME", state.path());
        let mut pty = Pty::start(command);
        let peak = usage(pty.wait_for(" others").pid()).unwrap_or_default().0;
        show(name, peak / megabytes, &format!("× its weights ({peak:.0} MB)"));
    }
    Ok(())
}

/// The real binary on a pty.
fn program(_: &mut Rig) -> Result<()> {
    let state = tempfile::tempdir()?;
    let start = || {
        let mut command = CommandBuilder::new(PROGRAM);
        command.args(["I sat on the", "--details"]);
        command.args(["--seed", "7", "--threads", "2"]);
        command.env("XDG_STATE_HOME", state.path());
        let mut pty = Pty::start(command);
        pty.wait_for("8.8%");
        pty
    };
    let mut kept = None;
    show(
        "start to first chart",
        median(5, |_| {
            kept = None;
            timed(|| Ok(kept.replace(start())))
        })?,
        "ms",
    );
    let mut pty = kept.unwrap_or_else(start);
    show("peak memory at the first chart", usage(pty.pid()).unwrap_or_default().0, "MB");
    let mut key_to_chart = |key| {
        std::thread::sleep(Duration::from_millis(500));
        // Only its figures, as a draw also marks the row in the old chart.
        let top_row = |pty: &Pty| {
            pty.text()
                .lines()
                .find(|line| line.contains(" 1 ►"))
                .map(|row| row.replace(|c: char| !c.is_ascii_digit(), ""))
        };
        let before = top_row(&pty);
        timed(|| {
            pty.send(key).wait_until("the next chart", |pty| top_row(pty).is_some_and(|row| Some(row) != before));
            Ok(())
        })
    };
    show("Enter to next chart, after a half-second look", median(11, |_| key_to_chart("\r"))?, "ms");
    show("a watched draw, from the key to the next chart", median(11, |_| key_to_chart(" "))?, "ms");
    std::thread::sleep(Duration::from_secs(2));
    let before = usage(pty.pid()).unwrap_or_default().1;
    std::thread::sleep(Duration::from_secs(5));
    show("CPU in 5 idle seconds", usage(pty.pid()).unwrap_or_default().1 - before, "ticks of 10 ms");

    let saved = || -> Result<Vec<Vec<u8>>> {
        let files = std::fs::read_dir(state.path().join("neartie"))?.flatten().map(|file| file.path());
        Ok(files
            .filter(|path| path.extension().is_some_and(|ending| ending == "json"))
            .flat_map(std::fs::read)
            .collect())
    };
    let key_to_save = |_| {
        let before = saved()?;
        timed(|| {
            pty.send("t");
            while saved()? == before {
                std::thread::sleep(Duration::from_millis(5));
            }
            Ok(())
        })
    };
    show("key to automatic save", median(5, key_to_save)?, "ms");

    let mut pty = start();
    pty.send("4").wait_for("of 36 tokens").wait_for("round less");
    show("peak memory with all four precisions on screen", usage(pty.pid()).unwrap_or_default().0, "MB");
    drop(pty);

    let (time, peak) = measure(&["compare", "I sat on the", "-n", "64", "--runs", "1000"])?;
    show("1,000 runs of 64 tokens", time / 1e3, "s");
    show("  peak memory, with the model", peak, "MB");
    Ok(())
}
