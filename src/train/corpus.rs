//! Reads the training text. `assets/training/README.md` gives its format.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::domain::Area;
use crate::models::reader::{Act, Mark};
use crate::text::pattern;

#[derive(Clone, Debug)]
pub struct Tag {
    /// Where its clause starts in the plain text.
    pub start: usize,
    pub act: Act,
    pub central: bool,
    pub areas: Vec<Area>,
    pub subject: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Tagged {
    pub text: String,
    pub tags: Vec<Tag>,
    pub marks: Vec<(Mark, Range<usize>)>,
}

impl Tagged {
    pub fn parse(line: &str) -> Result<Self> {
        let mut tagged = Self::default();
        let mut from = 0;
        let markup = pattern!(
            r"\[(?P<act>[a-z]+)(?P<central>!)?(?::(?P<areas>[a-z, ]*))?(?::(?P<subject>[^\]]*))?\] ?|\{(?:(?P<mark>old|who|when|part):)?(?P<span>[^{}]*)\}"
        );
        for found in markup.captures_iter(line) {
            tagged.text += &line[from..found.get_match().start()];
            from = found.get_match().end();
            let start = tagged.text.len();
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            if found.name("span").is_some() {
                tagged.text += part("span");
                tagged.marks.push((part("mark").parse().unwrap_or(Mark::Thing), start..tagged.text.len()));
                continue;
            }
            let areas = part("areas").split(',').map(str::trim).filter(|area| !area.is_empty());
            tagged.tags.push(Tag {
                start,
                act: part("act").parse().with_context(|| format!("`{}` is no act", part("act")))?,
                central: found.name("central").is_some(),
                areas: areas
                    .map(|area| area.parse().with_context(|| format!("`{area}` is no area")))
                    .collect::<Result<_>>()?,
                subject: Some(part("subject").trim().to_owned()).filter(|subject| !subject.is_empty()),
            });
        }
        tagged.text += &line[from..];
        if tagged.tags.first().is_none_or(|tag| tag.start > 0) {
            bail!("the line does not start with a tag");
        }
        Ok(tagged)
    }
}

/// The lines of `messages/`, each of which has been checked to parse.
pub fn messages(folder: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for (name, text) in files(&folder.join("messages"))? {
        for (index, line) in
            text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            Tagged::parse(line).with_context(|| format!("{name}, line {}", index + 1))?;
            lines.push(line.to_owned());
        }
    }
    Ok(lines)
}

/// The blocks of a folder, each line split into its key and its text.
pub fn blocks(folder: &Path) -> Result<Vec<Vec<(String, String)>>> {
    let keyed = |line: &str| {
        line.split_once(' ').map(|(key, text)| (key.trim_end_matches(':').to_owned(), text.trim().to_owned()))
    };
    let mut blocks: Vec<Vec<_>> = Vec::new();
    for (_, text) in files(folder)? {
        blocks.extend(
            text.split("\n\n")
                .map(|block| block.lines().filter(|line| !line.starts_with('#')).filter_map(keyed).collect()),
        );
    }
    blocks.retain(|block| !block.is_empty());
    Ok(blocks)
}

/// In name order, so that training is reproducible.
fn files(folder: &Path) -> Result<Vec<(String, String)>> {
    let entries = std::fs::read_dir(folder)
        .with_context(|| format!("cannot read {}; run this from the repository's root", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    paths.into_iter().map(|path| Ok((path.display().to_string(), std::fs::read_to_string(path)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_gives_plain_text_and_its_labels() {
        let tagged = Tagged::parse("[chat] oh, [fact!:pets:pet] {who:my cat} is {Fig}").unwrap();
        assert_eq!(tagged.text, "oh, my cat is Fig");
        assert_eq!((tagged.tags[1].start, tagged.tags[1].act, tagged.tags[1].central), (4, Act::Fact, true));
        assert_eq!(tagged.marks, [(Mark::Who, 4..10), (Mark::Thing, 14..17)]);
    }

    #[test]
    fn all_the_training_text_parses() {
        assert!(messages(&Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/training")).unwrap().len() > 5000);
    }
}
