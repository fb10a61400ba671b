//! Models that run elsewhere: llama.cpp, Ollama, vLLM, and APIs that speak OpenAI's protocol.

mod address;
mod client;
mod connection;
mod flight;
mod identity;
mod log;
mod reply;
mod request;
mod shapes;

pub use self::address::{LOGGED, host_and_port, parse_address};
pub use self::connection::{Manners, Server};
pub use self::flight::Flight;
pub use self::log::Log;
pub use self::reply::{Chosen, Reply};
pub use self::request::Ask;
pub use self::shapes::Ending;
