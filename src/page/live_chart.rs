//! A chart whose sliders work on a page.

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
    /// The spelling of a whole text.
    pub spelling: Spelling,
    pub watching: Watching,
    pub note: Option<RowNote>,
    /// The rows as they first stand, which is all that a page without its script has.
    pub bars: Bars,
    /// The ranks that a deal of draws has picked, if there was one.
    pub dealt: Vec<usize>,
    /// Says where its scores come from.
    pub origin: Vec<String>,
}

impl LiveChart {
    /// The page's script has the four basic stages.
    pub fn can_follow(sampling: &Sampling) -> bool {
        sampling.active().all(Stage::is_basic)
    }

    /// `index` is its place among the page's live charts. Without one, the script leaves it alone.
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

/// The values of the four basic sliders, in the order in which they act.
pub fn stages(sampling: &Sampling) -> Value {
    let basic = sampling.order.stages().into_iter().filter(|stage| stage.is_basic());
    basic.map(|stage| json!([stage.definition().field, sampling.get(stage)])).collect()
}

/// How a chart first stands, for assets/page/chart.js.
pub fn chart_data(settings: &Settings, note: Option<RowNote>, axis: f64, dealt: &[usize]) -> Value {
    json!({ "stages": stages(&settings.sampling), "tieGap": settings.tie_gap, "note": note, "axis": axis, "dealt": dealt })
}

/// The chart's words and its sliders, which the script takes from here so that they are the terminal's.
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
