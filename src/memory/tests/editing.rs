use super::*;
use crate::memory::{Change, tiers};

impl Life {
    fn reopened(&mut self, day: usize) -> Review {
        let mut session = self.memories.sessions_where(|_| true).unwrap().remove(day);
        session.learnt = 0;
        let (study, _) = self.memories.study(&[session]).unwrap().remove(0);
        self.memories.reopen(study).unwrap()
    }
}

#[test]
fn what_the_user_wrote_is_not_overridden() {
    let mut life = Life::of(&[]);
    life.memories.add("I live in Cork", &life.now.clone()).unwrap();
    life.says(&["I've just moved to Bergen."]);
    assert!(life.listed().contains(&"I live in Cork".to_owned()));
}

#[test]
fn a_past_review_can_be_reversed_and_accepting_it_again_changes_nothing() {
    let mut life = Life::of(&[
        "I live in Cork.",
        "I need to descale the kettle.",
        "I've just moved to Bergen.",
        "I finally descaled the kettle.",
    ]);
    let unchanged = life.reopened(1);
    life.accept(&unchanged);
    assert_eq!(life.listed(), ["I've just moved to Bergen"]);
    for day in [2, 3] {
        let mut review = life.reopened(day);
        review.flip();
        life.accept(&review);
    }
    assert_eq!(life.listed(), ["I live in Cork", "descale the kettle"]);
    assert!(!life.reopened(2).decision.keep);
}

#[test]
fn a_withdrawn_message_is_neither_learnt_nor_found() {
    let mut life = Life::of(&[]);
    let session =
        life.review("I live in Cork. | Lovely. | I am allergic to walnuts. | Noted, no walnuts.").study.session;
    life.memories.withdraw(session, true).unwrap();
    let review = life.reopened(0);
    life.accept(&review);
    assert_eq!(life.listed(), ["I live in Cork"]);
    let found = life.memories.search("walnuts", &life.now.clone(), 10, false).unwrap();
    assert!(found.iter().all(|hit| !hit.text.contains("walnuts")));
}

#[test]
fn a_topic_that_is_forgotten_in_its_own_session_is_not_learnt_at_its_end() {
    let mut life = Life::of(&[]);
    let session = life.review("I take sertraline every morning. | Sertraline, got it.").study.session;
    life.memories.forget_about("sertraline", &life.now.clone()).unwrap();
    assert!(life.reopened(0).items.is_empty());
    assert!(
        life.memories.transcript(session, false).unwrap().iter().all(|message| !message.text.contains("ertraline"))
    );
}

#[test]
fn a_merge_and_a_chosen_tier_hold_and_can_be_undone_and_redone() {
    let mut life = Life::of(&["I really like figs.", "I am allergic to penicillin."]);
    let ids = [life.id("figs"), life.id("penicillin")];
    life.memories.apply(Change::Merge, &ids).unwrap();
    assert_eq!(life.listed(), ["Likes figs; I am allergic to penicillin"]);
    life.memories.undo().unwrap();
    assert_eq!(life.listed().len(), 2);
    life.memories.apply(Change::Tier(Some(3)), &ids[1..]).unwrap();
    assert!(life.memories.redo().is_err());
    life.memories.note_used(&ids, &life.now.clone()).unwrap();
    for (step, tier) in [(Memories::undo as fn(&mut Memories) -> _, 1), (Memories::redo, 3)] {
        step(&mut life.memories).unwrap();
        assert_eq!(tiers::tier(life.memories.bank().unwrap(), ids[1]), tier);
    }
}

#[test]
fn private_sentences_stay_on_the_machine() {
    let mut life = Life::of(&["I was diagnosed with epilepsy last year."]);
    let (id, now) = (life.id("epilepsy"), life.now.clone());
    life.memories.apply(Change::Private(true), &[id]).unwrap();
    let mut found = |leaves_machine| life.memories.search("epilepsy", &now, 5, leaves_machine).unwrap().len();
    assert_eq!((found(false), found(true)), (1, 0));
}

#[test]
fn forgetting_a_person_spares_the_rest_of_the_family() {
    let mut life = Life::of(&["My partner is called Aino. My son is called Eero. Eero is allergic to eggs."]);
    life.memories.forget_about("Eero", &life.now.clone()).unwrap();
    assert_eq!(life.listed(), ["My partner is called Aino"]);
}
