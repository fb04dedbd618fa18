//! The keys that change a memory, wherever it is selected.

use super::sessions::ERASED;
use super::{App, Deed, Dialog, Purpose, Screen, Target};
use crate::domain::{Id, Kind, Memory};
use crate::memory::Change;
use crate::tui::event::Effect;
use crate::tui::keymap::Action;

impl App {
    pub fn selected_memory(&self) -> Option<&Memory> {
        let Target::Memory(id) = self.target() else { return None };
        self.bank.get(id).map(|note| &note.memory)
    }

    pub(super) fn memory_action(&mut self, action: Action) {
        let Some(memory) = self.selected_memory() else {
            return self.remark(match self.target() {
                Target::Memory(_) => "That is from this session. It can be changed in the review, with /end.",
                _ => "Choose a memory first.",
            });
        };
        if matches!(&self.screen, Screen::Browser(browser) if browser.filter.as_of.is_some()) {
            return self.remark("The past is only for looking at. Go back to today to change anything.");
        }
        let change = match action {
            Action::Approve if memory.unreviewed_from.is_none() => {
                return self.remark("No other program has changed that.");
            }
            Action::Edit => return self.dialog = Some(Dialog::ask("Edit", &memory.text, Purpose::Edit(memory.id))),
            Action::Forget | Action::Purge => Change::Forget,
            Action::Retire => Change::Retire,
            Action::Restore => Change::Restore,
            Action::Approve => Change::Approve,
            Action::Merge => Change::Merge,
            Action::Pin => Change::Pin(!memory.pinned),
            Action::Private => Change::Private(!memory.private),
            Action::Tier1 => Change::Tier(Some(1)),
            Action::Tier2 => Change::Tier(Some(2)),
            Action::Tier3 => Change::Tier(Some(3)),
            Action::TierAuto => Change::Tier(None),
            Action::Kind => Change::Kind(match memory.kind {
                Kind::Fact => Kind::Preference,
                Kind::Preference => Kind::Insight,
                Kind::Insight => Kind::Fact,
            }),
            _ => return,
        };
        let mut ids: Vec<Id> = vec![memory.id];
        if let Screen::Browser(browser) = &mut self.screen
            && !browser.marked.is_empty()
        {
            ids = std::mem::take(&mut browser.marked).into_iter().collect();
            let newest = ids.iter().max_by_key(|&&id| self.bank.get(id).map(|note| note.memory.learnt));
            newest.into_iter().for_each(|&id| browser.rows.select(Target::Memory(id)));
        }
        if action == Action::Purge {
            let texts: String =
                ids.iter().filter_map(|&id| Some(format!("\"{}\"\n", self.bank.get(id)?.memory.text))).collect();
            let text =
                format!("{texts}\nThis, the sentences that it came from and the replies that repeated it {ERASED}");
            return self.dialog = Some(Dialog::confirm("Purge?", text, Deed::PurgeMemories(ids)));
        }
        self.effects.push(Effect::Change(change, ids));
    }

    fn target(&self) -> Target {
        match (&self.screen, self.panes.focus) {
            (Screen::Browser(browser), _) => browser.rows.target(),
            (Screen::Chat, Some(pane)) => self.panes.rows[pane as usize].target(),
            _ => Target::Nothing,
        }
    }
}
