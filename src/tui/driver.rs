//! Performs the app's effects, on the memory thread or in tasks, and sends back what came of them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::ZonedDateTime;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::event::{Effect, Event};
use super::{Launch, files};
use crate::assistant::{Assistant, Utterance};
use crate::domain::{Id, SessionStatus};
use crate::memory::Memories;
use crate::memory::learn::Review;
use crate::settings::{self, Settings};
use crate::store::last_written;
use crate::store::trouble::explain;
use crate::text::counted;

const DEMO_QUESTION: &str = "What should I cook for the family tonight?";
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

type Events = UnboundedSender<Event>;

pub struct Driver {
    launch: Launch,
    assistant: Assistant,
    events: Events,
    /// Dropping the sender stops the reply.
    reply: Option<(Option<oneshot::Sender<()>>, JoinHandle<()>)>,
    llm_review: Option<JoinHandle<()>>,
    /// The memories on screen that may lie in Tier 3. `None` is all of them, for the browser.
    pub shown: Option<Vec<Id>>,
}

impl Driver {
    pub fn start(launch: Launch, settings: Arc<Settings>, events: Events) -> Self {
        let downloads = events.clone();
        let on_download = Arc::new(move |download| drop(downloads.send(Event::Download(download))));
        let assistant = Assistant::new(launch.folder.clone(), settings, on_download);
        let driver = Self { launch, assistant, events, reply: None, llm_review: None, shown: Some(Vec::new()) };
        driver.watch_store();
        driver.refresh();
        driver.ask(|memories| memories.typed_lately().map(Event::History));
        if driver.launch.is_demo {
            driver.recall(DEMO_QUESTION.to_owned());
        }
        if !(driver.launch.is_demo && driver.assistant.model.is_embedded()) {
            driver.prepare_model();
        }
        driver.resume_unfinished();
        driver
    }

    /// What has arrived of a reply, and every queued write, reaches the disk first.
    pub async fn finish(mut self) -> Result<()> {
        if let Some((stop, reply)) = self.reply.take() {
            drop(stop);
            reply.await?;
        }
        self.assistant.memory.call(|_| Ok(())).await
    }

