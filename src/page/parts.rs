//! What every page has: its head with the style sheet, its data, and its script.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::Value;
use strum::VariantArray;

use crate::drawing::{Ink, Palette};

const STYLE: &str = include_str!("../../assets/page/page.css");

/// The modules that make a chart work, each after those that it imports.
const CHART_MODULES: [&str; 6] = [
    include_str!("../../assets/page/dom.js"),
    include_str!("../../assets/page/chances.js"),
    include_str!("../../assets/page/numbers.js"),
    include_str!("../../assets/page/rows.js"),
    include_str!("../../assets/page/sliders.js"),
    include_str!("../../assets/page/chart.js"),
];

/// The start of the head. `connects_to` is where the script may send requests, as a content security policy names it.
pub fn head(connects_to: &str) -> String {
    let colours = |palette: Palette| -> String {
        Ink::VARIANTS.iter().map(|&ink| format!("--{}: {};", <&str>::from(ink), palette.colour(ink))).collect()
    };
    let (light, dark) = (colours(Palette::Light), colours(Palette::Dark));
    format!(
        "<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta name=\"color-scheme\" content=\"light dark\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; \
         script-src 'unsafe-inline'; connect-src {connects_to}\">\n\
         <link rel=\"icon\" href=\"data:,\">\n\
         <style>\n:root {{ {light} }}\n@media screen and (prefers-color-scheme: dark) {{ :root {{ {dark} }} }}\n{STYLE}</style>"
    )
}

/// The chart's modules and these further ones as one script. A page is one file, so its modules share a scope and need
/// no imports. Each import must stand on one line.
pub fn script(own_modules: &[&str]) -> String {
    let lines = CHART_MODULES.iter().chain(own_modules).flat_map(|module| module.lines());
    lines
        .filter(|line| !line.starts_with("import "))
        .flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"])
        .collect()
}

/// Data for the script, in which no text can close the element that holds it.
pub fn data(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// Fills a template. Every value is escaped, unless the template marks it as safe.
pub fn render(template: &str, context: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    Ok(environment.render_str(template, Serde(context))?)
}
