//! The ledger categories that most people share.

/// What most people spend on. These stay categories of their own beside a tally such as "the allotment".
const EVERYDAY: &str = "coffee breakfast lunch dinner snacks takeaway groceries alcohol fuel parking taxi transport \
    clothing bills rent income savings subscription holiday";

pub fn is_everyday(category: &str) -> bool {
    EVERYDAY.split_whitespace().any(|name| category.ends_with(name))
}

pub fn is_distance(category: &str) -> bool {
    matches!(category, "running" | "walking" | "cycling" | "swimming" | "rowing" | "hiking")
}
