//! The real binary, driven as a user or a script would drive it. One crate, so that it is linked once.

mod commands;
mod engine;
mod home;
mod server;
mod terminal;
