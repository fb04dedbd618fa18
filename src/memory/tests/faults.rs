//! A failure at each commit point in turn, and the bin's end.

use std::path::Path;

use anyhow::Result;

use super::*;
use crate::memory::{Change, Purge, Severity};
use crate::store::trouble::{FAIL_AFTER, explain};

fn lived() -> Life {
    let mut life =
        Life::of(&["I live in Tartu. | Lovely.", "My therapist is called Quorbinal. | Say hello to Quorbinal."]);
    life.memories.index_words().unwrap();
    life.memories.back_up(None).unwrap();
    life.review("I work as a welder. I am allergic to sesame.");
    life
}

fn holds(folder: &Path, word: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match std::fs::read(&path) {
        Ok(bytes) => bytes.windows(word.len()).any(|window| window == word.as_bytes()),
        Err(_) => holds(&path, word),
    })
}

#[test]
fn whichever_commit_fails_the_store_is_as_it_was_and_the_next_try_works() {
    type Work = fn(&mut Life) -> Result<()>;
    let works: [(&str, Work); 10] = [
        ("message", |life| {
            life.memories.record(
                &Message::new(Id::random(), Role::User, "hello".into(), life.now.clone()),
                SessionStatus::Open,
                None,
            )
        }),
        ("review", |life| {
            let open = life.memories.unfinished()?;
            let (study, _) = life.memories.study(&open)?.remove(0);
            life.memories.review(study).and_then(|review| life.memories.accept(&review, false))
        }),
        ("edit", |life| {
            let id = life.id("Tartu");
            life.memories.edit(id, "I live in Riga", &life.now).map(drop)
        }),
        ("undo", |life| life.memories.undo().map(drop)),
        ("import", |life| {
            let records = life.records();
            life.memories.store_records(records, &mut Default::default(), false)
        }),
        ("index", |life| life.memories.index_words()),
        ("repair", |life| life.memories.repair()),
        ("backup", |life| life.memories.back_up(None).map(drop)),
        ("restore", |life| {
            life.memories.latest_backup().and_then(|backup| life.memories.restore(&backup.path)).map(drop)
        }),
        ("purge", |life| {
            let id = life.id("Quorbinal");
            life.memories.purge(&Purge::Memories(vec![id])).map(drop)
        }),
    ];
    for (name, work) in works {
        let mut failures = 0;
        for point in 0.. {
            let mut life = lived();
            let before = life.exported();
            FAIL_AFTER.set(Some(point));
            let outcome = work(&mut life);
            if FAIL_AFTER.take().is_some() {
                outcome.unwrap();
                break;
            }
            // A step whose failure does no harm, such as the backup after a purge, is passed over.
            if let Err(error) = outcome {
                failures += 1;
                assert!(explain(error).to_string().contains("disk is full"), "{name} at {point}");
                assert_eq!(life.exported(), before, "{name} at {point}");
                work(&mut life).unwrap();
            }
            assert!(
                life.memories.examine().unwrap().iter().all(|finding| finding.status != Severity::Damage),
                "{name} at {point}"
            );
            assert_eq!(holds(life.folder.path(), "Quorbinal"), name != "purge", "{name} at {point}");
        }
        assert!(failures > 0, "{name} passed no commit point");
    }
}

#[test]
fn the_bin_is_purged_after_thirty_days() {
    let mut life = lived();
    let id = life.id("Quorbinal");
    life.memories.apply(Change::Forget, &[id]).unwrap();
    for (days, is_there) in [(29, true), (31, false)] {
        life.memories.tidy(jiff::Timestamp::now() + (24 * days).hours()).unwrap();
        life.memories.is_busy(true).unwrap();
        assert_eq!((life.memories.get(id).is_ok(), holds(life.folder.path(), "Quorbinal")), (is_there, is_there));
    }
}

#[test]
fn the_bin_waits_while_a_restore_can_still_be_taken_back() {
    let mut life = lived();
    let id = life.id("Quorbinal");
    let at = jiff::Timestamp::now() - (24 * 90).hours();
    let long_ago = Some(crate::domain::Forgetting { at, echoes: Vec::new() });
    let binned = life.memories.alter("forget", &[id], |bank, _| {
        bank.update(id, |memory| memory.forgotten = long_ago);
        Ok(())
    });
    let old = binned.and_then(|()| life.memories.back_up(None)).unwrap();
    let replaced = life.memories.restore(&old).unwrap().unwrap();
    for (days, is_there) in [(0, true), (31, false)] {
        life.memories.tidy(jiff::Timestamp::now() + (24 * days).hours()).unwrap();
        life.memories.is_busy(true).unwrap();
        assert_eq!((life.memories.get(id).is_ok(), replaced.exists()), (is_there, is_there));
    }
}

#[test]
fn a_purge_reaches_a_speakers_name_and_the_quotes_of_a_deleted_session() {
    let mut life = Life::of(&["My therapist is called Quorbinal. I work as a welder. | Quorbinal knows welders."]);
    let named = Message::new(Id::random(), Role::User, "hello".into(), life.now.clone());
    life.memories.record(&Message { name: Some("Quorbinal".into()), ..named }, SessionStatus::Done, None).unwrap();
    let id = life.id("Quorbinal");
    let session = life.memories.get(id).unwrap().sources[0].session;
    life.memories.delete_session(session).unwrap();
    life.memories.purge(&Purge::Memories(vec![id])).unwrap();
    assert!(!holds(life.folder.path(), "Quorbinal") && holds(life.folder.path(), "welder"));
}

#[test]
fn a_session_is_not_purged_while_open_and_its_project_does_not_come_back() {
    let mut life = Life::of(&["I'm building a wooden canoe in my garage this winter."]);
    let (old, id) = (life.records(), life.id("canoe"));
    let session = life.memories.get(id).unwrap().sources[0].session;
    let elsewhere = crate::store::Claim::take(life.folder.path(), session);
    assert!(life.memories.purge(&Purge::Session(session)).unwrap_err().to_string().contains("another window"));
    drop(elsewhere);
    life.memories.purge(&Purge::Session(session)).unwrap();
    let (personal, rest) = old.into_iter().partition(|record| matches!(record, Record::Personal { .. }));
    for records in [personal, rest] {
        life.memories.store_records(records, &mut Default::default(), false).unwrap();
    }
    assert!(!holds(life.folder.path(), "canoe"));
}

#[test]
fn a_review_that_was_open_during_a_purge_cannot_bring_the_words_back() {
    let mut life = lived();
    let (review, id) = (life.review("I see Quorbinal every Tuesday."), life.id("Quorbinal"));
    life.memories.purge(&Purge::Memories(vec![id])).unwrap();
    assert!(life.memories.accept(&review, false).unwrap_err().to_string().contains("erased since"));
    assert!(!holds(life.folder.path(), "Quorbinal"));
}

#[test]
fn a_purge_blanks_the_vector_of_each_message_that_it_changes() {
    let mut life = lived();
    life.memories.set_retriever(crate::models::retriever::Retriever::BuiltIn(READER.clone()));
    life.memories.embed_messages(100).unwrap();
    let vector = READER.embedder.embed("My therapist is called Quorbinal.").unwrap();
    let file = life.folder.path().join("records/data.mdb");
    let is_stored =
        || std::fs::read(&file).unwrap().windows(vector.as_bytes().len()).any(|bytes| bytes == vector.as_bytes());
    assert!(is_stored());
    let id = life.id("Quorbinal");
    life.memories.purge(&Purge::Memories(vec![id])).unwrap();
    assert!(!is_stored());
}
