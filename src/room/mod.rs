//! The server for the room: a web page that is served to every student's phone, with scores from the model that runs on
//! this computer. One thread handles HTTP, and never touches the model. That thread puts each request into a queue in
//! which the clients take turns. On the thread that runs the model, the `Clerk` takes the requests from the queue and
//! answers them.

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
