//! The Hugging Face hub, and the cache that is shared with its Python client.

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
