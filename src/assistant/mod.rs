//! A conversation: memory, a chat model and the order in which they are used. Both the terminal and `ask` drive this.

mod backlog;
mod learning;
mod model;
mod prompt;
mod reply;
mod worker;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::ZonedDateTime;
use tokio::sync::OnceCell;

pub use self::model::{ChatModel, Ready};
#[cfg(test)]
pub use self::reply::Prompt;
pub use self::reply::{Progress, Thread, Utterance};
use self::worker::Worker;
use crate::domain::Message;
use crate::memory::Memories;
use crate::memory::recall::{Question, UserState, llm};
use crate::models::hub::OnDownload;
use crate::models::reader::Reader;
use crate::models::remote::Remote;
use crate::models::retriever::Retriever;
use crate::settings::{Chat, Engine, Server, Settings};
use crate::text::secrets;

/// Loaded once, or not at all for this cause.
type Loaded<T> = Arc<OnceCell<Result<T, String>>>;

#[derive(Clone)]
pub struct Assistant {
    pub settings: Arc<Settings>,
    pub memory: Worker,
    pub model: ChatModel,
    on_download: OnDownload,
    reader: Loaded<Arc<Reader>>,
    retriever: Loaded<()>,
    /// The server that the llm engine uses, unless the engine is local.
    engine: Option<Result<Remote, String>>,
    /// The incognito conversation, which is nowhere else.
    unwritten: Arc<Mutex<Vec<Message>>>,
}

impl Assistant {
    /// Loads nothing yet.
    pub fn new(folder: PathBuf, settings: Arc<Settings>, on_download: OnDownload) -> Self {
        Self {
            memory: Worker::spawn(Memories::new(folder, settings.clone())),
            model: ChatModel::new(settings.clone(), on_download.clone()),
            reader: Arc::default(),
            retriever: Arc::default(),
            engine: engine(&settings),
            unwritten: Arc::default(),
            on_download,
            settings,
        }
    }

    /// The same memory and conversation with another chat model.
    pub fn with_chat(&self, chat: Chat) -> Self {
        let mut settings = Settings { chat, ..Settings::clone(&self.settings) };
        if settings.chat.server.base_url != self.settings.chat.server.base_url {
            settings.memory.model.clear();
        }
        let settings = Arc::new(settings);
        Self {
            model: ChatModel::new(settings.clone(), self.on_download.clone()),
            engine: engine(&settings),
            settings,
            ..self.clone()
        }
    }

    /// Another store and other settings, with the embedder that this one has loaded.
    pub async fn elsewhere(&self, folder: PathBuf, settings: Arc<Settings>) -> Result<Self> {
        let (reader, other) = (self.reader().await?, Self::new(folder, settings, self.on_download.clone()));
        other.reader.get_or_init(async || Ok(reader.clone())).await;
        other.memory.post(move |memories| memories.set_reader(reader));
        other.load_models().await.map(|()| other)
    }

    /// Closes the store, so that its folder can be opened again or deleted.
    pub async fn release(&self) -> Result<()> {
        self.memory.call(|memories| memories.is_busy(true).map(|_| memories.release())).await
    }

    /// Loads the embedder once, downloading it if need be. Without it everything but learning still works.
    pub async fn reader(&self) -> Result<Arc<Reader>> {
        let on_download = self.on_download.clone();
        let load = || async {
            let reader = Arc::new(blocking(|| Reader::load(on_download)).await?);
            let shared = reader.clone();
            self.memory.post(move |memories| memories.set_reader(shared));
            Ok(reader)
        };
        let loaded = self.reader.get_or_init(load).await.clone();
        loaded.map_err(|cause| anyhow!("{cause}. Memory goes by words alone, and learning waits, until it is here"))
    }

    /// Loads the embedder, and the model that the archive is searched with.
    pub async fn load_models(&self) -> Result<()> {
        let (reader, settings, on_download) = (self.reader().await?, self.settings.clone(), self.on_download.clone());
        let load = || async {
            let retriever = blocking(move || Retriever::load(&settings, reader, on_download)).await?;
            self.memory.post(move |memories| memories.set_retriever(retriever));
            Ok(())
        };
        let loaded = self.retriever.get_or_init(load).await.clone();
        loaded.map_err(|cause| anyhow!("{cause}. The archive is searched by words alone"))
    }

    pub fn question(&self, text: String, earlier: Vec<String>, now: ZonedDateTime) -> Question {
        let leaves_machine = self.settings.chat.server.is_elsewhere();
        Question { text, earlier, now, budget: self.settings.recall.budget, session: None, leaves_machine }
    }

    /// Local recall, and then the llm engine's if that is set, asked for with `deep`, or needed. It has a time limit.
    pub async fn recall(&self, question: Question, deep: bool) -> Result<UserState> {
        self.load_models().await.ok();
        let locally = |plan| {
            let question = question.clone();
            self.memory.call(move |memories| memories.recall(&question, plan))
        };
        let local = locally(None).await?;
        let wanted =
            deep || self.settings.memory.engine == Engine::Llm || (local.plan.need.expects_answer && !local.sufficient);
        let Some(Ok(remote)) = self.engine.as_ref().filter(|_| wanted) else { return Ok(local) };
        let mask = |text: &String| secrets::mask(text).0;
        let masked = Question {
            text: mask(&question.text),
            earlier: question.earlier.iter().map(mask).collect(),
            ..question.clone()
        };
        let thinking = async {
            llm::choose(remote, &masked, locally(Some(llm::plan(remote, &masked, &local.plan).await?)).await?).await
        };
        let limit = Duration::from_secs(self.settings.recall.llm_seconds.into());
        Ok(tokio::time::timeout(limit, thinking).await.ok().and_then(Result::ok).unwrap_or(local))
    }
}

fn engine(settings: &Settings) -> Option<Result<Remote, String>> {
    let chat = &settings.chat.server;
    let model = [&settings.memory.model, &chat.model].into_iter().find(|model| !model.is_empty());
    let server = Server { model: model.cloned().unwrap_or_default(), ..chat.clone() };
    match (settings.memory.engine, chat.base_url.is_empty()) {
        (Engine::Local, _) | (Engine::Auto, true) => None,
        (Engine::Llm, true) => Some(Err("the llm engine needs a server; set chat.provider".to_owned())),
        (_, false) => Some(Remote::new(&server, settings.network, "chat").map_err(|error| format!("{error:#}"))),
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|panic| Err(panic.into()))
        .map_err(|error| format!("{error:#}"))
}
