//! What the benchmarks need from inside memory.

use std::time::Instant;

use anyhow::Result;
use jiff::ZonedDateTime;

use super::note::Note;
use super::recall::{Query, Recaller, View, rank};
use super::{Archive, Memories, settle};
use crate::domain::{Message, Session, SessionStatus, Vector};
use crate::models::reader::Reader;
use crate::settings::Settings;

impl Memories {
    /// Stores messages as if they had been learnt from, each with its vector and any memory.
    pub fn plant<'a>(&mut self, rows: impl Iterator<Item = (&'a Message, &'a Vector, Option<&'a Note>)>) -> Result<()> {
        let settings = self.settings.clone();
        self.change(None, |bank, store, txn| {
            let mut latest = jiff::Timestamp::MIN;
            for (message, vector, note) in rows {
                if bank.session(message.session).is_none() {
                    bank.put_session(
                        Session::new(message.session, message.at.clone(), SessionStatus::Done),
                        Some(vector.clone()),
                    );
                }
                let seq = store.append(txn, message)?;
                store.set_vector(txn, seq, vector)?;
                note.into_iter().for_each(|note| bank.put(note.clone()));
                latest = message.at.timestamp();
            }
            settle(bank, Archive(store, txn), latest, &settings)
        })
    }

    /// In milliseconds, embedding aside: looking up and ranking by tiers, and ranking every memory, already in RAM.
    pub fn ranking_times(
        &mut self,
        reader: &Reader,
        questions: &[String],
        now: &ZonedDateTime,
    ) -> Result<[Vec<f64>; 2]> {
        let (whole, mut flat) = (self.bank()?.clone(), Settings::default());
        flat.tiers.enabled = false;
        let mut times = [Vec::new(), Vec::new()];
        for question in questions {
            let query = Query::read(Some(reader), question)?;
            let time = |recaller: &Recaller| {
                let (started, mut bank) = (Instant::now(), std::borrow::Cow::Borrowed(recaller.view.bank));
                recaller.look_up(&mut bank, &query)?;
                std::hint::black_box(rank::search(&query, View { bank: &bank, ..recaller.view }, false));
                anyhow::Ok(started.elapsed().as_secs_f64() * 1e3)
            };
            self.with_recaller(now, false, |recaller| {
                times[0].push(time(recaller)?);
                times[1].push(time(&Recaller {
                    view: View { bank: &whole, settings: &flat, ..recaller.view },
                    ..*recaller
                })?);
                Ok(())
            })?;
        }
        Ok(times)
    }
}
