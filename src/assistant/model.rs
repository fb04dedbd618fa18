//! The chat model behind a conversation: a server, or the embedded one.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use tokio::sync::mpsc;

use crate::models::chat::Turn;
use crate::models::embedded::Embedded;
use crate::models::hub::OnDownload;
use crate::models::remote::Remote;
use crate::settings::Settings;

#[derive(Clone)]
pub struct ChatModel {
    settings: Arc<Settings>,
    on_download: OnDownload,
    embedded: Arc<Mutex<Option<Embedded>>>,
}

/// The model that is ready to answer, and anything that the user should know about it.
pub struct Ready {
    pub name: String,
    pub notice: Option<String>,
}

impl ChatModel {
    pub fn new(settings: Arc<Settings>, on_download: OnDownload) -> Self {
        Self { settings, on_download, embedded: Arc::default() }
    }

    pub fn is_embedded(&self) -> bool {
        self.settings.chat.base_url.is_empty()
    }

    /// Loads the embedded model ahead of the first message. A server is not contacted.
    pub async fn prepare(&self) -> Result<Ready> {
        if !self.is_embedded() {
            return self.remote().map(|_| Ready { name: self.settings.chat.model.clone(), notice: None });
        }
        let this = self.clone();
        tokio::task::spawn_blocking(move || {
            this.with_embedded(|model| Ok(Ready { name: model.name.clone(), notice: model.notice.clone() }))
        })
        .await?
    }

    /// Dropping the future stops the reply.
    pub async fn stream(&self, turns: Vec<Turn>, mut on_text: impl FnMut(&str)) -> Result<()> {
        if !self.is_embedded() {
            return self.remote()?.stream(&turns, on_text).await;
        }
        let (this, (sender, mut pieces)) = (self.clone(), mpsc::unbounded_channel());
        let send = move |text: &str| sender.send(text.to_owned()).map_or(ControlFlow::Break(()), ControlFlow::Continue);
        let writing = tokio::task::spawn_blocking(move || this.with_embedded(|model| model.reply(&turns, send)));
        while let Some(piece) = pieces.recv().await {
            if !piece.is_empty() {
                on_text(&piece);
            }
        }
        writing.await?
    }

    fn remote(&self) -> Result<Remote> {
        Remote::new(&self.settings.chat, &self.settings.chat.model)
    }

    /// A failed load is tried again next time, since the network may be back.
    fn with_embedded<T>(&self, work: impl FnOnce(&mut Embedded) -> Result<T>) -> Result<T> {
        let mut slot = self.embedded.lock().unwrap_or_else(PoisonError::into_inner);
        let model = slot.take().map_or_else(
            || Embedded::load(&self.settings.chat.model, &self.settings.embedded, &self.on_download),
            Ok,
        )?;
        work(slot.insert(model))
    }
}