    pub fn perform(&mut self, effect: Effect) -> Result<()> {
        let now = ZonedDateTime::now();
        match effect {
            Effect::Send(utterance) => self.send(utterance),
            Effect::Stop => self.reply.iter_mut().for_each(|(stop, _)| *stop = None),
            Effect::Withdraw(thread) => self
                .answer(|assistant| async move { assistant.withdraw(thread, true).await.map(|()| Event::Withdrawn) }),
            Effect::Recall(query) => self.recall(query),
            Effect::ShowPrompt(thread, number, given) => {
                self.answer(
                    |assistant| async move { assistant.prompt_of(thread, number, &given).await.map(Event::Prompt) },
                )
            }
            Effect::Attach(path) => drop(self.events.send(Event::Attached(files::attach(&path)?))),
            Effect::CompletePath(typed) => {
                drop(self.events.send(Event::Edited(format!("/attach {}", files::complete(&typed)))))
            }
            Effect::ListModels(chat) => self.answer(|assistant| async move {
                let models = assistant.with_chat(chat.clone()).model.list().await;
                Ok(Event::Models(chat, models.map_err(|error| format!("{error:#}"))))
            }),
            Effect::UseModel(chat) => {
                self.assistant = self.assistant.with_chat(chat.clone());
                self.prepare_model();
                if !self.launch.is_demo {
                    settings::save_choice(&self.launch.config, &chat)?;
                }
            }
            Effect::Review(session) => self.review(session),
            Effect::SetAside(session) => {
                self.answer(
                    |assistant| async move { Ok(Event::Waiting(Box::new(assistant.local_review(session).await?))) },
                )
            }
            Effect::Reopen(session) => self.answer(|assistant| async move {
                Ok(Event::Reviewed { review: Box::new(assistant.reopen(session).await?), awaits_llm: false })
            }),
            Effect::Reword(index, note, text) => {
                self.ask(move |memories| Ok(Event::Reworded(index, Box::new(memories.reworded(*note, &text, &now)?))))
            }
            Effect::Accept { review, awaits_llm } => self.accept(*review, awaits_llm),
            Effect::Refresh => self.refresh(),
            Effect::Remember(text) => self.change(move |memories| {
                let memory = memories.add(&text, &now)?;
                Ok(format!("Remembered{}: {}", if memory.private { ", as private" } else { "" }, memory.text))
            }),
            Effect::ForgetTopic(topic) => self.change(move |memories| {
                Ok(match &memories.forget_about(&topic, &now)?[..] {
                    [] => "No memory was about that. Any sentence that names it is now hidden".to_owned(),
                    texts => format!("Forgot {}: {}", counted(texts.len(), "memory", "memories"), texts.join("; ")),
                })
            }),
            Effect::Edit(id, text) => {
                self.change(move |memories| memories.edit(id, &text, &now).map(|_| "Saved".to_owned()))
            }
            Effect::Change(change, ids) => {
                self.change(move |memories| Ok(format!("Done: {}", memories.apply(change, &ids)?)))
            }
            Effect::Rate { memory, query, helpful } => self.change(move |memories| {
                memories.give_feedback(memory, &query, helpful)?;
                Ok(format!("It will rank {} for messages like this", if helpful { "higher" } else { "lower" }))
            }),
            Effect::Undo => self.change(|memories| Ok(format!("Undone: {}", memories.undo()?))),
            Effect::Redo => self.change(|memories| Ok(format!("Redone: {}", memories.redo()?))),
            Effect::ListSessions(search) => {
                self.ask(|memories| memories.summaries(&search).map(|found| Event::Sessions(search, found)))
            }
            Effect::Transcript(session) => {
                self.ask(move |memories| Ok(Event::Transcript(session, memories.transcript(session, false)?)))
            }
            Effect::Resume(session) => self.ask(move |memories| resume(memories, session)),
            Effect::Rename(session, title) => {
                self.change(move |memories| memories.rename_session(session, &title).map(|()| "Renamed".to_owned()))
            }
            Effect::Delete(session) => {
                self.change(move |memories| memories.delete_session(session).map(|()| "Deleted".to_owned()))
            }
            Effect::Purge(what) => self.change(move |memories| {
                let purged = memories.purge(&what)?;
                let related = match purged.related.len() {
                    0 => String::new(),
                    count => {
                        format!(". {} the same thing", counted(count, "other memory names", "other memories name"))
                    }
                };
                Ok(format!("Erased {}{related}", purged.describe()))
            }),
            Effect::Terminal(_) => {}
        }
        Ok(())
    }

    fn refresh(&self) {
        let shown = self.shown.clone();
        self.ask(move |memories| {
            memories.snapshot(shown.as_deref()).map(|(bank, messages)| Event::Snapshot(Box::new(bank), messages))
        });
    }

    /// Keeps the screen in step with what other processes store.
    fn watch_store(&self) {
        let folder = self.launch.folder.clone();
        let mut seen = last_written(&folder);
        self.spawn(|assistant, events| async move {
            let mut before = seen;
            while !events.is_closed() {
                tokio::time::sleep(WATCH_INTERVAL).await;
                let written = last_written(&folder);
                // Waiting for a lull lets a commit end, and spares a reload for each batch of an import.
                if std::mem::replace(&mut before, written) == written && seen != written {
                    seen = written;
                    if let Ok(true) = assistant.memory.call(Memories::changed_since_snapshot).await {
                        events.send(Event::StoreChanged).ok();
                    }
                }
            }
            Ok(None)
        });
    }

    fn prepare_model(&self) {
        self.answer(|assistant| async move { assistant.model.prepare().await.map(Event::ModelReady) });
    }

    fn recall(&self, query: String) {
        self.answer(|assistant| async move {
            let state =
                assistant.recall(assistant.question(query.clone(), Vec::new(), ZonedDateTime::now()), false).await?;
            Ok(Event::Recalled(query, Box::new(state)))
        });
    }

    /// Offers the reviews of sessions that were cut off, and starts whatever work is behind.
    fn resume_unfinished(&self) {
        let unfinished = self.assistant.memory.call(|memories| {
            let mut sessions = memories.unfinished()?;
            sessions.retain(|session| memories.claim(session.id));
            Ok(sessions)
        });
        self.spawn(|assistant, events| async move {
            assistant.load_models().await.err().map(|error| events.send(failure(error)).ok());
            let progress = events.clone();
            assistant.memory.keep_up(move |left| drop(progress.send(left.map_or_else(failure, Event::Indexing))));
            let sessions = if assistant.reader().await.is_ok() { unfinished.await? } else { Vec::new() };
            let (open, accepted): (Vec<_>, Vec<_>) =
                sessions.into_iter().partition(|session| session.status == SessionStatus::Open);
            for session in open {
                events.send(Event::Waiting(Box::new(assistant.local_review(session.id).await?))).ok();
            }
            for session in accepted.into_iter().filter(|_| assistant.learns_by_llm()) {
                assistant.follow_up(session.id).await?.map(|review| events.send(Event::Waiting(Box::new(review))).ok());
            }
            Ok(None)
        });
    }

