//! The real binary, as users and scripts run it.
#![cfg(test)]

#[path = "../common/pty.rs"]
mod pty;
#[path = "../common/tiny.rs"]
mod tiny;

mod sandbox;
mod commands;
mod repeat;
mod input;
mod downloads;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod saved;
#[cfg(unix)]
mod terminal;
