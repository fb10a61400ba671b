//! The real binary, as users and scripts run it.
#![cfg(test)]

#[path = "../common/converted.rs"]
mod converted;
#[path = "../common/json.rs"]
mod json;
#[path = "../common/pty.rs"]
mod pty;
#[path = "../common/tiny.rs"]
mod tiny;
#[path = "../common/tiny_gguf.rs"]
mod tiny_gguf;

mod mock_hub;
#[path = "../common/mock_server.rs"]
mod mock_server;
mod samplers;
mod room;
mod sandbox;
mod commands;
mod compare;
mod explain;
mod diff;
mod chat;
mod audit;
mod audit_answers;
mod audit_grading;
mod audit_gate;
mod audit_requests;
mod chance;
mod deciders;
mod schemas;
mod saved_versions;
mod servers;
mod server_dialects;
mod server_manners;
mod server_requests;
mod server_replies;
mod leaks;
mod logs;
mod outputs;
mod real_servers;
mod real_servers_audits;
mod real_servers_families;
#[path = "../common/smol_gguf.rs"]
mod smol_gguf;
mod pages;
mod pictures;
mod pinned;
mod watch;
#[cfg(unix)]
mod one_chart;
mod repeat;
mod input;
mod downloads;
mod model_files;
mod gguf;
mod families;
mod imports;
mod build;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod saved;
#[cfg(unix)]
mod server_screens;
#[cfg(unix)]
mod terminal;
