//! Builds the HTML page for a student's phone. It has the same chart as an exported page, but gets its scores from the
//! running model.

use anyhow::Result;
use serde_json::json;

use super::RoomModel;
use crate::limits;
use crate::page::{live_chart, parts};
use crate::sampling::Settings;
use crate::scorer::{DEFAULT_MESSAGE, DEFAULT_PROMPT};
use crate::text::one_line;

const TEMPLATE: &str = include_str!("../../assets/page/room.html");
const MODULES: [&str; 3] = [
    include_str!("../../assets/page/connection.js"),
    include_str!("../../assets/page/poll.js"),
    include_str!("../../assets/page/room.js"),
];

pub fn html(host: &RoomModel) -> Result<String> {
    let data = json!({
        "wording": live_chart::wording(),
        "chart": live_chart::chart_data(&Settings::default(), None, 1.0, &[]),
        "isChat": host.is_chat,
        "example": if host.is_chat { DEFAULT_MESSAGE } else { DEFAULT_PROMPT },
    });
    let context = json!({
        "head": parts::head("'self'"),
        "model": one_line(host.model.spec.short_name()),
        "can_chat": host.model.tokenizer.has_template(),

        "most_characters": limits::ROOM_TEXT_CHARACTERS,
        "script": parts::script(&MODULES),
        "data": parts::data(&data),
    });
    parts::render(TEMPLATE, &context)
}
