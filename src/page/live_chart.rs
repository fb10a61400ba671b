//! Defines the interactive chart of an HTML page, whose sliders the reader can move.

use serde_json::{Value, json};

use super::markup::{self, text};
use super::place::Watching;
use crate::drawing::Bars;
use crate::sampling::{Order, Sampling, Settings, Stage};
use crate::scorer::Prefix;
use crate::text::mask;
use crate::token::Spelling;
use crate::view::chart::RowNote;
use crate::view::chart_rows::{ALL_OTHERS, NEAR_TIE, meaning, why_cut};
use crate::view::steps::HEADINGS;
use crate::view::text::prompt_in_words;

pub struct LiveChart {
    pub text: Prefix,
    pub settings: Settings,
    /// Turns tokens into the strings that the chart shows. It assumes that no text precedes the tokens, so
    /// `Spelling::after` must not have been applied to it.
    pub spelling: Spelling,
    pub watching: Watching,
    pub note: Option<RowNote>,
    /// The chart's bars in their initial state. They are all that the reader sees if the page's script doesn't run.
    pub bars: Bars,
    /// The rank of the token that each draw picked, if a batch of 100 draws was made on this chart. Otherwise it is
    /// empty.
    pub dealt: Vec<usize>,
    /// Notes for the caption that say where the chart's scores come from.
    pub origin: Vec<String>,
}

impl LiveChart {
    /// Returns whether the page's JavaScript can apply the settings in `sampling`. It implements only temperature,
    /// top-k, top-p and min-p.
    pub fn can_follow(sampling: &Sampling) -> bool {
        sampling.active().all(Stage::is_basic)
    }

    /// Renders the chart as an HTML `<figure>`. `index` is its position among the page's interactive charts. If it is
    /// `None`, the script ignores the chart, which stays static.
    pub(super) fn figure(&self, index: Option<usize>) -> String {
        let index = index.map(|index| format!(" data-chart=\"{index}\"")).unwrap_or_default();
        let prompt = prompt_in_words(&self.text.cut(self.text.ids.len() - self.text.reply_length), &self.spelling);
        let (before, reply) = self.text.ids.split_at(self.text.ids.len() - self.text.reply_length);
        let reply = self.spelling.after(before).pieces(reply).concat();
        let bars = markup::bars(&self.bars);
        let order = self.settings.sampling.order;
        let mut notes = vec![meaning(self.note).to_owned()];
        notes.extend((order != Order::default()).then(|| format!("order {order}")));
        format!(
            "<figure{index}><p class=\"text\" dir=\"auto\"><span class=\"prompt\">{}</span><span class=\"reply\">{}</span> \
             <span class=\"blank\" aria-hidden=\"true\">____</span></p>\n\
             <div class=\"stage\" dir=\"ltr\">{}<p class=\"ending-note\"></p></div>\n\
             <figcaption dir=\"ltr\">Recorded scores · {} · <span class=\"settings\">{}</span> · {}<span class=\"mask-note\"{}> · {} masked</span></figcaption></figure>\n",
            text(&prompt),
            text(&reply),
            bars,
            text(&self.origin.join(" · ")),
            text(&self.settings.sampling.to_string()),
            text(&notes.join(" · ")),
            if [&reply, &bars].iter().any(|shown| shown.contains(mask::GLYPH)) { "" } else { " hidden" },
            mask::GLYPH,
        )
    }

    pub(super) fn data(&self) -> Value {
        chart_data(&self.settings, self.note, self.bars.axis, &self.dealt)
    }
}

/// Returns the name and value of the temperature, top-k, top-p and min-p as JSON, in the order in which those stages
/// are applied.
pub fn stages(sampling: &Sampling) -> Value {
    let basic = sampling.order.stages().into_iter().filter(|stage| stage.is_basic());
    basic.map(|stage| json!([stage.definition().field, sampling.get(stage)])).collect()
}

/// Returns a chart's initial state as the JSON that `assets/page/chart.js` reads.
pub fn chart_data(settings: &Settings, note: Option<RowNote>, axis: f64, dealt: &[usize]) -> Value {
    json!({ "stages": stages(&settings.sampling), "tieGap": settings.tie_gap, "note": note, "axis": axis, "dealt": dealt })
}

/// Returns the chart's fixed labels and the definitions of its sliders as JSON. The page's script reads them from this
/// JSON, so that they match those in the terminal.
pub fn wording() -> Value {
    let slider = |stage: Stage| {
        let definition = stage.definition();
        let notches: Vec<f64> = (definition.notches)()
            .into_iter()
            .map(|notch| if notch.is_finite() { notch } else { definition.off })
            .collect();
        json!({
            "field": definition.field,
            "name": stage.name(),
            "short": if stage == Stage::Temperature { "T" } else { stage.label() },
            "off": definition.off,
            "notches": notches,
            "whyCut": why_cut(stage),
        })
    };
    json!({ "nearTie": NEAR_TIE, "rest": ALL_OTHERS, "stepHeadings": HEADINGS, "sliders": Stage::BASIC.map(slider) })
}
