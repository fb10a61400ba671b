//! The room: a page that is served to every student's phone, with scores from the model that runs here.
//!
//! One thread speaks HTTP, and never touches the model. It puts each request into a fair queue, from which the `Clerk`
//! takes them on the thread that has the engine.

// Each module uses only those listed above it.
mod refusal;
mod entrance;
mod order;
mod queue;
mod polls;
mod views;
mod clerk;
mod student_page;
mod routes;
mod server;

pub use self::clerk::Clerk;
pub use self::entrance::{Entrance, Listen, PublicUrl};
pub use self::order::RoomModel;
pub use self::server::Room;
