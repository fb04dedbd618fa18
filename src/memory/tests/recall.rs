use super::*;

#[test]
fn constraints_come_up_unasked_and_private_matters_do_not() {
    let mut life = Life::of(&[
        "I am allergic to walnuts.",
        "I was diagnosed with depression last year.",
        "I've got a sore throat today.",
    ]);
    life.recalls("any ideas for a dessert?", &["walnuts"], &["depression"]);
    assert_eq!(life.state("how do I rebase a git branch?").current, "");
    life.now += 30.days();
    assert!(!life.listed().concat().contains("throat"));
}

#[test]
fn japanese_is_kept_word_for_word_and_found() {
    Life::of(&["私の弟は札幌の大学で化学を勉強しています。"]).recalls("弟は何を勉強していますか？", &["化学"], &[]);
}

#[test]
fn eviction_demotes_and_use_promotes() {
    let mut settings = Settings::default();
    (settings.tiers.key_memories, settings.tiers.buffer, settings.tiers.sessions) = (1, 1, 0);
    let mut life = Life::with(settings);
    life.says(&["I really like figs.", "I love cycling holidays.", "I am allergic to penicillin."]);
    let state = life.state("do I like figs?");
    assert!(state.tier == 3 && state.current.contains("Likes figs"), "{state:?}");
    let (figs, now) =
        (state.lines.iter().find(|line| line.text == "Likes figs").unwrap().memories[0], life.now.clone());
    (0..30).for_each(|_| life.memories.note_used(&[figs], &now).unwrap());
    assert!(crate::memory::tiers::tier(life.memories.bank().unwrap(), figs) < 3);
    assert_eq!(life.listed().len(), 3);
}

#[test]
fn tiers_are_rescored_only_once_the_profile_has_drifted() {
    for (threshold, is_rescored) in [(0.05, true), (0.95, false)] {
        let mut settings = Settings::default();
        settings.tiers.drift = threshold;
        let mut life = Life::with(settings);
        life.says(&["I really like figs."]);
        let before = life.memories.bank().unwrap().placements().clone();
        life.says(&["I am allergic to penicillin."]);
        let (figs, placement) = before.first_key_value().unwrap();
        assert_eq!(life.memories.bank().unwrap().placements()[figs].affinity != placement.affinity, is_rescored);
    }
}

#[test]
fn tuning_needs_enough_to_go_on_and_adopts_only_a_winner() {
    let mut life = Life::of(&[]);
    let now = life.now.clone();
    assert!(life.memories.tune(&now).unwrap_err().to_string().contains("too little"));
    let facts = "I drive a Skoda|I bank with Sampo|I live in Cork|I work as a glazier|My dog is called Moss|I play the oboe|\
        My phone is a Fairphone|My doctor is Dr. Aho|My sister lives in Quito|I take metformin";
    facts.split('|').for_each(|fact| _ = life.memories.add(fact, &now).unwrap());
    let tuning = life.memories.tune(&now).unwrap();
    assert!(tuning.held_back > 0 && tuning.trained_on > tuning.held_back, "{tuning:?}");
    assert_eq!(life.memories.bank().unwrap().personal.policy.is_some(), tuning.after > tuning.before);
}
