//! Finds keys, passwords and card numbers, so that they are neither stored nor sent.

use std::ops::Range;

use super::{dates, pattern};

pub const MASK: &str = "[secret]";

/// The secrets in `text`, in order and without overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    // The first frame asks this of an empty draft, and should not wait for the patterns to compile.
    if text.is_empty() {
        return Vec::new();
    }
    let shaped = pattern!(concat!(
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
        r"|\b(?:sk|pk|rk|gsk|hf|ghp|gho|ghs|github_pat|glpat|xox[abprs]|npm|pypi)[-_][A-Za-z0-9_-]{16,}",
        r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[A-Za-z0-9_-]{30,}|\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+",
    ));
    let mut found: Vec<Range<usize>> = shaped.find_iter(text).map(|secret| secret.range()).collect();
    let carried = pattern!(r"(?i)\bbearer\s+([a-z0-9._~+/=-]{16,})|://[^\s:/@]+:([^\s@/]+)@");
    found.extend(
        carried.captures_iter(text).filter_map(|place| place.get(1).or(place.get(2))).map(|secret| secret.range()),
    );
    let paired = pattern!(
        r"(?i)\b(?:log-?in|sign-?in|credentials|creds)(?: [\w'’]+){0,7}?(?: is| are|:) \S+ / (\S{3,}[^\s.,;?])"
    );
    found.extend(paired.captures_iter(text).filter_map(|place| place.get(1)).map(|secret| secret.range()));
    let digits = pattern!(r"\b[2-6](?:[ -]?[0-9]){12,18}\b").find_iter(text);
    found.extend(digits.filter(|number| passes_luhn(number.as_str())).map(|number| number.range()));
    found.extend(announced(text));
    // However the sentence goes, a code soon after one of these words is the secret itself.
    let nearby = pattern!(
        r"(?i)\b(?:pin|pw|passcode|password|passphrase)(?: [\p{L}'’]+){1,7}?:? ([\w!@#%&*-]*[0-9][\w!@#%&*-]*)"
    );
    let codes = nearby
        .captures_iter(text)
        .filter_map(|place| place.get(1))
        .filter(|code| code.len() >= 6 && !dates::spans(code.as_str()).contains(&(0..code.len())));
    found.extend(codes.map(|code| code.range()));
    found.retain(|secret| text[secret.clone()] != *MASK);
    found.sort_by_key(|secret| secret.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

/// The text with each secret replaced, and how many there were.
pub fn mask(text: &str) -> (String, usize) {
    let secrets = find(text);
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for secret in &secrets {
        masked += &text[from..secret.start];
        masked += MASK;
        from = secret.end;
    }
    (masked + &text[from..], secrets.len())
}

/// Values that the words before them call a secret: "the wifi password is …", `API_TOKEN=…`.
fn announced(text: &str) -> impl Iterator<Item = Range<usize>> {
    let statement = pattern!(concat!(
        r"(?i)(?:(?P<before>[a-z]+)[ _-])?(?:\b|_)(?P<noun>pass(?:word|phrase|code|wd)?|pwd?|pin|code|combination|combo|(?:api)?key|token|secret|cv[vc]|ssn|",
        r"(?:security|insurance|account|passport|card|pin) (?:number|no))",
        r#"(?:(?: (?:for|to|on|of|at|in)(?: [\w'’]+){1,6}?)?(?P<link>["']?\s*[:=]\s*| (?:is|was|to)(?: now| still)?:? |['’]?s |, it['’]?s )| )"#,
        r#"(?:"(?P<double>[^"\n]{3,200})"|'(?P<single>[^'\n]{3,200})'|(?P<bare>[0-9]+(?:[ -][0-9]{2,})+\b|[^\s"']{3,200}))"#,
    ));
    let mut from = 0;
    let statements = std::iter::from_fn(move || {
        let found = statement.captures_at(text, from)?;
        // The next search starts at this value, which may itself be the noun: "secret key is …".
        from = found.name("noun")?.end();
        Some(found)
    });
    statements.filter_map(|found| {
        let word = |name| found.name(name).map_or(String::new(), |word| word.as_str().to_lowercase());
        let (before, noun, link) = (word("before"), word("noun"), word("link"));
        let quoted = found.name("double").or(found.name("single"));
        let value = quoted.or(found.name("bare"))?;
        let secret = value.as_str().trim_end_matches(['.', ',', ';', '?', ')']);
        let digits = secret.chars().filter(char::is_ascii_digit).count();
        let is_code = secret == MASK || secret.starts_with(['$', '<', '{']) || secret.contains(['(', '[']) || secret.contains("::");
        let is_secret = match noun.as_str() {
            "password" | "passphrase" | "passwd" | "pwd" | "pw" => {
                let ordinary = pattern!(concat!(
                    r"(?i)^(?:\w+(?:ed|ing|ly)|wrong|weak|strong|(?:in)?correct|(?:in)?valid|safe|secure|long|short|fine|good|bad|blank|",
                    r"empty|enough|same|different|old|new|hard|easy|best|better|something|never|always|right|managers?|reset|str(?:ing)?)$"
                ));
                let word = super::words::is_function_word(&super::words::fold(secret)) || ordinary.is_match(secret);
                let plain = !link.is_empty() && link.trim() != "to" && link.trim() != "s" && !word;
                digits > 0 || quoted.is_some() || plain
            }
            "key" | "apikey" | "token" | "secret" | "pass" => {
                secret.len() >= 8 && digits >= 2 && secret.chars().any(char::is_alphabetic) || link.contains('=') && secret.len() >= 16
            }
            _ => {
                let public = pattern!(r"^(?:error|exit|status|return|response|http|fault|post|postal|zip|area|country|dialling|tax|sort|source|colou?r|hex|course|module|product|promo|discount|of|this|gpio)$");
                digits >= 3 && !public.is_match(&before) && (!link.is_empty() || digits == secret.len())
            }
        };
        (is_secret && !is_code).then(|| value.start()..value.start() + secret.len())
    })
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    digits
        .enumerate()
        .map(|(place, digit)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 })
        .sum::<u32>()
        % 10
        == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked() {
        for (text, masked) in [
            ("export STRIPE_SECRET_KEY=abc123def456ghi", "export STRIPE_SECRET_KEY=[secret]"),
            ("the wifi password is marmalade, why no signal?", "the wifi password is [secret], why no signal?"),
            ("code for the bike lock is 4471.", "code for the bike lock is [secret]."),
            ("my secret key is zz11yy22xx33", "my secret key is [secret]"),
            ("pay with 4111 1111 1111 1111 please", "pay with [secret] please"),
            ("postgres://app:hunter2@db/main", "postgres://app:[secret]@db/main"),
            (r#"{"password": "open sesame"}"#, r#"{"password": "[secret]"}"#),
            ("our login for the portal is desk4 / plum-tree-90.", "our login for the portal is desk4 / [secret]."),
            ("try sk-test0000000000000000000", "try [secret]"),
        ] {
            assert_eq!(mask(text), (masked.to_owned(), 1));
            assert_eq!(mask(masked).1, 0);
        }
    }

    #[test]
    fn ordinary_talk_is_left_alone() {
        for text in [
            "my password is too weak, which password manager is best?",
            "the error code is 404 and my zip code is 94110",
            "the key is consistency",
            "the login route is api/session",
            "let token = lexer.next_token();",
            "order 4111 1111 1111 1112 has shipped",
        ] {
            assert_eq!(mask(text).0, text);
        }
    }
}
