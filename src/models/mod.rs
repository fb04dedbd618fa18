//! The embedder, the small heads over it, and the chat models.

mod bert;
pub mod chat;
pub mod embedded;
pub mod embedder;
pub mod hub;
mod minilm;
pub mod mlp;
pub mod reader;
pub mod remote;
pub mod retriever;
pub mod structured;
pub mod threads;
