use super::*;

#[test]
fn small_talk_fiction_and_the_assistants_words_are_not_learnt() {
    let mut life = Life::of(&[
        "hey there | Hi! You strike me as a born sailor. | haha cheers",
        "Pretend you are a pirate and I am a duke with three ships.",
    ]);
    assert_eq!(life.listed(), [""; 0]);
    life.recalls("what are my pastimes?", &["no answer"], &["sailor", "duke"]);
}

#[test]
fn an_introduction_is_learnt_unless_it_is_staged() {
    let mut life = Life::of(&["hi, i'm Noor, i teach chemistry at a school in Leeds"]);
    life.recalls("what is seven times nine?", &["Noor"], &["chemistry"]);
    life.recalls("what do I teach?", &["chemistry"], &[]);
    let mut others = Life::of(&["Let's role-play. Hi, I'm Tom, I live in a lighthouse.", "Hi, I'm Canadian."]);
    others.recalls("what is seven times nine?", &[], &["Tom", "Canadian"]);
}

#[test]
fn a_subject_stays_with_its_verb_and_a_new_budget_is_no_expense() {
    let mut life = Life::of(&[
        "my sister Amal is vegan and is visiting in February",
        "we're redoing the kitchen this spring, budget is £6000",
        "actually the kitchen budget is £7000 now",
    ]);
    assert!(life.listed().iter().any(|text| text.starts_with("my sister Amal is vegan")), "{:?}", life.listed());
    let bank = life.memories.bank().unwrap();
    assert!(bank.live().all(|note| !matches!(note.memory.form, crate::domain::Form::Entry { .. })));
}

#[test]
fn an_earlier_question_is_not_quoted_as_its_own_answer() {
    Life::of(&["what's my dog called?"]).recalls("what's my dog called?", &[], &["wrote"]);
}

#[test]
fn a_taste_can_turn_and_turn_back() {
    let mut life = Life::of(&["I really like liquorice.", "I can't stand liquorice now."]);
    assert_eq!(life.listed(), ["Dislikes liquorice"]);
    life.says(&["These days I love liquorice."]);
    assert_eq!(life.listed(), ["Likes liquorice"]);
}

#[test]
fn repeats_confirm_changes_supersede_and_others_coexist() {
    let mut life =
        Life::of(&["I live in Cork.", "My aunt lives in Quito.", "I live in Cork.", "I've just moved to Bergen."]);
    assert_eq!(life.listed(), ["My aunt lives in Quito", "I've just moved to Bergen"]);
    life.recalls("which city do I live in?", &["Bergen"], &["Cork"]);
    assert!(life.state("where did I use to live?").past.contains("Cork"));
}

#[test]
fn tasks_are_ticked_off_and_events_move() {
    let mut life = Life::of(&[
        "I need to return the library books.",
        "I need to descale the kettle.",
        "I have an eye test next Thursday.",
        "I finally descaled the kettle.",
        "My eye test has been moved to 19 September.",
    ]);
    life.recalls("what is on my to-do list?", &["library books"], &["kettle"]);
    life.recalls("what events do I have coming up?", &["2025-09-19"], &["2025-09-11"]);
}

#[test]
fn the_review_names_what_a_change_acts_on() {
    let mut life = Life::of(&["I need to descale the kettle.", "I love liquorice."]);
    for (said, label) in [("I finally descaled the kettle.", "task"), ("Please forget that I love liquorice.", "pref")]
    {
        assert_eq!(life.review(said).items[0].label(), label, "{said}");
    }
}

#[test]
fn a_document_follows_its_edits() {
    let mut life = Life::of(&[
        "I want to work on a proposal titled \"Harbour Lights Festival\". | Go on. | The main sponsors are the ferry company, the rowing club and the fish market.",
        "I need to update the proposal titled \"Harbour Lights Festival\". | Yes? | Please remove \"the rowing club\" from the sponsors.",
    ]);
    life.recalls("Write up the Harbour Lights Festival proposal", &["ferry company", "fish market"], &["rowing"]);
}

#[test]
fn forgetting_covers_the_source_and_its_echo() {
    let mut life = Life::of(&[
        "I take sertraline every morning. | Sertraline is best taken with food.",
        "Please forget what I said about sertraline.",
    ]);
    life.recalls("what medication do I take?", &[], &["ertraline"]);
    let now = life.now.clone();
    assert!(life.memories.search("sertraline", &now, 10, false).unwrap().is_empty());
}

#[test]
fn what_holds_never_names_what_it_ended() {
    let mut life = Life::of(&["I bank with Sampo.", "closed my Sampo account, im with Tallink Bank now"]);
    life.recalls("who do I bank with?", &["Tallink"], &["Sampo"]);
}

#[test]
fn people_with_similar_names_stay_apart() {
    let mut life = Life::of(&[
        "My cousin Jon is a pilot.",
        "My neighbour Joan is a florist.",
        "My cousin Jon has just become a flying instructor.",
    ]);
    life.recalls("what does Joan do?", &["florist"], &[]);
}

#[test]
fn yesterday_is_the_day_before_it_was_said() {
    let mut life = Life::of(&["I passed my driving test yesterday."]);
    life.now += 200.days();
    life.recalls("when did I pass my driving test?", &["2025-08-31"], &["yesterday"]);
}

#[test]
fn repeated_choices_become_an_insight_that_follows_its_evidence() {
    let mut life = Life::of(&["I love smoked trout.", "I really like smoked almonds.", "I love smoked cheese."]);
    let bank = life.memories.bank().unwrap();
    let evidence = bank
        .live()
        .find(|note| note.memory.text.starts_with("Tends to choose smoked"))
        .unwrap()
        .memory
        .evidence
        .clone();
    assert_eq!(evidence.len(), 3);
    life.memories.apply(crate::memory::Change::Forget, &evidence[..1]).unwrap();
    assert!(!life.listed().concat().contains("Tends"));
}

#[test]
fn a_daydream_is_no_fact_and_a_lament_no_instruction() {
    let mut life = Life::of(&[
        "if i was to buy a hotel in madeira what licence would i need",
        "got seasick on the ferry. every boat, every single time, I dont know why I bother. what settles a stomach",
    ]);
    let listed = life.listed().concat();
    assert!(listed.contains("seasick") && !listed.contains("madeira"), "{listed}");
    assert!(life.memories.bank().unwrap().live().all(|note| note.memory.form != crate::domain::Form::Instruction));
}

#[test]
fn a_tally_keeps_the_name_that_it_was_given() {
    let mut life = Life::of(&["please keep track of what I spend on the classroom. £12 on chalk today"]);
    assert!(life.listed().iter().any(|memory| memory.contains("classroom (chalk)")), "{:?}", life.listed());
}
