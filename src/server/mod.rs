//! Models that run elsewhere: llama.cpp, Ollama, vLLM, and APIs that speak OpenAI's protocol.

mod address;
mod client;
mod connection;
mod pending;
mod identity;
mod log;
mod reply;
mod request;
mod shapes;

pub use self::address::{host_and_port, parse_address};
pub use self::connection::{RequestLimits, Server};
pub use self::log::Log;
pub use self::pending::PendingReply;
pub use self::reply::{Chosen, Reply};
pub use self::request::ReplyRequest;
pub use self::shapes::Ending;
