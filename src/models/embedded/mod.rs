//! A small chat model that runs in this process, for when no server is configured.

mod files;
mod llama;
mod template;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::{Context, Result, anyhow, ensure};

use self::files::Parts;
use super::chat::{ContextFull, Turn};
use super::hub::OnDownload;
use super::mlp::{argmax, sample, softmax};
use crate::settings;

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
pub const FALLBACK_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// A CPU reads too slowly for a longer prompt to be worth waiting for.
pub const MAX_CONTEXT: usize = 4096;
/// The prompt is read in pieces of this many tokens, so that stopping is prompt too.
const PIECE: usize = 64;
/// Tokens less likely than this share of the likeliest are never drawn.
const MIN_SHARE: f32 = 0.05;

pub struct Embedded {
    pub name: String,
    /// Why the default model was not used, if it was not.
    pub notice: Option<String>,
    parts: Parts,
    settings: settings::Embedded,
    /// The tokens whose keys and values the model holds.
    cached: Vec<u32>,
    /// Since it was loaded, with those that it wrote.
    pub tokens_read: usize,
}

impl Embedded {
    /// An empty name loads the default model or, failing that, the smaller fallback.
    pub fn load(name: &str, settings: &settings::Embedded, on_download: &OnDownload) -> Result<Self> {
        let load = |name: &str, notice| {
            let parts =
                files::load(name, on_download.clone()).with_context(|| format!("cannot load the model {name}"))?;
            anyhow::Ok(Self {
                name: name.to_owned(),
                notice,
                parts,
                settings: settings.clone(),
                cached: Vec::new(),
                tokens_read: 0,
            })
        };
        if !name.is_empty() {
            return load(name, None).map_err(|error| anyhow!("{error:#}. Check chat.model"));
        }
        load(DEFAULT_MODEL, None)
            .or_else(|error| load(FALLBACK_MODEL, Some(format!("Using the smaller {FALLBACK_MODEL}: {error:#}"))))
            .map_err(|error| anyhow!("{error:#}. Connect to the internet once, or set chat.base_url to a server"))
    }

    /// Calls `on_text` after every step, at times with no text, until the reply ends or it says to stop.
    pub fn reply(&mut self, turns: &[Turn], mut on_text: impl FnMut(&str) -> ControlFlow<()>) -> Result<()> {
        let prompt = self.fitted_prompt(turns)?;
        // At least one token is read again, for its logits.
        let shared =
            self.cached.iter().zip(&prompt[..prompt.len() - 1]).take_while(|(cached, token)| cached == token).count();
        self.cached.truncate(shared);
        let mut logits = Vec::new();
        for piece in prompt[shared..].chunks(PIECE) {
            logits = self.read(piece)?;
            if on_text("").is_break() {
                return Ok(());
            }
        }
        let (mut reply, mut sent) = (Vec::new(), 0);
        while reply.len() < self.settings.max_reply_tokens {
            let token = self.choose(logits, &reply);
            if self.parts.stop_tokens.contains(&token) {
                break;
            }
            reply.push(token);
            let text = self.parts.tokenizer.decode(&reply, true).map_err(|error| anyhow!(error))?;
            // A character can take several tokens; its first bytes wait for the rest.
            let whole = text.trim_end_matches('\u{fffd}');
            if on_text(whole.get(sent..).unwrap_or_default()).is_break() {
                break;
            }
            sent = sent.max(whole.len());
            logits = self.read(&[token])?;
        }
        Ok(())
    }

    fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let logits = self.parts.llama.forward(tokens, self.cached.len())?;
        self.cached.extend(tokens);
        self.tokens_read += tokens.len();
        Ok(logits)
    }

    /// The prompt's tokens, if they leave room for a reply.
    fn fitted_prompt(&self, turns: &[Turn]) -> Result<Vec<u32>> {
        let context = self.parts.llama.shape.context.min(MAX_CONTEXT);
        let room = context - self.settings.max_reply_tokens.min(context / 2);
        let encoding =
            self.parts.tokenizer.encode(self.parts.template.render(turns)?, false).map_err(|error| anyhow!(error))?;
        ensure!(!encoding.is_empty(), "the model's chat template gave an empty prompt");
        let advice = format!("the embedded model reads {room} tokens; shorten the message, or choose a server");
        ensure!(encoding.len() <= room, ContextFull { tokens: Some(context), advice });
        Ok(encoding.get_ids().to_vec())
    }

    /// Only the reply's own tokens are penalised: repeating a name from the prompt is the point of memory.
    fn choose(&self, mut logits: Vec<f32>, reply: &[u32]) -> u32 {
        let settings::Embedded { temperature, repetition_penalty, .. } = self.settings;
        for &token in reply.iter().rev().take(64).collect::<BTreeSet<_>>() {
            let logit = &mut logits[token as usize];
            *logit = if *logit > 0.0 { *logit / repetition_penalty } else { *logit * repetition_penalty };
        }
        let best = argmax(&logits);
        if temperature <= 0.0 {
            return best as u32;
        }
        let floor = logits[best] + MIN_SHARE.ln();
        let tempered: Vec<f32> =
            logits.iter().map(|&logit| if logit < floor { f32::NEG_INFINITY } else { logit / temperature }).collect();
        sample(&softmax(&tempered), &mut rand::rng()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Role;

    #[test]
    fn a_later_turn_reads_again_only_the_exchange_before_it() {
        let settings = settings::Embedded { temperature: 0.0, repetition_penalty: 1.1, max_reply_tokens: 1 };
        let mut model = Embedded::load(FALLBACK_MODEL, &settings, &(std::sync::Arc::new(drop) as OnDownload)).unwrap();
        let (mut turns, mut read) = (vec![Turn::new(Role::System, "Be brief.")], Vec::new());
        for _ in 0..4 {
            // The user state rides with the newest turn only, so each prompt parts from the last one there.
            let (asked, before) =
                (Turn::new(Role::User, "Notes: I live in Tartu.\nMy message: name a colour."), model.tokens_read);
            model.reply(&[&turns[..], &[asked]].concat(), |_| ControlFlow::Continue(())).unwrap();
            read.push(model.tokens_read - before);
            turns.extend([Turn::new(Role::User, "name a colour."), Turn::new(Role::Assistant, "Green.")]);
        }
        assert!(read[1] == read[3] && read[3] < model.cached.len() * 2 / 3, "{read:?} of {}", model.cached.len());
    }

    #[test]
    fn a_reused_cache_gives_the_same_reply_with_less_reading() {
        let settings = settings::Embedded { temperature: 0.0, repetition_penalty: 1.1, max_reply_tokens: 8 };
        let mut model = Embedded::load(FALLBACK_MODEL, &settings, &(std::sync::Arc::new(drop) as OnDownload)).unwrap();
        let system = Turn::new(Role::System, "You are a helpful assistant who gives short answers. ".repeat(20));
        let mut ask = |question: &str| {
            let (mut reply, mut steps) = (String::new(), 0);
            let on_text = |text: &str| {
                reply += text;
                steps += 1;
                ControlFlow::Continue(())
            };
            model.reply(&[system.clone(), Turn::new(Role::User, question)], on_text).unwrap();
            (reply, steps)
        };
        let (cold, cold_steps) = ask("What is the capital of France?");
        ask("Name a colour.");
        let (warm, warm_steps) = ask("What is the capital of France?");
        assert!(cold.contains("Paris"), "{cold}");
        assert_eq!(warm, cold);
        assert!(warm_steps + 3 <= cold_steps, "{warm_steps} steps after {cold_steps}");
    }
}
