//! The chat model behind a conversation: a server, or the embedded one.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use tokio::sync::mpsc;

use crate::models::chat::{Piece, Turn};
use crate::models::embedded::{self, Embedded};
use crate::models::hub::OnDownload;
use crate::models::remote::Remote;
use crate::settings::Settings;

#[derive(Clone)]
pub struct ChatModel {
    settings: Arc<Settings>,
    on_download: OnDownload,
    embedded: Arc<Mutex<Option<Embedded>>>,
    context: Arc<AtomicUsize>,
}

/// The model that is ready to answer, and anything that the user should know about it.
pub struct Ready {
    pub name: String,
    pub notice: Option<String>,
}

impl ChatModel {
    pub fn new(settings: Arc<Settings>, on_download: OnDownload) -> Self {
        let context = Arc::new(AtomicUsize::new(settings.chat.context_tokens));
        let model = Self { settings, on_download, embedded: Arc::default(), context };
        if model.is_embedded() {
            model.shrink_context(embedded::MAX_CONTEXT);
        }
        model
    }

    pub fn is_embedded(&self) -> bool {
        self.settings.chat.server.base_url.is_empty()
    }

    /// In tokens.
    pub fn context(&self) -> usize {
        self.context.load(Ordering::Relaxed)
    }

    /// For when the model turns out to have less than was thought.
    pub fn shrink_context(&self, tokens: usize) {
        self.context.fetch_min(tokens, Ordering::Relaxed);
    }

    /// Loads the embedded model ahead of the first message. A server is not contacted.
    pub async fn prepare(&self) -> Result<Ready> {
        let chat = &self.settings.chat;
        if !self.is_embedded() {
            let name =
                [&chat.server.model, &chat.provider, &chat.server.base_url].into_iter().find(|name| !name.is_empty());
            return self.remote().map(|_| Ready { name: name.cloned().unwrap_or_default(), notice: None });
        }
        let this = self.clone();
        tokio::task::spawn_blocking(move || {
            this.with_embedded(|model| Ok(Ready { name: model.name.clone(), notice: model.notice.clone() }))
        })
        .await?
    }

    /// The models that can be chosen with this provider.
    pub async fn list(&self) -> Result<Vec<String>> {
        if self.is_embedded() {
            return Ok([embedded::DEFAULT_MODEL, embedded::FALLBACK_MODEL].map(str::to_owned).into());
        }
        self.remote()?.models().await
    }

    /// Dropping the future stops the reply.
    pub async fn stream(&self, turns: Vec<Turn>, mut emit: impl FnMut(Piece)) -> Result<()> {
        if !self.is_embedded() {
            return self.remote()?.stream(&turns, emit).await;
        }
        let (this, (sender, mut pieces)) = (self.clone(), mpsc::unbounded_channel());
        let send = move |text: &str| sender.send(text.to_owned()).map_or(ControlFlow::Break(()), ControlFlow::Continue);
        let writing = tokio::task::spawn_blocking(move || this.with_embedded(|model| model.reply(&turns, send)));
        while let Some(text) = pieces.recv().await {
            if !text.is_empty() {
                emit(Piece::Text(text));
            }
        }
        writing.await?
    }

    fn remote(&self) -> Result<Remote> {
        Remote::new(&self.settings.chat.server, self.settings.network, "chat")
    }

    /// A failed load is tried again next time, since the network may be back.
    fn with_embedded<T>(&self, work: impl FnOnce(&mut Embedded) -> Result<T>) -> Result<T> {
        let mut slot = self.embedded.lock().unwrap_or_else(PoisonError::into_inner);
        let load = || Embedded::load(&self.settings.chat.server.model, &self.settings.embedded, &self.on_download);
        let model = slot.take().map_or_else(load, Ok)?;
        work(slot.insert(model))
    }
}
