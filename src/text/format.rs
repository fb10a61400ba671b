//! Formats numbers for people to read. A chance just under 100% is never rounded up to 100%, nor a tiny one down to 0%.

/// What is printed in place of a number that the server didn't report. JSON output has null there instead.
pub const UNKNOWN: &str = "?";

/// Formats `value` with this many decimal places, or as `?` (`UNKNOWN`) if it is `None`.
pub fn decimal(value: impl Into<Option<f64>>, decimals: usize) -> String {
    value.into().map_or(UNKNOWN.into(), |value| format!("{value:.decimals$}"))
}

/// Formats a whole number with commas between the thousands, as in `50,257`.
pub fn count(n: usize) -> String {
    let digits = n.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Formats a count with its noun in the singular or the plural, as in `1 token` or `2 tokens`.
pub fn counted(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(n), if n == 1 { "" } else { "s" })
}

/// Formats a probability as a percentage of at most six characters, or as `?` (`UNKNOWN`) if it is `None`.
pub fn percent(probability: impl Into<Option<f64>>) -> String {
    let Some(probability) = probability.into() else { return UNKNOWN.into() };
    match probability * 100.0 {
        p if p <= 0.0 => "0%".into(),
        p if p < 0.005 => "<0.01%".into(),
        p if p < 0.995 => format!("{p:.2}%"),
        p if p < 99.95 => format!("{p:.1}%"),
        p if p < 100.0 => ">99.9%".into(),
        _ => "100%".into(),
    }
}

/// A chance expressed as "so many times in so many", in round numbers such as 7 in 10, 1 in 3 or 1 in 20.
enum Odds {
    AlmostNever,
    About(usize, usize),
    AlmostAlways,
}

impl Odds {
    fn of(chance: f64) -> Self {
        match chance {
            0.95.. => Self::AlmostAlways,
            0.55.. => Self::About((chance * 10.0).round() as usize, 10),
            0.37..0.45 => Self::About(2, 5),
            0.001.. => {
                let runs = 1.0 / chance;
                let unit = if runs < 15.0 {
                    1.0
                } else if (20.0..25.0).contains(&runs) && chance < 0.05 {
                    // An answer flips from 1 run in 20 on, so a rarer change mustn't be rounded to that.
                    return Self::About(1, 25);
                } else if runs < 100.0 {
                    10.0
                } else {
                    100.0
                };
                Self::About(1, ((runs / unit).round() * unit) as usize)
            }
            _ => Self::AlmostNever,
        }
    }
}

/// Formats the chance that something happens in a run, as in `about 1 run in 20`. The phrase is worded to complete a
/// sentence such as "The answer changes in …".
pub fn share_of_runs(chance: f64) -> String {
    match Odds::of(chance) {
        Odds::AlmostNever => "fewer than 1 run in 1,000".into(),
        Odds::About(times, runs) => format!("about {} in {}", counted(times, "run"), count(runs)),
        Odds::AlmostAlways => "nearly every run".into(),
    }
}

/// Formats a chance in round numbers, short enough for a column of a table, as in `1 in 20`.
pub fn one_in(chance: f64) -> String {
    match Odds::of(chance) {
        Odds::AlmostNever => "<1 in 1,000".into(),
        Odds::About(times, runs) => format!("{times} in {}", count(runs)),
        Odds::AlmostAlways => ">9 in 10".into(),
    }
}

/// Formats a probability that is given as its natural logarithm. A probability under 1 in 1,000 is too small for a
/// percentage, and is written as in `1 in 3 billion`.
pub fn chance(log_probability: f64) -> String {
    match -log_probability / std::f64::consts::LN_10 {
        digits if digits < 3.0 || !digits.is_finite() => percent(log_probability.exp()),
        digits if digits < 6.0 => format!("1 in {}", count(10f64.powf(digits).round() as usize)),
        digits if digits < 7.0 => format!("1 in {:.2} million", 10f64.powf(digits - 6.0)),
        digits if digits < 9.0 => format!("1 in {:.0} million", 10f64.powf(digits - 6.0)),
        digits if digits < 12.0 => format!("1 in {:.0} billion", 10f64.powf(digits - 9.0)),
        _ => "less than 1 in a trillion".into(),
    }
}

