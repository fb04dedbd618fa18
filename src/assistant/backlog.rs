//! Working through what has been archived but not yet learnt from or indexed.

use anyhow::Result;

use super::Assistant;
use crate::domain::Session;
use crate::models::threads::in_parallel;
use crate::models::{embedder, retriever};

/// Sessions read in parallel and then committed together.
const SESSIONS_AT_ONCE: usize = 64;
const TEXTS_AT_ONCE: usize = 256;

impl Assistant {
    /// In the order given. `progress` is told of each batch's size. Gives the engine of each session that fell back.
    pub async fn learn_from(
        &self,
        sessions: &[Session],
        by_llm: bool,
        progress: impl Fn(usize),
    ) -> Result<Vec<String>> {
        while self.memory.call(|memories| memories.embed_memories(TEXTS_AT_ONCE)).await? > 0 {}
        let mut fell_back = Vec::new();
        // The llm engine is told what earlier sessions taught, so it takes them one at a time.
        for batch in sessions.chunks(if by_llm { 1 } else { SESSIONS_AT_ONCE }).map(<[_]>::to_vec) {
            let (count, mut texts, mut studies) = (batch.len(), Vec::new(), Vec::new());
            for (study, transcript) in self.memory.call(move |memories| memories.study(&batch)).await? {
                texts.extend(transcript.turns.iter().map(|turn| turn.message.text.clone()));
                studies.push(if by_llm { self.improve(study, &transcript).await? } else { study });
            }
            fell_back.extend(
                studies.iter().map(|study| study.engine.clone()).filter(|name| by_llm && name.starts_with("local")),
            );
            let (learning, messages) = (self.memory.call(|memories| memories.learn_unreviewed(studies)), texts.len());
            self.embed_ahead(texts).await;
            learning.await?;
            // Now, while the embedder still has what it has just read. A failure comes up again in `index`.
            if self.settings.embedding.base_url.is_empty() {
                self.memory.call(move |memories| memories.embed_messages(messages)).await.ok();
            }
            progress(count);
        }
        if by_llm {
            self.summarise().await?;
        }
        Ok(fell_back)
    }

    /// Learning takes one core, so the others meanwhile fill the embedder's cache with what the archive will ask for.
    async fn embed_ahead(&self, mut texts: Vec<String>) {
        let is_wanted =
            self.settings.recall.archive_vectors && retriever::name(&self.settings.embedding) == embedder::NAME;
        if let (true, Ok(reader)) = (is_wanted, self.reader().await) {
            texts.truncate(embedder::MOST_RECENT / 2);
            super::blocking(move || in_parallel(&texts, |text| reader.embedder.embed(text))).await.ok();
        }
    }

    /// Brings vectors and indexes up to date. `progress` is told how many messages have just been embedded.
    pub async fn index(&self, progress: impl Fn(usize)) -> Result<()> {
        while self.memory.call(|memories| memories.embed_memories(TEXTS_AT_ONCE)).await? > 0 {}
        while let done @ 1.. = self.memory.call(|memories| memories.embed_messages(TEXTS_AT_ONCE)).await? {
            progress(done);
        }
        self.memory.call(|memories| memories.index().and_then(|()| memories.is_busy(true)).map(drop)).await
    }

    /// For a command that is about to end, and so cannot leave this to its idle time.
    pub async fn tidy(&self) -> Result<()> {
        self.memory
            .call(|memories| memories.tidy(jiff::Timestamp::now()).and_then(|()| memories.is_busy(true)).map(drop))
            .await
    }
}
