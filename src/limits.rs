//! The largest inputs that the program accepts. docs/limits.md lists them for users.

pub const PROMPT_BYTES: u64 = 1_000_000;
pub const LESSON_BYTES: u64 = 1_000_000;
/// The largest size of a JSON file that is read, such as a saved exploration, an earlier report or a model's config.
pub const JSON_BYTES: u64 = 128_000_000;
/// The largest size of the text in the on-screen prompt editor. The editor tokenises its text after every key press, so
/// this limit is lower than the one for a prompt file.
pub const EDITOR_BYTES: usize = 64_000;
pub const TYPED_SCORES: usize = 1_000;
pub const RUNS: usize = 10_000;
pub const TOKENS: usize = 8_192;
/// The limit on the number of runs multiplied by the number of tokens in each run.
pub const RUN_TOKENS: usize = 500_000;
/// The most runs that the Compare or Repeat screen may generate at once. The limit is low because the runs are
/// generated again whenever the user moves a slider.
pub const SCREEN_RUNS: usize = 40;
pub const SCREEN_TOKENS: usize = 256;
pub const BEAMS: usize = 16;
/// The largest size of a continuation of the prompt that the user types for the model to score (`--yours`).
pub const YOURS_BYTES: usize = 4_000;
/// The most tokens in a text that is given to the `explain` or `diff` command.
pub const PASSAGE_TOKENS: usize = 100_000;
pub const TOP_ROWS: usize = 1_000_000;
/// The most top tokens that the `layers` command lists for each layer of the model.
pub const LAYER_ROWS: usize = 1_000;
pub const THREADS: usize = 256;
pub const SPLIT: usize = 64;
pub const CACHE_MB: usize = 1_000_000;
pub const NOISE: f64 = 100.0;
/// The most tokens whose logits the user may shift with a bias, or ban outright.
pub const BIASES: usize = 1_000;
/// The largest size of a JSON schema, measured when it is written without white space.
pub const SCHEMA_BYTES: usize = 100_000;
pub const STOP_TEXTS: usize = 64;
pub const WINDOW: usize = 1_000_000;
pub const WATCHED_WORDS: usize = 8;
pub const WATCHED_TOKENS: usize = 16;
/// The most values that `--each` may substitute for a placeholder in the prompt, such as `{job}`.
pub const BLANK_VALUES: usize = 20;
/// The most next-token predictions that may be computed to find the chances of the watched words. Each token of each
/// word after each prompt needs one prediction, and each prediction keeps the logits of the whole vocabulary in memory.
pub const WATCHED_CHARTS: usize = 400;
pub const PINS: usize = 2;
pub const NODES: usize = 100_000;
/// The longest context that is used, in tokens. A model with a longer context is treated as having this one.
pub const CONTEXT: usize = 16_384;
/// The most tokens on one path of an exploration, counting the prompt. This is one more than the context, because a
/// model can still predict one token after a full context.
pub const DEPTH: usize = CONTEXT + 1;
/// The largest size of a GGUF file's header, which includes the tokenizer's vocabulary and merge rules.
pub const GGUF_HEADER_BYTES: usize = 32_000_000;
pub const VOCABULARY: usize = 1_000_000;
pub const LAYERS: usize = 256;
pub const WIDTH: usize = 65_536;
pub const EXPERTS: usize = 1_024;
pub const MESSAGES: usize = 2_000;
pub const AUDIT_BYTES: u64 = 64_000_000;
/// The most prompts in one audit: the number of rows in the file multiplied by the number of templates.
pub const AUDIT_PROMPTS: usize = 100_000;
/// The largest size of one row in a JSON file or a spreadsheet that is audited.
pub const ROW_BYTES: usize = 2_000_000;
pub const TABLE_CELLS: usize = 10_000_000;
/// The most columns in a table that is audited. Spreadsheet programs have the same limit.
pub const TABLE_COLUMNS: usize = 16_384;
pub const LABELS: usize = 100;
/// When an audit's expected answers are JSON objects, this is the most fields of those objects that get their own line
/// in the printed report, or their own columns in a CSV report. The JSON report includes every field.
pub const REPORTED_FIELDS: usize = 100;
pub const PARALLEL: usize = 64;
pub const TIMEOUT_SECONDS: usize = 86_400;
/// The largest size of the body of one HTTP response from a server.
pub const REPLY_BYTES: u64 = 64_000_000;

/// The most characters that a learner may type when a lesson asks for a written answer.
pub const WRITTEN_ANSWER: usize = 200;

/// The largest size of one HTTP request from a student's phone to the room. The next constants also limit what a
/// student may send. `ROOM_TOKENS` counts the tokens of a chat template and the tokens already drawn, as well as the
/// student's own text.
pub const ROOM_BODY_BYTES: usize = 16_384;
pub const ROOM_TEXT_CHARACTERS: usize = 1000;
pub const ROOM_TOKENS: usize = 400;
pub const GUESS_CHARACTERS: usize = 30;
pub const ROOM_PHONES: usize = 1000;
