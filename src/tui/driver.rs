//! The event loop: feeds events to the app, performs its effects, and draws when there is a pause.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::ZonedDateTime;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::app::{App, Voice};
use super::event::{Effect, Event};
use super::terminal::{Input, Terminal};
use super::view;
use crate::assistant::{Assistant, Utterance};
use crate::domain::{Id, Moment, SessionStatus};
use crate::memory::{Memories, tiers};
use crate::settings::Settings;

struct Driver {
    assistant: Arc<Assistant>,
    events: UnboundedSender<Event>,
    /// Dropping the sender stops the reply.
    reply: Option<(Option<oneshot::Sender<()>>, JoinHandle<()>)>,
    llm_review: Option<JoinHandle<()>>,
}

pub async fn run(mut terminal: Terminal, folder: PathBuf, config: &Path, settings: Settings) -> Result<()> {
    let (sender, mut events) = unbounded_channel();
    let (mut app, settings, downloads) = (App::new(), Arc::new(settings), sender.clone());
    let assistant = Assistant::new(
        folder,
        settings.clone(),
        Arc::new(move |download| drop(downloads.send(Event::Download(download)))),
    );
    app.tell(
        Voice::Notice,
        "Say something. When you /end the session you will see what Tierce would remember, and why.",
    );
    if assistant.model.is_embedded() {
        let advice = "This small embedded model is a way to start, and it often gets things wrong. For a better one, set chat.base_url and chat.model";
        app.tell(Voice::Notice, format!("{advice} in {}.", config.display()));
    }
    terminal.draw(|frame| view::draw(frame, &mut app, &settings))?;
    let mut driver = Driver { assistant: Arc::new(assistant), events: sender, reply: None, llm_review: None };
    driver.start();
    let idle = Duration::from_secs(60 * u64::from(settings.chat.idle_minutes));
    let outcome = 'running: loop {
        let event = tokio::select! {
            biased;
            input = terminal.next() => match input {
                Input::Event(input) => Event::Input(input),
                Input::Leave => break Ok(()),
            },
            Some(event) = events.recv() => event,
            () = tokio::time::sleep(idle), if !idle.is_zero() => Event::Idle,
        };
        for effect in app.update(event) {
            if matches!(effect, Effect::Quit) {
                break 'running Ok(());
            }
            driver.perform(effect);
        }
        if events.is_empty()
            && !terminal.has_input()
            && let Err(error) = terminal.draw(|frame| view::draw(frame, &mut app, &settings))
        {
            break Err(error);
        }
    };
    // What has arrived of a reply, and every queued write, reaches the disk first.
    if let Some((stop, reply)) = driver.reply.take() {
        drop(stop);
        reply.await?;
    }
    driver.assistant.memory.call(|_| Ok(())).await.and(outcome)
}

impl Driver {
    fn start(&mut self) {
        self.perform(Effect::Refresh);
        self.spawn(|assistant, _| async move {
            assistant.model.prepare().await.map(|ready| Some(Event::ModelReady(ready)))
        });
        let unfinished = self.assistant.memory.call(|memories| {
            memories.sessions_where(|session| session.status == SessionStatus::Open || session.awaits_llm)
        });
        self.spawn(|assistant, events| async move {
            let reader = assistant.reader().await;
            let caught_up = events.clone();
            assistant
                .memory
                .keep_up(move |outcome| drop(caught_up.send(outcome.map_or_else(failure, |()| Event::Stale))));
            reader?;
            let (open, accepted): (Vec<_>, Vec<_>) =
                unfinished.await?.into_iter().partition(|session| session.status == SessionStatus::Open);
            for session in open {
                events.send(Event::Waiting(Box::new(assistant.local_review(session.id).await?))).ok();
            }
            for session in accepted.into_iter().filter(|_| assistant.learns_by_llm()) {
                assistant.follow_up(session.id).await?.map(|review| events.send(Event::Waiting(Box::new(review))).ok());
            }
            Ok(None)
        });
    }

    fn perform(&mut self, effect: Effect) {
        let now = ZonedDateTime::now();
        match effect {
            Effect::Send { session, text, unmasked } => {
                self.send(Utterance { session, status: SessionStatus::Open, text, unmasked })
            }
            Effect::Stop => self.reply.iter_mut().for_each(|(stop, _)| *stop = None),
            Effect::Review(session) => self.review(session),
            Effect::Accept { review, awaits_llm } => {
                self.llm_review.take().inspect(|task| task.abort());
                let (session, changes) =
                    (review.study.session, review.items.iter().filter(|item| item.accepted).count());
                let accepting = self.assistant.memory.call(move |memories| memories.accept(&review, awaits_llm));
                self.spawn(|assistant, events| async move {
                    events
                        .send(accepting.await.map_or_else(
                            |error| Event::ReviewFailed(format!("{error:#}")),
                            |()| Event::Accepted(changes),
                        ))
                        .ok();
                    if awaits_llm {
                        return Ok(assistant.follow_up(session).await?.map(|review| Event::Waiting(Box::new(review))));
                    }
                    assistant.summarise().await.map(|()| Some(Event::Stale))
                });
            }
            Effect::Reword(index, note, text) => {
                self.ask(move |memories| Ok(Event::Reworded(index, Box::new(memories.reworded(*note, &text, &now)?))))
            }
            Effect::Refresh => self.ask(move |memories| {
                memories.overview(Moment::from(&now)).map(|(profile, tiers)| Event::Overview(profile, tiers))
            }),
            Effect::List => self.ask(move |memories| {
                let bank = memories.bank()?;
                Ok(Event::Memories(
                    bank.listed(now.date(), false)
                        .into_iter()
                        .rev()
                        .map(|memory| (memory.clone(), tiers::tier(bank, memory.id)))
                        .collect(),
                ))
            }),
            Effect::Remember(text) => {
                self.ask(move |memories| {
                    memories.add(&text, &now).map(|memory| Event::Notice(format!("Remembered: {}", memory.text)))
                });
                self.perform(Effect::Refresh);
            }
            Effect::Edit(id, text) => self
                .ask(move |memories| memories.edit(id, &text, &now).map(|_| Event::Notice("Saved. u undoes.".into()))),
            Effect::Forget(id) => {
                self.ask(move |memories| memories.forget(id).map(|_| Event::Notice("Forgotten. u undoes.".into())))
            }
            Effect::Undo => {
                self.ask(|memories| memories.undo().map(|label| Event::Notice(format!("Undone: {label}."))))
            }
            Effect::Quit => {}
        }
    }

    fn send(&mut self, utterance: Utterance) {
        let (stop, stopped) = oneshot::channel();
        let task = self.spawn(|assistant, events| async move {
            let outcome = assistant
                .reply(utterance, async { stopped.await.unwrap_or(()) }, |progress| {
                    drop(events.send(Event::Reply(progress)))
                })
                .await;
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

    /// Queued at once, so that changes keep the order of the keys that asked for them.
    fn ask(&self, work: impl FnOnce(&mut Memories) -> Result<Event> + Send + 'static) {
        let events = self.events.clone();
        self.assistant.memory.post(move |memories| drop(events.send(work(memories).unwrap_or_else(failure))));
    }

    fn spawn<F>(&self, task: impl FnOnce(Arc<Assistant>, UnboundedSender<Event>) -> F) -> JoinHandle<()>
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

fn failure(error: anyhow::Error) -> Event {
    Event::Failure(format!("{error:#}"))
}
