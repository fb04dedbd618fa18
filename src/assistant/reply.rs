//! One turn: save the message, recall, fit the prompt, stream the reply, and save whatever arrived.

use std::sync::PoisonError;

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;

use super::{Assistant, prompt};
use crate::domain::{Id, MOST_MESSAGE_BYTES, Message, Role, SessionStatus, TooLong};
use crate::memory::Given;
use crate::memory::recall::{Question, UserState};
use crate::models::chat::{ContextFull, Piece, Turn};
use crate::text::secrets;

/// Where a conversation's messages go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    pub session: Id,
    /// `None` is incognito: memory is read, and nothing is written.
    pub status: Option<SessionStatus>,
}

#[derive(Debug, PartialEq)]
pub struct Utterance {
    pub thread: Thread,
    /// `None` asks for another reply to the last message, in place of any that it has.
    pub text: Option<String>,
    /// The user has said that what looks like a secret is none.
    pub unmasked: bool,
}

/// What a reply was given.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub given: Given,
    pub tokens: usize,
    pub context: usize,
}

pub enum Progress {
    /// The message is on disk.
    Saved,
    Prompted(Box<Prompt>),
    Piece(Piece),
}

impl Assistant {
    /// Runs until the reply ends or `stop` resolves.
    pub async fn reply(
        &self,
        utterance: Utterance,
        stop: impl Future<Output = ()>,
        mut report: impl FnMut(Progress),
    ) -> Result<()> {
        let Utterance { thread, text, unmasked } = utterance;
        let mask = |text: &str| if unmasked { text.to_owned() } else { secrets::mask(text).0 };
        let message = |role, text: &str| Message::new(thread.session, role, mask(text), ZonedDateTime::now());
        let is_retry = text.is_none();
        if let Some(text) = text {
            ensure!(text.len() <= MOST_MESSAGE_BYTES, TooLong);
            self.record(thread, message(Role::User, &text), None).await?;
        }
        report(Progress::Saved);
        let (mut reply, mut given) = (String::new(), None);
        let watch = |progress: Progress| {
            match &progress {
                Progress::Prompted(prompt) => given = Some(prompt.given.clone()),
                Progress::Piece(Piece::Text(text)) => reply += text,
                Progress::Piece(Piece::WasReasoning) => reply.clear(),
                _ => {}
            }
            report(progress);
        };
        let outcome = tokio::select! {
            outcome = self.answer(thread, watch) => outcome,
            () = stop => Ok(()),
        };
        if !reply.trim().is_empty() {
            // Only now, so that a retry that fails loses nothing.
            if is_retry {
                self.withdraw(thread, false).await?;
            }
            self.record(thread, message(Role::Assistant, reply.trim()), given).await?;
        }
        outcome
    }

    /// Takes back the replies to the last message and, with `and_message`, that message too.
    pub async fn withdraw(&self, thread: Thread, and_message: bool) -> Result<()> {
        if thread.status.is_some() {
            return self.memory.call(move |memories| memories.withdraw(thread.session, and_message)).await;
        }
        let mut messages = self.unwritten.lock().unwrap_or_else(PoisonError::into_inner);
        let last =
            messages.iter().rposition(|message| message.role == Role::User).context("there is no message yet")?;
        messages.truncate(last + usize::from(!and_message));
        Ok(())
    }

    /// The prompt of the reply to the user's message number `message`, counted from 0.
    pub async fn prompt_of(&self, thread: Thread, message: usize, given: &Given) -> Result<Vec<Turn>> {
        let transcript = self.transcript(thread, given.leaves_machine).await?;
        let mut asked = (0..transcript.len()).filter(|&index| transcript[index].role == Role::User);
        Ok(prompt::build(&transcript[..=asked.nth(message).context("that message was not saved")?], given))
    }

    /// The reply to a lone question, given this state. Nothing is stored.
    pub async fn reply_given(&self, question: &Question, state: UserState) -> Result<String> {
        let system = prompt::system(&self.settings.chat.system_prompt, question.now.date());
        let asked = Message::new(Id::default(), Role::User, question.text.clone(), question.now.clone());
        let (turns, mut reply) = (prompt::build(&[asked], &Given { state, system, ..Given::default() }), String::new());
        let gather = |piece| match piece {
            Piece::Text(text) => reply += &text,
            Piece::WasReasoning => reply.clear(),
            _ => {}
        };
        self.model.stream(turns, gather).await.map(|()| reply)
    }

    async fn answer(&self, thread: Thread, mut report: impl FnMut(Progress)) -> Result<()> {
        let leaves_machine = self.settings.chat.server.is_elsewhere();
        let mut transcript = self.transcript(thread, leaves_machine).await?;
        while transcript.pop_if(|message| message.role != Role::User).is_some() {}
        let now = transcript.last().context("there is no message yet")?.at.clone();
        let said = transcript.iter().filter(|message| message.role == Role::User);
        let mut earlier: Vec<String> = said.map(|message| message.text.clone()).collect();
        let question = self.question(earlier.pop().unwrap_or_default(), earlier, now.clone());
        let state = self.recall(Question { session: Some(thread.session), ..question }, false).await?;
        let (used, system) = (state.used(), prompt::system(&self.settings.chat.system_prompt, now.date()));
        if thread.status.is_some() {
            self.memory.call(move |memories| memories.note_used(&used, &now)).await?;
        }
        let mut given = Given { state, system, left_out: 0, leaves_machine };
        loop {
            let context = self.model.context();
            given.left_out = prompt::left_out(&transcript, &given, context)?;
            let turns = prompt::build(&transcript, &given);
            let tokens = prompt::tokens(&turns);
            report(Progress::Prompted(Box::new(Prompt { given: given.clone(), tokens, context })));
            let mut begun = false;
            let emit = |piece| {
                begun |= !matches!(piece, Piece::Waiting { .. });
                report(Progress::Piece(piece))
            };
            let Err(error) = self.model.stream(turns, emit).await else { return Ok(()) };
            match error.downcast_ref::<ContextFull>().filter(|_| !begun && given.left_out + 1 < transcript.len()) {
                Some(full) => self.model.shrink_context(full.tokens.filter(|&size| size < context).unwrap_or(tokens)),
                None => return Err(error),
            }
        }
    }

    async fn record(&self, thread: Thread, message: Message, given: Option<Given>) -> Result<()> {
        let Some(status) = thread.status else {
            let mut messages = self.unwritten.lock().unwrap_or_else(PoisonError::into_inner);
            messages.retain(|known| known.session == thread.session);
            messages.push(message);
            return Ok(());
        };
        self.memory.call(move |memories| memories.record(&message, status, given.as_ref())).await
    }

    async fn transcript(&self, thread: Thread, leaves_machine: bool) -> Result<Vec<Message>> {
        if thread.status.is_none() {
            return Ok(self.unwritten.lock().unwrap_or_else(PoisonError::into_inner).clone());
        }
        self.memory.call(move |memories| memories.transcript(thread.session, leaves_machine)).await
    }
}
