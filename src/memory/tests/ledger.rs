use super::*;

#[test]
fn the_ledger_is_exact_corrected_and_keeps_currencies_apart() {
    let mut life = Life::of(&[
        "My lunch budget is €30 a week.",
        "lunch 12,50€",
        "spent €41 on lunch | Logged. | sorry, that was 14, not 41",
        "I paid $9 for lunch.",
    ]);
    life.recalls("how much did I spend on lunch this week?", &["€26.50 (2 entries)", "$9.00"], &["41"]);
    life.recalls("am I within my lunch budget?", &["€3.50 left"], &[]);
    life.recalls("how much did I spend on lunch this week? | and yesterday?", &["$9.00"], &["26.50"]);
}

#[test]
fn an_unreviewed_session_already_counts() {
    let mut life = Life::of(&["I ran 5 km today."]);
    life.review("I ran 2 miles today.");
    life.recalls("how many km have I run this week?", &["8.22 km"], &[]);
    assert_eq!(life.listed().len(), 1);
}

#[test]
fn a_tally_gathers_its_amounts_and_leaves_everyday_ones_alone() {
    let mut life = Life::of(&[
        "Please keep track of my aquarium spending. Today a filter for £21.50.",
        "gravel and two ferns, £8.25, for the aquarium",
        "lunch £6.40",
        "more gravel £4.00",
    ]);
    life.recalls("how much have I spent on the aquarium?", &["£33.75 (3 entries)"], &[]);
    life.recalls("how much have I spent on gravel?", &["£12.25 (2 entries)"], &[]);
}

#[test]
fn a_report_counts_whatever_talk_is_around_it_and_replaces_no_goal() {
    let mut life = Life::of(&[
        "My taxi budget is $90 a week.",
        "Funny you say that, I just paid $17.30 for a taxi, so I am trying to walk more.",
    ]);
    life.says(&["I paid $13.70 for the taxi, not $17.30."]);
    life.recalls("am I within my taxi budget?", &["$76.30 left"], &[]);
}

#[test]
fn prices_with_no_currency_never_mix_with_hours_or_other_purchases() {
    let mut life = Life::of(&[
        "tracking my bus fares from now. today 3.40",
        "worked 2.5 hours overtime today",
        "bus 2.80",
        "bought a novel for 14.50",
    ]);
    life.recalls("how much have I spent on the bus?", &["6.2 (2 entries)"], &["hours"]);
}
