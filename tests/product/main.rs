//! The real binary, driven as a user or a script would drive it. One crate, so that it is linked once.

mod commands;
mod embedders;
mod engine;
mod exports;
mod home;
mod imports;
mod mcp;
mod picture;
mod providers;
mod pty;
mod real_server;
mod server;
mod terminal;
