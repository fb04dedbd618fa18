//! Reads JSON one record at a time, whether the file is JSON Lines, an array, or an array under a key.

use std::fmt;
use std::io::BufRead;

use anyhow::{Result, anyhow};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::text::{decode, pattern};

/// Keys under which an export keeps its list of records.
const LISTS: [&str; 4] = ["conversations", "results", "memories", "sessions"];

/// Takes a record's place in its file, and the record or what is wrong with it.
pub type OnRecord<'a> = &'a mut dyn FnMut(String, Result<Value>) -> Result<()>;

/// In JSON Lines a broken line costs only itself. In one document, a break ends the reading there.
pub fn read(start: &str, text: &mut dyn BufRead, on_record: OnRecord) -> Result<()> {
    let start = start.trim_start();
    let first_line_is_whole =
        start.find(['\n', '\r']).is_some_and(|end| pattern!(r#"^[^\[{]|^\{.*["}]"#).is_match(&start[..end]));
    if !first_line_is_whole || (start.starts_with('{') && !pattern!(r#"[\r\n]\s*(?:\{\s*"|\z)"#).is_match(start)) {
        return document(serde_json::Deserializer::from_reader(text), None, on_record);
    }
    for (line, number) in text.split(b'\n').zip(1..) {
        // A lone carriage return ends a line too; inside JSON strings it is always escaped.
        for line in decode(&line?).split('\r').map(str::trim).filter(|line| !line.is_empty()) {
            document(serde_json::Deserializer::from_str(line.trim_start_matches('\u{feff}')), Some(number), on_record)?;
        }
    }
    Ok(())
}

fn document<'de, R: serde_json::de::Read<'de>>(
    mut json: serde_json::Deserializer<R>,
    line: Option<usize>,
    on_record: OnRecord,
) -> Result<()> {
    let mut records = Records { on_record, line, count: 0, failure: None };
    // Pretty-printed values may follow one another, as `jq` writes them.
    while json.end().is_err() {
        let Err(error) = (&mut records).deserialize(&mut json) else { continue };
        if let Some(failure) = records.failure {
            return Err(failure);
        }
        let cause = match (error.is_eof(), line) {
            _ if error.is_io() => return Err(error.into()),
            (true, None) => anyhow!("the file ends too soon, as a download that was cut short does"),
            (true, Some(_)) => anyhow!("the JSON ends too soon; the file needs one whole record a line"),
            (false, None) => anyhow!("the JSON breaks at column {}, and nothing after that was read", error.column()),
            (false, Some(_)) => anyhow!("the JSON breaks at column {}", error.column()),
        };
        return (records.on_record)(format!("line {}", line.unwrap_or(error.line())), Err(cause));
    }
    Ok(())
}

struct Records<'a> {
    on_record: OnRecord<'a>,
    line: Option<usize>,
    count: usize,
    /// Why `on_record` stopped the reading, which serde's errors cannot carry.
    failure: Option<anyhow::Error>,
}

impl Records<'_> {
    fn give<E: Error>(&mut self, record: Result<Value>) -> Result<(), E> {
        self.count += 1;
        let place = self.line.map_or_else(|| format!("record {}", self.count), |line| format!("line {line}"));
        (self.on_record)(place, record).map_err(|failure| {
            self.failure = Some(failure);
            E::custom("stopped")
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Records<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Records<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            self.give(parse(&item))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (mut fields, mut had_list) = (Ok(Map::new()), false);
        while let Some(key) = entries.next_key::<String>()? {
            let is_record = fields.as_ref().is_ok_and(|fields: &Map<_, _>| {
                ["id", "started", "messages"].iter().any(|key| fields.contains_key(*key))
            });
            if LISTS.contains(&key.as_str()) && !is_record {
                had_list = true;
                entries.next_value_seed(&mut *self)?;
                continue;
            }
            let value = parse(&entries.next_value::<Box<RawValue>>()?);
            fields = fields.and_then(|mut fields| value.map(|value| fields.insert(key, value)).map(|_| fields));
        }
        if had_list { Ok(()) } else { self.give(fields.map(Value::Object)) }
    }
}

/// JavaScript cuts strings between the halves of an emoji, and the half that is left is not valid JSON text.
fn parse(raw: &RawValue) -> Result<Value> {
    serde_json::from_str(raw.get()).or_else(|_| {
        let escapes = pattern!(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})");
        let mended = escapes.replace_all(raw.get(), |found: &regex::Captures| {
            found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned()
        });
        serde_json::from_str(&mended).map_err(|error| match error.to_string() {
            cause if cause.starts_with("recursion limit") => anyhow!("its JSON is nested more than 128 deep"),
            cause => anyhow!(cause),
        })
    })
}
