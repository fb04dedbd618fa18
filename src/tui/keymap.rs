//! `config/keys.toml` with the user's own keys laid over it.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::{Deserialize, Serialize};

use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Palette,
    Help,
    HidePanes,
    Memories,
    Sessions,
    Agenda,
    Ledger,
    Projects,
    Interrupt,
    Suspend,
    Send,
    Stop,
    NextPane,
    PreviousPane,
    NewLine,
    EarlierDraft,
    LaterDraft,
    ClearLine,
    UndoTyping,
    RedoTyping,
    Editor,
    NotSecret,
    Attach,
    PageUp,
    PageDown,
    EarlierReply,
    LaterReply,
    Retry,
    EditLast,
    CopyReply,
    CopyCode,
    Unfold,
    Prompt,
    Model,
    Remember,
    ForgetTopic,
    Recall,
    Undo,
    Incognito,
    End,
    Review,
    DeleteOrQuit,
    Quit,
    Back,
    Open,
    Helpful,
    Irrelevant,
    Edit,
    Forget,
    Purge,
    Redo,
    Retire,
    Restore,
    Approve,
    Kind,
    Pin,
    Private,
    #[serde(rename = "tier_1")]
    Tier1,
    #[serde(rename = "tier_2")]
    Tier2,
    #[serde(rename = "tier_3")]
    Tier3,
    TierAuto,
    Search,
    Filter,
    Mark,
    Merge,
    AsOf,
    StepBack,
    StepForward,
    Period,
    DetailDown,
    DetailUp,
    Flip,
    Accept,
    Up,
    Down,
    Top,
    Bottom,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Context {
    Chat,
    Pane,
    Browser,
    Memory,
    Sessions,
    Review,
    List,
    Dialog,
    #[default]
    Global,
}

/// The contexts that apply together, in the order of their hints. No key may mean two things within one of these.
pub type Mode = &'static [Context];

pub const CHAT: Mode = &[Context::Chat, Context::Global];
pub const PANE: Mode = &[Context::Pane, Context::Memory, Context::List, Context::Global];
pub const BROWSER: Mode = &[Context::Memory, Context::Browser, Context::List, Context::Global];
pub const SESSIONS: Mode = &[Context::Sessions, Context::Browser, Context::List, Context::Global];
pub const REVIEW: Mode = &[Context::Review, Context::List, Context::Global];
pub const DIALOG: Mode = &[Context::Dialog, Context::Global];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    #[serde(default)]
    pub context: Context,
    pub action: Action,
    #[serde(default)]
    pub keys: Vec<String>,
    pub command: Option<String>,
    /// What the command takes.
    pub argument: Option<String>,
    #[serde(skip_serializing)]
    pub hint: Option<String>,
    pub does: String,
}

pub struct Keymap(Vec<Binding>);

impl Binding {
    /// As a config file names it.
    fn name(&self) -> String {
        serde_json::json!(self.action).as_str().unwrap_or_default().to_owned()
    }

    pub fn usage(&self) -> Option<String> {
        Some(
            format!("{} {}", self.command.as_ref()?, self.argument.as_deref().unwrap_or_default())
                .trim_end()
                .to_owned(),
        )
    }

    /// Every way to ask for it.
    pub fn triggers(&self) -> Vec<String> {
        self.keys.iter().cloned().chain(self.usage()).collect()
    }
}

impl Keymap {
    pub fn load(own: &BTreeMap<String, BTreeMap<String, Vec<String>>>) -> Result<Self> {
        let table: BTreeMap<Context, Vec<Binding>> = toml::from_str(include_str!("../../config/keys.toml"))?;
        let placed = table
            .into_iter()
            .flat_map(|(context, bindings)| bindings.into_iter().map(move |binding| Binding { context, ..binding }));
        let mut keymap = Self(placed.collect());
        for (context, action, keys) in
            own.iter().flat_map(|(context, actions)| actions.iter().map(move |(action, keys)| (context, action, keys)))
        {
            let binding = keymap
                .0
                .iter_mut()
                .find(|binding| binding.context.to_string() == *context && binding.name() == *action);
            let binding = binding
                .with_context(|| format!("there is no action keys.{context}.{action}; the key reference lists them"))?;
            let is_typing = matches!(binding.context, Context::Chat | Context::Dialog | Context::Global);
            binding.keys = keys
                .iter()
                .map(|key| spelling(key, is_typing))
                .collect::<Result<_>>()
                .with_context(|| format!("keys.{context}.{action}"))?;
        }
        for mode in [CHAT, PANE, BROWSER, SESSIONS, REVIEW, DIALOG] {
            let mut taken: BTreeMap<&String, &Binding> = BTreeMap::new();
            for (key, binding) in
                keymap.within(mode).flat_map(|binding| binding.keys.iter().map(move |key| (key, binding)))
            {
                if let Some(other) = taken.insert(key, binding).filter(|other| other.action != binding.action) {
                    let [a, b] = [other, binding].map(|binding| format!("keys.{}.{}", binding.context, binding.name()));
                    bail!("`{key}` is bound to both {a} and {b}; give one of them other keys, or none with []");
                }
            }
        }
        Ok(keymap)
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.0
    }

