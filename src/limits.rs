//! The largest inputs that the program accepts. docs/limits.md lists them for users.

pub const PROMPT_BYTES: u64 = 1_000_000;
pub const LESSON_BYTES: u64 = 1_000_000;
/// An exploration, a repeat report or one of a model's JSON files.
pub const JSON_BYTES: u64 = 128_000_000;
/// The editor tokenises on every key, so it takes less than a file.
pub const EDITOR_BYTES: usize = 64_000;
pub const TYPED_SCORES: usize = 1_000;
pub const RUNS: usize = 10_000;
pub const TOKENS: usize = 8_192;
/// Runs times tokens.
pub const RUN_TOKENS: usize = 500_000;
/// In the interface, where an experiment runs again at every move of a slider.
pub const SCREEN_RUNS: usize = 40;
pub const SCREEN_TOKENS: usize = 256;
pub const BEAMS: usize = 16;
/// A continuation that the user types.
pub const YOURS_BYTES: usize = 4_000;
/// A text that is explained, or that two models are compared on.
pub const PASSAGE_TOKENS: usize = 100_000;
pub const TOP_ROWS: usize = 1_000_000;
/// For each layer.
pub const LAYER_ROWS: usize = 1_000;
pub const THREADS: usize = 256;
pub const SPLIT: usize = 64;
pub const CACHE_MB: usize = 1_000_000;
pub const NOISE: f64 = 100.0;
/// Tokens with a bias or a ban.
pub const BIASES: usize = 1_000;
/// A JSON schema, written without spaces.
pub const SCHEMA_BYTES: usize = 100_000;
pub const STOP_TEXTS: usize = 64;
pub const WINDOW: usize = 1_000_000;
pub const WATCHED_WORDS: usize = 8;
pub const WATCHED_TOKENS: usize = 16;
/// The values that fill a prompt's blank.
pub const BLANK_VALUES: usize = 20;
/// Every token of every watched word after every prompt, as each takes a whole chart's scores.
pub const WATCHED_CHARTS: usize = 400;
pub const PINS: usize = 2;
pub const NODES: usize = 100_000;
/// A model with a longer context is used up to here.
pub const CONTEXT: usize = 16_384;
/// A full context still yields one token.
pub const DEPTH: usize = CONTEXT + 1;
/// With its tokens and merges.
pub const GGUF_HEADER_BYTES: usize = 32_000_000;
pub const VOCABULARY: usize = 1_000_000;
pub const LAYERS: usize = 256;
pub const WIDTH: usize = 65_536;
pub const EXPERTS: usize = 1_024;
pub const MESSAGES: usize = 2_000;
pub const AUDIT_BYTES: u64 = 64_000_000;
/// Rows times templates.
pub const AUDIT_PROMPTS: usize = 100_000;
/// One row of JSON, or of a spreadsheet.
pub const ROW_BYTES: usize = 2_000_000;
pub const TABLE_CELLS: usize = 10_000_000;
/// As in a spreadsheet.
pub const TABLE_COLUMNS: usize = 16_384;
pub const LABELS: usize = 100;
/// The fields of expected objects that get a line in a listing, or columns in a CSV table. JSON has them all.
pub const REPORTED_FIELDS: usize = 100;
pub const PARALLEL: usize = 64;
pub const TIMEOUT_SECONDS: usize = 86_400;
/// One answer from a server.
pub const REPLY_BYTES: u64 = 64_000_000;

/// The characters of a learner's short answer in a lesson.
pub const WRITTEN_ANSWER: usize = 200;

/// A student in the room may send so much. The tokens include a chat's template, and those that were drawn.
pub const ROOM_BODY_BYTES: usize = 16_384;
pub const ROOM_TEXT_CHARACTERS: usize = 1000;
pub const ROOM_TOKENS: usize = 400;
pub const GUESS_CHARACTERS: usize = 30;
pub const ROOM_PHONES: usize = 1000;
