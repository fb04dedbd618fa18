//! The model that the archive is searched with. The reader's heads keep their own encoder, whichever this is.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::bert::Bert;
use super::embedder;
use super::hub::OnDownload;
use super::reader::Reader;
use super::remote::Remote;
use super::threads::in_parallel;
use crate::domain::Vector;
use crate::settings::{Server, Settings};

/// About 500 tokens, which every embedding server takes.
const MOST_BYTES: usize = 1500;
const TEXTS_PER_REQUEST: usize = 64;

pub enum Retriever {
    BuiltIn(Arc<Reader>),
    Local(Box<Bert>),
    Served(Box<Remote>),
}

/// Vectors made under different names cannot be compared.
pub fn name(setting: &Server) -> String {
    match (setting.base_url.trim_end_matches('/'), &*setting.model) {
        ("", "") => embedder::NAME.to_owned(),
        ("", model) => model.to_owned(),
        (address, model) => format!("{model} at {address}"),
    }
}

impl Retriever {
    pub fn load(settings: &Settings, reader: Arc<Reader>, on_download: OnDownload) -> Result<Self> {
        let setting = &settings.embedding;
        let load = || match (&*setting.base_url, &*setting.model) {
            ("", "") => anyhow::Ok(Self::BuiltIn(reader)),
            ("", model) => Ok(Self::Local(Box::new(Bert::load(model, on_download)?))),
            _ => Ok(Self::Served(Box::new(Remote::new(setting, settings.network, "embedding")?))),
        };
        load().with_context(|| format!("cannot use {}, which [embedding] names", name(setting)))
    }

    /// Blocks, on any thread.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        // Servers refuse an empty text.
        let cut = texts
            .iter()
            .map(|text| if text.trim().is_empty() { "." } else { &text[..text.floor_char_boundary(MOST_BYTES)] });
        match self {
            Self::BuiltIn(reader) => in_parallel(texts, |text| reader.embedder.embed(text)),
            Self::Local(bert) => in_parallel(&cut.collect::<Vec<_>>(), |text| Ok(Vector::new(&bert.embed(text)?))),
            Self::Served(remote) => {
                let fetch = move || {
                    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                    let mut vectors = Vec::new();
                    for batch in cut.collect::<Vec<_>>().chunks(TEXTS_PER_REQUEST) {
                        vectors.extend(runtime.block_on(remote.embed(batch))?.iter().map(|values| Vector::new(values)));
                    }
                    Ok(vectors)
                };
                // A thread of its own, since the caller's may be inside a runtime.
                std::thread::scope(|scope| scope.spawn(fetch).join()).map_err(|_| anyhow!("embedding failed"))?
            }
        }
    }
}
