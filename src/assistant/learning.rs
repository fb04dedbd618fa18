//! Ending a session: the local review at once, the llm engine's when it is ready.

use anyhow::{Context, Result};

use super::Assistant;
use crate::domain::{Id, Message, Session};
use crate::memory::learn::llm::{self, Unsummarised};
use crate::memory::learn::{Review, Study, Transcript};
use crate::settings::Engine;

impl Assistant {
    pub fn learns_by_llm(&self) -> bool {
        self.engine.is_some()
    }

    pub async fn local_review(&self, session: Id) -> Result<Review> {
        let (study, _) = self.study(session, false).await?;
        self.review(study).await
    }

    /// A session that has been reviewed or imported, with what the bank still holds from it.
    pub async fn reopen(&self, session: Id) -> Result<Review> {
        let (study, _) = self.study(session, true).await?;
        self.memory.call(|memories| memories.reopen(study)).await
    }

    /// What the settings in force would make of a past session. Nothing is changed.
    pub async fn replay(&self, session: Id) -> Result<Review> {
        let (mut study, transcript) = self.study(session, true).await?;
        if self.settings.memory.engine == Engine::Llm {
            study = self.improve(study, &transcript).await?;
        }
        self.memory.call(|memories| memories.replay(study)).await
    }

    pub async fn llm_review(&self, session: Id) -> Result<Review> {
        let (study, transcript) = self.study(session, false).await?;
        self.review(self.improve(study, &transcript).await?).await
    }

    /// For a session accepted before the llm engine had answered: whatever it finds that the local engine did not offer.
    pub async fn follow_up(&self, session: Id) -> Result<Option<Review>> {
        let (local, transcript) = self.study(session, true).await?;
        let mut study = self.improve(local.clone(), &transcript).await?;
        study.proposals.retain(|theirs| !local.proposals.iter().any(|ours| ours.overlaps(theirs)));
        if study.proposals.is_empty() {
            return self.memory.call(move |memories| memories.llm_has_answered(session)).await.map(|()| None);
        }
        self.review(study).await.map(Some)
    }

    /// Has the llm engine reword the semantic memories and profile that have changed. If it fails they stay plain lists.
    pub async fn summarise(&self) -> Result<()> {
        let Some(Ok(remote)) = &self.engine else { return Ok(()) };
        let waiting = self.memory.call(|memories| Ok(Unsummarised::of(&memories.bank_with(&[])?))).await?;
        match waiting.summarise(remote).await {
            Ok(summaries) if !summaries.is_empty() => {
                self.memory.call(move |memories| memories.set_summaries(summaries)).await
            }
            _ => Ok(()),
        }
    }

    pub async fn improve(&self, study: Study, transcript: &Transcript) -> Result<Study> {
        let remote = match &self.engine {
            Some(Ok(remote)) => remote,
            Some(Err(cause)) => return Ok(Study { engine: format!("local engine, since {cause}"), ..study }),
            None => return Ok(study),
        };
        let (settings, subject) = (self.settings.clone(), study.clone());
        let messages: Vec<Message> = transcript.turns.iter().map(|turn| turn.message.clone()).collect();
        let brief = self.memory.call(move |memories| memories.brief(&subject, &messages, &settings)).await?;
        Ok(llm::improve(remote, &*self.reader().await?, &brief, transcript, study, &self.settings).await)
    }

    async fn study(&self, id: Id, afresh: bool) -> Result<(Study, Transcript)> {
        self.reader().await?;
        let studying = self.memory.call(move |memories| {
            let session = memories.session(id)?;
            let learnt = if afresh { 0 } else { session.learnt };
            memories.study(&[Session { learnt, ..session }])?.pop().context("that session has no messages")
        });
        studying.await
    }

    async fn review(&self, study: Study) -> Result<Review> {
        self.memory.call(|memories| memories.review(study)).await
    }
}
