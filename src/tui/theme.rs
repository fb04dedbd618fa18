//! The styles of `config/themes.toml`.

use std::collections::BTreeMap;

use ratatui::style::{Modifier, Style};
use serde::{Deserialize, Deserializer};

use crate::settings::ThemeName;

#[derive(Clone, Copy, Deserialize)]
pub struct Theme {
    #[serde(deserialize_with = "style")]
    pub accent: Style,
    #[serde(deserialize_with = "style")]
    pub assistant: Style,
    #[serde(deserialize_with = "style")]
    pub muted: Style,
    #[serde(deserialize_with = "style")]
    pub selected: Style,
    #[serde(deserialize_with = "style")]
    pub good: Style,
    #[serde(deserialize_with = "style")]
    pub warning: Style,
    #[serde(deserialize_with = "style")]
    pub bad: Style,
    #[serde(deserialize_with = "style")]
    pub code: Style,
    #[serde(deserialize_with = "style")]
    pub keyword: Style,
    #[serde(deserialize_with = "style")]
    pub string: Style,
    #[serde(deserialize_with = "style")]
    pub number: Style,
    #[serde(deserialize_with = "style")]
    pub function: Style,
}

impl Theme {
    /// With `NO_COLOR` it is the terminal's own theme without its colours, since that one does not rest on them.
    pub fn named(name: ThemeName) -> Self {
        let themes: BTreeMap<ThemeName, Self> =
            toml::from_str(include_str!("../../config/themes.toml")).expect("the built-in themes are valid");
        themes[if is_colourless() { &ThemeName::Terminal } else { &name }]
    }
}

fn is_colourless() -> bool {
    std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
}

fn style<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Style, D::Error> {
    let (text, mut style, mut is_background) = (String::deserialize(deserializer)?, Style::new(), false);
    for word in text.split(' ') {
        match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style = style.add_modifier(modifier),
            None if word == "on" => is_background = true,
            None if is_colourless() => {}
            None => {
                let colour = Some(word.parse().map_err(serde::de::Error::custom)?);
                *if is_background { &mut style.bg } else { &mut style.fg } = colour;
            }
        }
    }
    Ok(style)
}