    fn send(&mut self, utterance: Utterance) {
        let (thread, (stop, stopped)) = (utterance.thread, oneshot::channel());
        if thread.status.is_some() {
            self.assistant.memory.post(move |memories| _ = memories.claim(thread.session));
        }
        let task = self.spawn(|assistant, events| async move {
            let report = |progress| drop(events.send(Event::Reply(progress)));
            let outcome = assistant.reply(utterance, async { stopped.await.unwrap_or(()) }, report).await;
            Ok(Some(Event::ReplyEnded(outcome.err().map(|error| format!("{error:#}")))))
        });
        self.reply = Some((Some(stop), task));
    }

    fn review(&mut self, session: Id) {
        let task = self.spawn(|assistant, events| async move {
            let awaits_llm = assistant.learns_by_llm();
            match assistant.local_review(session).await {
                Ok(review) => events.send(Event::Reviewed { review: Box::new(review), awaits_llm }).ok(),
                Err(error) => return Ok(Some(Event::ReviewFailed(format!("{error:#}")))),
            };
            Ok(if awaits_llm { Some(Event::Improved(Box::new(assistant.llm_review(session).await?))) } else { None })
        });
        self.llm_review.replace(task).inspect(|earlier| earlier.abort());
    }

    fn accept(&mut self, review: Review, awaits_llm: bool) {
        self.llm_review.take().inspect(|task| task.abort());
        let session = review.study.session;
        self.ask(move |memories| {
            let changes = review.items.iter().filter(|item| item.accepted != item.applied).count();
            Ok(memories.accept(&review, awaits_llm).map_or_else(
                |error| Event::ReviewFailed(format!("{:#}", explain(error))),
                |()| Event::Accepted(changes),
            ))
        });
        self.spawn(|assistant, _| async move {
            if awaits_llm {
                return Ok(assistant.follow_up(session).await?.map(|review| Event::Waiting(Box::new(review))));
            }
            assistant.summarise().await.map(|()| Some(Event::Indexing(0)))
        });
    }

    /// Changes the store, says what it did, and shows the result.
    fn change(&self, work: impl FnOnce(&mut Memories) -> Result<String> + Send + 'static) {
        self.ask(|memories| work(memories).map(|done| Event::Notice(format!("{}.", done.trim_end_matches('.')))));
        self.refresh();
    }

    /// Queued at once, so that changes keep the order of the keys that asked for them.
    fn ask(&self, work: impl FnOnce(&mut Memories) -> Result<Event> + Send + 'static) {
        let events = self.events.clone();
        self.assistant
            .memory
            .post(move |memories| drop(events.send(work(memories).map_err(explain).unwrap_or_else(failure))));
    }

    fn answer<F: Future<Output = Result<Event>> + Send + 'static>(&self, task: impl FnOnce(Assistant) -> F) {
        self.spawn(|assistant, _| futures_util::FutureExt::map(task(assistant), |event| event.map(Some)));
    }

    fn spawn<F>(&self, task: impl FnOnce(Assistant, Events) -> F) -> JoinHandle<()>
    where
        F: Future<Output = Result<Option<Event>>> + Send + 'static,
    {
        let (events, task) = (self.events.clone(), task(self.assistant.clone(), self.events.clone()));
        tokio::spawn(async move {
            if let Some(event) = task.await.unwrap_or_else(|error| Some(failure(error))) {
                events.send(event).ok();
            }
        })
    }
}

fn resume(memories: &mut Memories, id: Id) -> Result<Event> {
    ensure!(memories.claim(id), "that session is open in another window; end it there first");
    let session = memories.session(id)?;
    let messages = memories
        .transcript(id, false)?
        .into_iter()
        .map(|message| memories.given(message.id).map(|given| (message, given)));
    Ok(Event::Resumed(Box::new(session), messages.collect::<Result<_>>()?))
}

pub fn failure(error: anyhow::Error) -> Event {
    Event::Failure(format!("{error:#}"))
}
