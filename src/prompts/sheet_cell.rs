//! Converts one cell of a spreadsheet to the text that a spreadsheet program would show for it.

use calamine::{DataRef, ExcelDateTime, Style};
use jiff::civil::{Date, date};
use ssfmt::{FormatOptions, NumberFormat};

use crate::text::files;

/// The greatest length of a spreadsheet cell's number format code, such as `0.00%`. A longer code is ignored. Excel has
/// the same limit.
const LONGEST_FORMAT: usize = 255;
/// The ids of Excel's built-in formats for a date, and for a date with a time. How they look depends on the user's
/// locale, so such cells are written in ISO 8601 instead.
const LOCAL_DATE_FORMATS: [u32; 2] = [14, 22];

#[derive(Clone)]
pub struct SheetCell {
    pub text: String,
    /// Why the cell has no usable value, for example because it contains the error `#N/A`. It is `None` for a normal
    /// cell.
    pub fault: Option<String>,
}

/// Returns the format in which a cell with this style shows a number or a date. Returns `None` if the style has no
/// usable format, as with Excel's "General" and text formats, or a date format that depends on the locale.
pub fn number_format(style: &Style) -> Option<NumberFormat> {
    let format = style.number_format.as_ref()?;
    let code = &format.format_code;
    let is_local_date = format.format_id.is_some_and(|id| LOCAL_DATE_FORMATS.contains(&id));
    if is_local_date || code.len() > LONGEST_FORMAT || code.eq_ignore_ascii_case("general") || code == "@" {
        return None;
    }
    NumberFormat::parse(code).ok()
}

impl SheetCell {
    /// Returns a cell that is marked as unusable because it has a formula but no stored result. Such cells are usual in
    /// a file that a script wrote, whereas a spreadsheet program stores each formula's result.
    pub fn uncomputed_formula() -> Self {
        let why = "it has a formula without a stored result; open the file in a spreadsheet program and save it";
        Self { text: "=".into(), fault: Some(why.into()) }
    }

    pub fn of(value: &DataRef, format: Option<&NumberFormat>) -> Self {
        let shown = |number: f64| match format {
            Some(format) => format.format(number, &FormatOptions::default()).trim().into(),
            None => with_fifteen_digits(number),
        };
        let text = match value {
            DataRef::Empty => String::new(),
            DataRef::SharedString(text) => files::unix_line_ends(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                files::unix_line_ends(text)
            }
            DataRef::Int(number) => number.to_string(),
            DataRef::Float(number) => shown(*number),
            DataRef::Bool(is_true) => is_true.to_string().to_uppercase(),
            DataRef::Error(error) => {
                return Self {
                    text: error.to_string(),
                    fault: Some(format!("it has the error {error} in place of a value")),
                };
            }
            DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => shown(time.as_f64()),
            DataRef::DateTime(moment) if format.is_some() => shown(days_since_1900(moment)),
            DataRef::DateTime(moment) => in_iso_8601(moment),
        };
        Self { text, fault: None }
    }
}

/// Formats a number with at most 15 significant digits, as a spreadsheet does. This hides the floating-point error in a
/// result such as 1.1 × 3.
fn with_fifteen_digits(number: f64) -> String {
    format!("{number:.14e}").parse().unwrap_or(number).to_string()
}

/// Returns the date as a number of days in Excel's 1900 date system, which the number formats expect. A workbook from
/// an old Mac counts days from 1904, so its dates are shifted.
fn days_since_1900(moment: &ExcelDateTime) -> f64 {
    const DAYS_BETWEEN: f64 = 1462.0;
    let (year, month, day, ..) = moment.to_ymd_hms_milli();
    let days =
        Date::new(year as i16, month as i8, day as i8).map(|day| f64::from((day - date(1899, 12, 30)).get_days()));
    let counts_from_1904 = days.is_ok_and(|days| days - moment.as_f64() > DAYS_BETWEEN / 2.0);
    moment.as_f64() + if counts_from_1904 { DAYS_BETWEEN } else { 0.0 }
}

fn in_iso_8601(moment: &ExcelDateTime) -> String {
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}
