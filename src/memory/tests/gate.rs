use super::*;

#[test]
fn three_overrides_teach_the_gate_one_topic_and_no_other() {
    let mut life = Life::of(&[]);
    let next = "How do astronomers measure the distance to a star?";
    for question in [
        "What makes a star a red giant?",
        "How far away is the nearest star?",
        "Why do astronomers classify stars by colour?",
    ] {
        let mut review = life.review(question);
        if !review.decision.keep {
            review.flip();
        }
        life.accept(&review);
    }
    assert!(life.review(next).decision.keep && !Life::of(&[]).review(next).decision.keep);
    let other = "Who wrote Middlemarch?";
    assert_eq!(life.review(other).decision.probability, Life::of(&[]).review(other).decision.probability);
}

#[test]
fn a_project_keeps_its_questions_until_it_is_finished() {
    let mut life = Life::of(&[
        "I'm building a wooden canoe in my garage this winter.",
        "For the canoe I decided on cedar strips.",
    ]);
    let review = life.review("Which epoxy is best for a cedar canoe hull?");
    assert!(review.decision.keep, "{}", review.decision.reason);
    life.accept(&review);
    life.says(&["I've given up on the canoe project for good."]);
    assert!(life.memories.bank().unwrap().projects.values().all(|project| project.status == ProjectStatus::Completed));
    assert!(!life.review("What is a canoe hull usually made of?").decision.keep);
}

#[test]
fn a_projects_label_goes_into_the_bin_and_comes_back_with_its_memory() {
    let mut life = Life::of(&["I'm building a wooden canoe in my garage this winter."]);
    let project = |life: &mut Life| life.memories.bank().unwrap().projects.values().next().unwrap().clone();
    let (before, id) = (project(&mut life), life.id("canoe"));
    life.memories.apply(crate::memory::Change::Forget, &[id]).unwrap();
    assert_eq!(project(&mut life).label, "(forgotten)");
    life.memories.undo().unwrap();
    assert_eq!(project(&mut life), before);
}

#[test]
fn a_new_project_takes_in_a_session_that_was_bypassed() {
    let mut life = Life::of(&["How thick should the cedar strips on my canoe hull be?"]);
    let kept = |life: &mut Life| life.memories.sessions_where(|_| true).unwrap()[0].gate.as_ref().unwrap().keep;
    assert!(!kept(&mut life));
    life.says(&["I'm building a cedar strip canoe in my garage this winter."]);
    assert!(kept(&mut life));
}

#[test]
fn only_the_context_gate_keeps_a_follow_up_and_only_the_universal_one_keeps_trivia() {
    use crate::domain::Strategy::{Context, Greedy, Universal};
    for (strategy, expected) in [(Greedy, [false, false]), (Context, [true, false]), (Universal, [true, true])] {
        let mut settings = Settings::default();
        settings.gate.strategy = strategy;
        let mut life = Life::with(settings);
        life.says(&["My dog is a border collie."]);
        assert_eq!(
            ["How long does a border collie dog live?", "Who wrote Middlemarch?"]
                .map(|asked| life.review(asked).decision.keep),
            expected
        );
    }
}
