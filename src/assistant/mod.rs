//! A conversation: memory, a chat model and the order in which they are used. Both the terminal and `ask` drive this.

mod learning;
mod model;
mod prompt;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::ZonedDateTime;
use tokio::sync::OnceCell;

pub use self::model::{ChatModel, Ready};
use self::worker::Worker;
use crate::domain::{Id, Role, SessionStatus};
use crate::memory::Memories;
use crate::memory::recall::{Question, UserState, llm};
use crate::models::hub::OnDownload;
use crate::models::reader::Reader;
use crate::models::remote::{self, Remote};
use crate::settings::{Engine, Settings};
use crate::text::secrets;

pub struct Assistant {
    pub settings: Arc<Settings>,
    pub memory: Worker,
    pub model: ChatModel,
    on_download: OnDownload,
    reader: OnceCell<Result<Arc<Reader>, String>>,
    /// The server that the llm engine uses, unless the engine is local.
    engine: Option<Result<Remote, String>>,
}

/// One message of the user's.
pub struct Utterance {
    pub session: Id,
    pub status: SessionStatus,
    pub text: String,
    /// The user has said that what looks like a secret is none.
    pub unmasked: bool,
}

pub enum Progress {
    /// The message is on disk.
    Saved,
    Recalled(Box<UserState>),
    Text(String),
}

impl Assistant {
    /// Loads nothing yet.
    pub fn new(folder: PathBuf, settings: Arc<Settings>, on_download: OnDownload) -> Self {
        let engine_model =
            Some(&settings.memory.model).filter(|model| !model.is_empty()).unwrap_or(&settings.chat.model);
        let engine = match (settings.memory.engine, settings.chat.base_url.is_empty()) {
            (Engine::Local, _) | (Engine::Auto, true) => None,
            (Engine::Llm, true) => Some(Err("the llm engine needs a server; set chat.base_url".to_owned())),
            (_, false) => Some(Remote::new(&settings.chat, engine_model).map_err(|error| format!("{error:#}"))),
        };
        Self {
            memory: Worker::spawn(Memories::new(folder, settings.clone())),
            model: ChatModel::new(settings.clone(), on_download.clone()),
            reader: OnceCell::new(),
            engine,
            on_download,
            settings,
        }
    }

    /// Loads the embedder once, downloading it if need be. Without it everything but learning still works.
    pub async fn reader(&self) -> Result<Arc<Reader>> {
        let load = || async {
            let on_download = self.on_download.clone();
            let loaded = tokio::task::spawn_blocking(|| Reader::load(on_download))
                .await
                .unwrap_or_else(|panic| Err(panic.into()));
            let reader = Arc::new(loaded.map_err(|error| format!("{error:#}"))?);
            let shared = reader.clone();
            self.memory.post(move |memories| memories.set_reader(shared));
            Ok(reader)
        };
        self.reader
            .get_or_init(load)
            .await
            .clone()
            .map_err(|cause| anyhow!("{cause}. Memory goes by words alone, and learning waits, until it is here"))
    }

    /// Saves the message, recalls, and streams a reply until it ends or `stop` resolves. Whatever arrived is saved too.
    pub async fn reply(
        &self,
        utterance: Utterance,
        stop: impl Future<Output = ()>,
        mut report: impl FnMut(Progress),
    ) -> Result<()> {
        let Utterance { session, status, text, unmasked } = utterance;
        let (now, mask) =
            (ZonedDateTime::now(), |text: &str| if unmasked { text.to_owned() } else { secrets::mask(text).0 });
        let (text, at) = (mask(&text), now.clone());
        let saving = self.memory.call(move |memories| {
            memories.record(session, status, Role::User, &text, &at).and_then(|()| memories.transcript(session))
        });
        let transcript = saving.await?;
        report(Progress::Saved);
        let mut reply = String::new();
        let answering = async {
            let mut earlier: Vec<String> = transcript
                .iter()
                .filter(|message| message.role == Role::User)
                .map(|message| message.text.clone())
                .collect();
            let question = Question {
                session: Some(session),
                ..self.question(earlier.pop().unwrap_or_default(), earlier, now.clone())
            };
            let state = self.recall(question, false).await?;
            let (turns, used, at) = (prompt::build(&transcript, &state, now.date()), state.used(), now.clone());
            report(Progress::Recalled(Box::new(state)));
            self.memory.call(move |memories| memories.note_used(&used, &at)).await?;
            let on_text = |text: &str| {
                reply += text;
                report(Progress::Text(text.to_owned()));
            };
            self.model.stream(turns, on_text).await
        };
        let outcome = tokio::select! {
            outcome = answering => outcome,
            () = stop => Ok(()),
        };
        if !reply.is_empty() {
            let reply = mask(&reply);
            self.memory
                .call(move |memories| memories.record(session, status, Role::Assistant, &reply, &ZonedDateTime::now()))
                .await?;
        }
        outcome
    }

    pub fn question(&self, text: String, earlier: Vec<String>, now: ZonedDateTime) -> Question {
        let leaves_machine = remote::is_elsewhere(&self.settings.chat.base_url);
        Question { text, earlier, now, budget: self.settings.recall.budget, session: None, leaves_machine }
    }

    /// Local recall, and then the llm engine's if that is set, asked for with `deep`, or needed. It has a time limit.
    pub async fn recall(&self, question: Question, deep: bool) -> Result<UserState> {
        self.reader().await.ok();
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
