//! The client for models that run on a server: llama.cpp, Ollama, vLLM, and any API that is compatible with OpenAI's.

// Each module uses only those listed above it.
mod address;
mod entries;
pub mod headers;
mod client;
mod identity;
mod user_request;
mod shapes;
mod reply;
mod log;
mod request;
mod body;
mod given;
mod quirks;
mod route;
mod traffic;
mod under_way;
mod connection;
mod pending;
#[cfg(test)]
mod tests;

pub use self::address::{host_and_port, parse_address};
pub use self::connection::{RequestLimits, Server, ServerSummary};
pub use self::log::Log;
pub use self::pending::PendingReply;
pub use self::reply::{Chosen, Reply};
pub use self::request::ReplyRequest;
pub use self::shapes::Ending;
pub use self::under_way::Delivery;
pub use self::user_request::UserRequest;
