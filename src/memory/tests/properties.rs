//! Random sequences of operations, against a model that is a plain map.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rust_decimal::Decimal;

use super::*;
use crate::domain::Origin;
use crate::memory::{Change, Purge, Severity};

#[derive(Clone, Debug)]
enum Step {
    Say,
    Log(u8),
    Edit(Index),
    Apply(Change, Index),
    Purge(Index),
    Undo,
    Redo,
    Reopen,
}

#[derive(Clone, Debug, PartialEq)]
struct Modelled {
    text: String,
    cents: Option<i64>,
    is_retired: bool,
    is_binned: bool,
}

#[derive(Default)]
struct Model {
    now: BTreeMap<Id, Modelled>,
    undoable: Vec<BTreeMap<Id, Modelled>>,
    redoable: Vec<BTreeMap<Id, Modelled>>,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let changes = proptest::sample::select(vec![
        Change::Forget,
        Change::Retire,
        Change::Restore,
        Change::Pin(true),
        Change::Tier(Some(3)),
    ]);
    let step = prop_oneof![
        3 => Just(Step::Say),
        3 => any::<u8>().prop_map(Step::Log),
        2 => any::<Index>().prop_map(Step::Edit),
        5 => (changes, any::<Index>()).prop_map(|(change, which)| Step::Apply(change, which)),
        1 => any::<Index>().prop_map(Step::Purge),
        3 => Just(Step::Undo),
        2 => Just(Step::Redo),
        1 => Just(Step::Reopen),
    ];
    proptest::collection::vec(step, 5..30)
}

impl Model {
    fn change(&mut self, id: Id, new: Modelled) {
        self.undoable.push(self.now.clone());
        self.redoable.clear();
        self.now.insert(id, new);
    }

    /// `number` makes each text and amount unlike the others.
    fn take(&mut self, step: &Step, number: i64, life: &mut Life) {
        let pick = |which: &Index| {
            self.now.iter().nth(which.index(self.now.len().max(1))).map(|(id, known)| (*id, known.clone()))
        };
        let spent = |cents: i64| format!("spent €{} on lunch", Decimal::new(cents, 2));
        let fresh = |text: String, cents| Modelled { text, cents, is_retired: false, is_binned: false };
        match step {
            Step::Say => {
                let text = format!("token{number}");
                life.memories
                    .record(
                        &Message::new(Id::random(), Role::Assistant, text.clone(), life.now.clone()),
                        SessionStatus::Unlearnt,
                        None,
                    )
                    .unwrap();
                // With no reader, no fact is taken to replace another.
                let reader = life.memories.reader.take();
                self.change(life.memories.add(&text, &life.now).unwrap().id, fresh(text, None));
                life.memories.reader = reader;
            }
            Step::Log(euros) => {
                let cents = 100 * (1 + i64::from(*euros)) + number;
                self.change(life.memories.add(&spent(cents), &life.now).unwrap().id, fresh(spent(cents), Some(cents)));
            }
            Step::Edit(which) => {
                let Some((id, known)) = pick(which) else { return };
                let cents = known.cents.map(|_| 70_000 + number);
                let text = cents.map_or(format!("edited{number}"), spent);
                life.memories.edit(id, &text, &life.now).unwrap();
                self.change(id, Modelled { text, cents, ..known });
            }
            Step::Apply(change, which) => {
                let Some((id, known)) = pick(which) else { return };
                let new = match change {
                    Change::Restore if !known.is_binned && !known.is_retired => {
                        return assert!(life.memories.apply(*change, &[id]).is_err());
                    }
                    Change::Restore => {
                        Modelled { is_retired: known.is_retired && known.is_binned, is_binned: false, ..known }
                    }
                    Change::Forget => Modelled { is_binned: true, ..known },
                    Change::Retire => Modelled { is_retired: true, ..known },
                    _ => known,
                };
                life.memories.apply(*change, &[id]).unwrap();
                self.change(id, new);
            }
            Step::Purge(which) => {
                let Some((id, _)) = pick(which) else { return };
                life.memories.purge(&Purge::Memories(vec![id])).unwrap();
                // How far back undo still reaches is the purge's to say, but it never brings the memory back.
                let left = life.memories.looking(|_, archive| Ok(archive.0.tables.journal.len(archive.1)?)).unwrap();
                self.undoable.drain(..self.undoable.len() - left as usize);
                self.redoable.clear();
                self.undoable.iter_mut().chain([&mut self.now]).for_each(|state| _ = state.remove(&id));
            }
            Step::Undo | Step::Redo => {
                let (done, from, to) = match step {
                    Step::Undo => (life.memories.undo(), &mut self.undoable, &mut self.redoable),
                    _ => (life.memories.redo(), &mut self.redoable, &mut self.undoable),
                };
                assert_eq!(done.is_ok(), !from.is_empty());
                to.extend(from.pop().map(|state| std::mem::replace(&mut self.now, state)));
            }
            Step::Reopen => {
                life.memories.release();
                life.memories.generation = None;
            }
        }
    }
}

fn observed(life: &mut Life) -> BTreeMap<Id, Modelled> {
    let memories = life
        .memories
        .bank()
        .unwrap()
        .notes()
        .map(|note| &note.memory)
        .filter(|memory| memory.origin != Origin::Derived);
    let modelled = |memory: &crate::domain::Memory| Modelled {
        text: memory.text.clone(),
        cents: memory.amount().map(|amount| (amount.value * Decimal::ONE_HUNDRED).try_into().unwrap()),
        is_retired: memory.retired.is_some(),
        is_binned: memory.forgotten.is_some(),
    };
    memories.map(|memory| (memory.id, modelled(memory))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 60, ..Default::default() })]

    #[test]
    fn memory_agrees_with_a_plain_model(steps in steps(), is_large in any::<bool>()) {
        let (mut settings, mut model) = (Settings::default(), Model::default());
        if is_large {
            (settings.tiers.in_memory, settings.tiers.key_memories, settings.tiers.buffer) = (0, 1, 1);
        }
        let mut life = Life::with(settings.clone());
        for (step, number) in steps.iter().zip(1..) {
            model.take(step, number, &mut life);
            prop_assert_eq!(&observed(&mut life), &model.now);
        }
        life.now = ZonedDateTime::now();
        let counted = model.now.values().filter(|known| !known.is_retired && !known.is_binned);
        let (cents, figures) = (counted.filter_map(|known| known.cents).sum(), life.state("how much have I spent on lunch in total?").current);
        let total = format!("total €{} (", Decimal::new(cents, 2));
        prop_assert!(figures.replace(',', "").contains(&total) == (cents > 0), "{total} in {figures}");
        life.memories.index_words().unwrap();
        let findings = life.memories.examine().unwrap();
        prop_assert!(findings.iter().all(|finding| finding.status == Severity::Ok || finding.check == "vectors"), "{findings:?}");
        for known in model.now.values().filter(|known| known.text.starts_with("token") && !known.is_binned) {
            prop_assert_eq!(&life.memories.search(&known.text, &life.now, 1, false).unwrap()[0].text, &known.text);
        }
        let mut copy = Life::with(settings);
        copy.memories.store_records(life.records(), &mut Default::default(), false).unwrap();
        prop_assert_eq!(copy.exported(), life.exported());
    }
}
