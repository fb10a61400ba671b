//! The parts that views are made of, one file each.

pub mod flow;
pub mod bars;
pub mod chrome;
pub mod curves;
pub mod futures;
pub mod outline;
pub mod overlay;
pub mod runs;
pub mod sentence;
pub mod sliders;
pub mod text;
pub mod timeline;