/// Formats the gap between two logits, with at least two significant digits however small it is. `None` means that the
/// token has no rival, and is shown as `∞`.
pub fn gap(gap: Option<f64>) -> String {
    match gap {
        None => "∞".into(),
        Some(0.0) => "0".into(),
        // A token that was drawn can lie behind its rival.
        Some(g) if g < 0.0 => format!("-{}", self::gap(Some(-g))),
        Some(g) if !(1e-4..1e5).contains(&g) => format!("{g:.1e}"),
        Some(g) if g < 1e-3 => format!("{g:.5}"),
        // A gap just under 0.1 gets four decimals, as a very small gap does. With three decimals it would be rounded to
        // 0.100, the default threshold for a near-tie, and would no longer look like a near-tie.
        Some(g) if g < 0.01 || (0.0995..0.1).contains(&g) => format!("{g:.4}"),
        Some(g) if g < 0.1 => format!("{g:.3}"),
        Some(g) => format!("{g:.2}"),
    }
}

/// Formats the ratio of two tokens' chances as shares of 100, as in `50.2 to 49.8`. `odds` is `None` if the two don't
/// compete, as when a filter has cut one of them.
pub fn odds(odds: Option<f64>) -> String {
    match odds.map(|odds| 100.0 / (1.0 + odds)) {
        None => "no contest".into(),
        Some(second) if second < 0.05 => "over 99.9 to under 0.1".into(),
        Some(second) if second > 49.95 && second < 50.0 => format!("{:.3} to {second:.3}", 100.0 - second),
        Some(second) => format!("{:.1} to {second:.1}", 100.0 - second),
    }
}

/// Describes a token's position, as in `token 3 of the reply`. Messages use this function so that they all word a
/// position in the same way.
pub fn place(position: usize, prompt_length: usize) -> String {
    match position.checked_sub(prompt_length) {
        Some(step) => format!("token {} of the reply", step + 1),
        None => format!("token {} of the prompt", position + 1),
    }
}

/// Formats a logit in at most eight characters.
pub fn logit(logit: f64) -> String {
    match logit.abs() {
        f64::INFINITY => "-∞".into(),
        size if size < 999.9995 => format!("{logit:.3}"),
        _ => format!("{logit:.1e}"),
    }
}

/// Formats the value of a setting without rounding away any digit that the user typed.
pub fn setting(value: f64) -> String {
    let short = format!("{value:.2}");
    if value != 0.0 && !(1e-4..1e4).contains(&value) {
        format!("{value:e}")
    } else if short.parse() == Ok(value) {
        short
    } else {
        value.to_string()
    }
}

/// Formats the size of a file or of memory, in MB or GB.
pub fn size(bytes: u64) -> String {
    let megabytes = bytes as f64 / 1e6;
    if megabytes < 999.5 { format!("{megabytes:.0} MB") } else { format!("{:.1} GB", megabytes / 1e3) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chance_is_said_in_round_numbers() {
        let shown = [0.0, 0.001, 0.0042, 0.048, 0.11, 0.4, 0.5, 0.72, 0.99].map(one_in).join("; ");
        assert_eq!(shown, "<1 in 1,000; 1 in 1,000; 1 in 200; 1 in 25; 1 in 9; 2 in 5; 1 in 2; 7 in 10; >9 in 10");
        assert_eq!([0.05, 0.7].map(share_of_runs), ["about 1 run in 20", "about 7 runs in 10"]);
        assert_eq!(gap(Some(-0.25)), "-0.25");
    }

    #[test]
    fn rounding_keeps_the_ends_of_the_scale_honest() {
        let shown = [0.0, 1e-9, 0.006, 0.192, 0.99999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.01%", "0.60%", "19.2%", ">99.9%", "100%"]);
        assert_eq!([Some(0.0), Some(0.00452), Some(2e-6), None].map(gap), ["0", "0.0045", "2.0e-6", "∞"]);
        assert_eq!([0.8, 0.125, 1e-40].map(setting), ["0.80", "0.125", "1e-40"]);
        assert_eq!(
            [0.5, 1e-4, 1e-20, 0.0].map(f64::ln).map(chance),
            ["50.0%", "1 in 10,000", "less than 1 in a trillion", "0%"]
        );
        assert_eq!([chance(3e-10f64.ln()), odds(Some(1.004))], ["1 in 3 billion", "50.1 to 49.9"]);
    }
}
