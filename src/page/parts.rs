//! Builds the parts that every HTML page has: the `<head>` with the style sheet, the embedded JSON data, and the
//! script.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::Value;
use strum::VariantArray;

use crate::drawing::{Ink, Palette};

const STYLE: &str = include_str!("../../assets/page/page.css");

/// The JavaScript modules that make a chart interactive. Each is listed after the modules that it imports.
const CHART_MODULES: [&str; 6] = [
    include_str!("../../assets/page/dom.js"),
    include_str!("../../assets/page/chances.js"),
    include_str!("../../assets/page/numbers.js"),
    include_str!("../../assets/page/rows.js"),
    include_str!("../../assets/page/sliders.js"),
    include_str!("../../assets/page/chart.js"),
];

/// Returns the tags that start the `<head>` of every page, including the style sheet. `connects_to` says where the
/// script may send requests, as the `connect-src` value of a content security policy.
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

/// Concatenates the chart's JavaScript modules and `own_modules` into one script. A page is a single file, so the
/// modules share one scope, and their `import` lines are removed. For that to work, each import must be on one line.
pub fn script(own_modules: &[&str]) -> String {
    let lines = CHART_MODULES.iter().chain(own_modules).flat_map(|module| module.lines());
    lines
        .filter(|line| !line.starts_with("import "))
        .flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"])
        .collect()
}

/// Serialises `value` as JSON to embed in the page. Every `<` is escaped, so that no string in the data can close the
/// `<script>` element around it.
pub fn data(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// Renders an HTML template with the values in `context`. Every value is HTML-escaped, unless the template marks it as
/// safe.
pub fn render(template: &str, context: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    Ok(environment.render_str(template, Serde(context))?)
}
