//! A class in the room. Each simulated student sends a new text or a draw every five seconds, over loopback, while the
//! teacher moves a slider on a pty. Run `cargo bench --bench room` on an idle machine; `-- 100` runs one size of class.
//! Memory comes from /proc, so needs Linux.

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/common/pty.rs"]
mod pty;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use portable_pty::CommandBuilder;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use self::pty::Pty;

const PAUSE: Duration = Duration::from_secs(5);
const ROUNDS: u32 = 24;
const WORDS: &str = "my our the a old young red quiet teacher dog sister train city river morning said saw liked found \
                     wanted never always in on after before and but because to of with";

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find_map(|argument| argument.parse().ok());
    wanted.map_or(vec![100, 300], |students| vec![students]).into_iter().try_for_each(class)
}

fn class(students: u32) -> Result<()> {
    let state = tempfile::tempdir()?;
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_neartie"));
    command.args(["serve", "I sat on the"]);
    command.env("XDG_STATE_HOME", state.path());
    let mut teacher = Pty::start(command);
    let screen = teacher.wait_for("shows this again").text();
    let address = screen.split_whitespace().find(|word| word.starts_with("http://")).context("no address")?;
    teacher.send("\r").wait_for("␣couch");
    std::thread::sleep(Duration::from_secs(2));
    let at_rest = megabytes(teacher.pid(), "VmRSS")?;
    let (mut keys, mut charts, mut failures) = (Vec::new(), Vec::new(), 0);
    let start = Instant::now();
    std::thread::scope(|scope| {
        let class: Vec<_> = (0..students).map(|number| scope.spawn(move || student(address, number, start))).collect();
        while class.iter().any(|student| !student.is_finished()) {
            for (key, shown) in [("t", "0.95"), ("T", "1.00")] {
                std::thread::sleep(Duration::from_millis(250));
                let pressed = Instant::now();
                teacher.send(key).wait_for(shown);
                keys.push(pressed.elapsed());
            }
        }
        for outcome in class.into_iter().flat_map(|student| student.join().unwrap_or_default()) {
            match outcome {
                Ok(time) => charts.push(time),
                Err(_) => failures += 1,
            }
        }
    });
    println!("{students} students: {} charts, {failures} failed", charts.len());
    println!("  a student's chart: {}", spread(charts));
    println!("  the teacher's key: {}", spread(keys));
    println!("  memory: {at_rest} MB at rest, {} MB at most", megabytes(teacher.pid(), "VmHWM")?);
    Ok(())
}

/// How long each of one student's charts took. A third of the requests are new texts of 4 to 12 words, and the rest draws.
fn student(address: &str, number: u32, start: Instant) -> Vec<Result<Duration>> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(number.into());
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let (mut prompt, mut last) = (String::new(), Value::Null);
    let first = start + PAUSE.mul_f64(random.random());
    let round = |round: u32| {
        std::thread::sleep((first + PAUSE * round).saturating_duration_since(Instant::now()));
        let mut reply = Vec::new();
        if last["best"][0].is_null() || random.random_ratio(1, 3) {
            let length = random.random_range(4..=12);
            prompt = (0..length).map(|_| words[random.random_range(..words.len())]).collect::<Vec<_>>().join(" ");
        } else {
            reply = last["reply"].as_array().context("no reply")?.clone();
            reply.push(last["best"][random.random_range(..10_usize)].clone());
        }
        let sent = Instant::now();
        let request = agent.post(format!("{address}place")).header("x-phone", format!("student-{number}"));
        last = serde_json::from_str(
            &request.send(json!({ "prompt": prompt, "reply": reply }).to_string())?.body_mut().read_to_string()?,
        )?;
        ensure!(last["place"].is_object(), "no chart");
        Ok(sent.elapsed())
    };
    (0..ROUNDS).map(round).collect()
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let at = |percent: usize| {
        times.get(times.len().saturating_sub(1) * percent / 100).map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
    };
    format!("median {:.1} ms, 95th percentile {:.1} ms, longest {:.1} ms", at(50), at(95), at(100))
}

fn megabytes(pid: u32, field: &str) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find(|line| line.starts_with(field)).context("no such field")?;
    Ok(line.split_whitespace().nth(1).context("no figure")?.parse::<u64>()? * 1024 / 1_000_000)
}