    pub fn within(&self, mode: Mode) -> impl Iterator<Item = &Binding> {
        mode.iter().flat_map(|&context| self.0.iter().filter(move |binding| binding.context == context))
    }

    pub fn action(&self, mode: Mode, key: KeyEvent) -> Option<Action> {
        let name = name(key)?;
        self.within(mode).find(|binding| binding.keys.contains(&name)).map(|binding| binding.action)
    }

    /// Its first key or else its command, for telling the user.
    pub fn trigger(&self, mode: Mode, action: Action) -> String {
        let binding = self.within(mode).chain(&self.0).find(|binding| binding.action == action);
        binding.and_then(|binding| binding.triggers().into_iter().next()).unwrap_or_else(|| "the palette".to_owned())
    }

    /// A Markdown table for each context.
    pub fn reference(&self) -> String {
        let table = |bindings: &[Binding]| {
            let row = |binding: &Binding| {
                let triggers: Vec<String> = binding.triggers().iter().map(|trigger| format!("`{trigger}`")).collect();
                format!("\n| {} | {} | `{}` |", triggers.join(" "), binding.does, binding.name())
            };
            format!(
                "## {}\n\n| Keys | Does | Action |\n|---|---|---|{}",
                bindings[0].context,
                bindings.iter().map(row).collect::<String>()
            )
        };
        self.0.chunk_by(|a, b| a.context == b.context).map(table).collect::<Vec<_>>().join("\n\n")
    }
}

/// A key as the table writes it.
fn name(key: KeyEvent) -> Option<String> {
    let held = |modifier| key.modifiers.contains(modifier);
    let (shifted, base) = match key.code {
        KeyCode::Char(' ') => (false, "space".to_owned()),
        // Most terminals send the same byte for all of these.
        KeyCode::Char('7' | '/' | '-') if held(KeyModifiers::CONTROL) => (false, "_".to_owned()),
        KeyCode::Char(c) if held(KeyModifiers::SHIFT) => (false, c.to_uppercase().to_string()),
        KeyCode::Char(c) => (false, c.to_string()),
        KeyCode::BackTab => (true, "tab".to_owned()),
        KeyCode::F(number) => (held(KeyModifiers::SHIFT), format!("f{number}")),
        KeyCode::Modifier(_) => return None,
        code => (held(KeyModifiers::SHIFT), format!("{code:?}").to_lowercase()),
    };
    let prefixes = [(held(KeyModifiers::CONTROL), "ctrl-"), (held(KeyModifiers::ALT), "alt-"), (shifted, "shift-")];
    Some(prefixes.into_iter().filter(|prefix| prefix.0).map(|prefix| prefix.1).collect::<String>() + &base)
}

/// "Ctrl+Shift+Up" as the table would write it.
fn spelling(written: &str, is_typing: bool) -> Result<String> {
    let key = pattern!(
        r"(?i)^((?:(?:ctrl|alt|shift)[-+])*)(.|f[0-9]{1,2}|enter|esc|tab|space|backspace|delete|insert|home|end|page(?:up|down)|up|down|left|right)$"
    );
    let found = key
        .captures(written)
        .with_context(|| format!("`{written}` is no key; write one like \"ctrl-s\", \"alt-enter\", \"f5\" or \"x\""))?;
    let (held, is_character) = (found[1].to_lowercase(), found[2].chars().count() == 1);
    let base = match (is_character, held.contains("shift"), held.contains("ctrl")) {
        (true, true, _) => found[2].to_uppercase(),
        (true, false, false) => found[2].to_owned(),
        _ => found[2].to_lowercase(),
    };
    let prefixes: String = ["ctrl-", "alt-", "shift-"]
        .into_iter()
        .filter(|prefix| held.contains(&prefix[..3]) && !(is_character && *prefix == "shift-"))
        .collect();
    ensure!(
        !(is_typing && prefixes.is_empty() && (is_character || base == "space")),
        "`{written}` is needed for typing there; add ctrl- or alt-"
    );
    Ok(prefixes + &base)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rebound(action: &str, key: &str) -> Result<Keymap> {
        Keymap::load(&[("chat".to_owned(), [(action.to_owned(), vec![key.to_owned()])].into())].into())
    }

    #[test]
    fn a_rebound_key_replaces_the_default() {
        let keymap = rebound("retry", "Ctrl+S").unwrap();
        let pressed = |letter| keymap.action(CHAT, KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL));
        assert_eq!((pressed('s'), pressed('r')), (Some(Action::Retry), None));
    }

    #[test]
    fn a_conflict_or_a_mistake_is_named() {
        let error = |action, key| format!("{:#}", rebound(action, key).err().unwrap());
        assert!(error("retry", "f1").contains("`f1` is bound to both keys.chat.retry and keys.global.help"));
        assert!(error("retry", "r").contains("needed for typing"));
        assert!(error("retry", "hyper-r").contains("is no key"));
        assert!(error("rerty", "f5").contains("no action keys.chat.rerty"));
    }

    #[test]
    fn the_key_reference_is_up_to_date() {
        let reference = Keymap::load(&BTreeMap::new()).unwrap().reference();
        assert!(
            include_str!("../../docs/keys.md").contains(&reference),
            "paste `tierce config --keys` into docs/keys.md"
        );
    }
}
