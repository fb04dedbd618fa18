//! A store whose Tier 3 stays on disk learns and recalls as one that is all in RAM.

use super::*;
use crate::memory::Change;

fn on_disk() -> Life {
    let mut settings = Settings::default();
    (settings.tiers.in_memory, settings.tiers.key_memories, settings.tiers.buffer, settings.tiers.sessions) =
        (0, 1, 0, 0);
    Life::with(settings)
}

#[test]
fn what_is_only_on_disk_is_replaced_completed_counted_and_recalled() {
    let mut life = on_disk();
    life.says(&[
        "I am allergic to peanuts.",
        "I live in Tartu.",
        "I need to renew my passport.",
        "I need to call the plumber.",
        "lunch €12.50",
        "lunch €8",
        "I love spicy noodles. I love spicy wings. I love spicy curry.",
        "We've moved to Riga.",
        "I renewed my passport today.",
    ]);
    assert!(life.memories.bank.is_partial() && life.memories.bank.notes().count() == 1);
    life.recalls("where do I live?", &["Riga"], &["Tartu"]);
    assert!(life.state("where did I live before?").past.contains("Tartu"));
    life.recalls("what's on my to-do list?", &["plumber"], &["To do: renew"]);
    life.recalls("how much did I spend on lunch?", &["20.50"], &[]);
    life.recalls("what should I cook tonight?", &["peanuts", "spicy things"], &[]);
    let riga = life.id("Riga");
    life.memories.apply(Change::Forget, &[riga]).unwrap();
    let state = life.state("where did I live before?");
    assert!(!format!("{}{}", state.current, state.past).contains("Tartu"), "earlier versions go with it");
}
