//! What another program may do to memories. All of it is marked, and waits for the user's eye.

use anyhow::{Result, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::editing::GONE;
use super::{Memories, learn};
use crate::domain::{Id, Memory, Origin};
use crate::text::secrets;

impl Memories {
    /// It overrides nothing that the user said, and never becomes a standing instruction.
    pub fn add_for_client(&mut self, client: &str, text: &str, now: &ZonedDateTime) -> Result<Memory> {
        let text = secrets::mask(text).0;
        let proposal = self.understand(&learn::in_first_person(&text), now)?;
        let mut proposal = learn::second_hand(proposal, &text, Origin::Client);
        proposal.note.memory.unreviewed_from = Some(client.to_owned());
        let Memory { id, origin, .. } = proposal.note.memory;
        let kept = self.keep("add a client's memory", proposal)?;
        ensure!(!kept.private || (kept.id, kept.origin) == (id, origin), "that is known already");
        Ok(kept)
    }

    /// Only as far as the bin. A private memory does not exist for a client.
    pub fn forget_for_client(&mut self, client: &str, id: Id) -> Result<Memory> {
        let memory = self.get(id)?;
        ensure!(!memory.private && memory.forgotten.is_none(), GONE);
        ensure!(!memory.pinned, "the user has pinned that memory, so only they can forget it");
        self.alter("forget a memory for a client", &[id], |bank, archive| {
            bank.update(id, |memory| memory.unreviewed_from = Some(client.to_owned()));
            learn::bin(bank, archive, id, Timestamp::now())
        })?;
        Ok(memory)
    }
}
