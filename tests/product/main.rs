//! The real binary, driven as a user or a script would drive it. One crate, so that it is linked once.

mod commands;
mod durability;
mod embedders;
mod engine;
mod exports;
mod home;
mod imports;
mod lab;
mod limits;
mod mcp;
mod picture;
mod providers;
mod pty;
mod purge;
mod real_server;
mod server;
mod soak;
mod terminal;
