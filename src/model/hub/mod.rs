//! Downloads models from the Hugging Face hub, into a cache folder that neartie shares with Hugging Face's Python
//! client.

mod address;
mod cache;
mod checksum;
mod client;
mod download;
mod environment;

pub use self::address::{is_plain_path, parse_address};
pub use self::cache::Cache;
pub use self::download::Download;
pub use self::environment::Environment;
