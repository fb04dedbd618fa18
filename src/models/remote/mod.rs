//! Any OpenAI-compatible server, through async-openai. Replies are read as loose JSON, since servers differ in the
//! details. No temperature or length limit is sent, since each is refused by some models.

mod failure;
mod thinking;
mod transport;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::failure::Failure;
use self::thinking::Splitter;
use self::transport::Transport;
use super::chat::{Piece, Turn};
use crate::settings::{Network, Server};

/// Several times the longest answer that any model writes. Past it the model is looping.
const MOST_REPLY_BYTES: usize = 2_000_000;

/// How many replies this process has asked any server for.
pub static REQUESTS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone)]
pub struct Remote {
    transport: Transport,
    network: Network,
    /// The section of the settings that names this server, for advice.
    section: &'static str,
    model: Arc<OnceCell<String>>,
    /// How many ways of asking for JSON this server has refused so far.
    refused_formats: Arc<AtomicUsize>,
    calls: Arc<AtomicUsize>,
}

impl Remote {
    pub fn new(server: &Server, network: Network, section: &'static str) -> Result<Self> {
        Ok(Self {
            transport: Transport::new(server, network)?,
            model: Arc::new(OnceCell::new_with(Some(server.model.clone()).filter(|model| !model.is_empty()))),
            refused_formats: Arc::default(),
            calls: Arc::default(),
            network,
            section,
        })
    }

    /// The models that it offers, in its own order.
    pub async fn models(&self) -> Result<Vec<String>> {
        let listed = self.transport.client(false).models().list_byot::<Value>().await.map_err(Failure::from);
        let listed =
            listed.and_then(|body| Failure::within(&body).map(|()| body)).map_err(|failure| self.explain(failure))?;
        let models = listed["data"].as_array().or(listed.as_array()).into_iter().flatten();
        Ok(models.filter_map(|model| Some(model["id"].as_str()?.trim_start_matches("models/").to_owned())).collect())
    }

    /// Hands over each piece of the reply as it arrives.
    pub async fn stream(&self, turns: &[Turn], mut emit: impl FnMut(Piece)) -> Result<()> {
        let mut request = json!({"model": self.model().await, "messages": turns, "stream": true});
        let (mut tries, mut sent_reasoning) = (0, false);
        loop {
            let (mut splitter, mut begun) = (Splitter::default(), false);
            let mut watched = |piece| {
                begun = true;
                emit(piece)
            };
            let outcome = self.stream_once(&request, &mut splitter, &mut watched).await;
            splitter.finish(&mut watched);
            match outcome {
                Ok(()) => return Ok(()),
                Err(failure) if begun => return Err(self.explain(failure)),
                // DeepSeek can insist on the field, though reasoning is not kept.
                Err(failure) if !sent_reasoning && failure.objects_to(&["reasoning_content"]) => {
                    let replies = request["messages"]
                        .as_array_mut()
                        .into_iter()
                        .flatten()
                        .filter(|turn| turn["role"] == "assistant");
                    replies.for_each(|reply| reply["reasoning_content"] = "".into());
                    sent_reasoning = true;
                }
                Err(failure) => self.wait(failure, &mut tries, &mut emit).await?,
            }
        }
    }

    /// One answer in the shape of `schema`. Steps down to plain JSON mode, then to no format, where the server refuses.
    pub async fn structured(&self, turns: &[Turn], schema: &Value) -> Result<String> {
        let formats = [
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}}),
            json!({"type": "json_object"}),
        ];
        let (client, mut tries) = (self.transport.client(false), 0);
        loop {
            let refused = self.refused_formats.load(Ordering::Relaxed);
            let mut request = json!({"model": self.model().await, "messages": turns});
            formats.get(refused).into_iter().for_each(|format| request["response_format"] = format.clone());
            self.calls.fetch_add(1, Ordering::Relaxed);
            REQUESTS.fetch_add(1, Ordering::Relaxed);
            let reply = client.chat().create_byot::<_, Value>(request).await.map_err(Failure::from);
            match reply.and_then(|reply| Failure::within(&reply).map(|()| reply)) {
                Err(failure)
                    if refused < formats.len()
                        && failure.objects_to(&["format", "schema", "json_", "json mode", "grammar"]) =>
                {
                    self.refused_formats.store(refused + 1, Ordering::Relaxed)
                }
                Err(failure) => self.wait(failure, &mut tries, &mut drop).await?,
                Ok(reply) => {
                    // LM Studio can leave the answer among the reasoning.
                    let message = &reply["choices"][0]["message"];
                    let mut texts =
                        ["content", "reasoning_content"].into_iter().filter_map(|field| message[field].as_str());
                    return Ok(texts.find(|text| !text.trim().is_empty()).unwrap_or_default().to_owned());
                }
            }
        }
    }

    /// A vector for each text, in order.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let (client, mut tries) = (self.transport.client(false), 0);
        let request = json!({"model": self.model().await, "input": texts});
        let mut reply = loop {
            let reply = client.embeddings().create_byot::<_, Value>(request.clone()).await.map_err(Failure::from);
            match reply.and_then(|reply| Failure::within(&reply).map(|()| reply)) {
                Ok(reply) => break reply,
                Err(failure) => self.wait(failure, &mut tries, &mut drop).await?,
            }
        };
        let unusable =
            || format!("{} did not give one vector for each text; check embedding.model", self.transport.base_url);
        let rows = reply.get_mut("data").and_then(Value::as_array_mut).with_context(unusable)?;
        rows.sort_by_key(|row| row["index"].as_u64());
        let vectors = rows.iter().map(|row| serde_json::from_value(row["embedding"].clone()));
        let vectors: Vec<Vec<f32>> = vectors.collect::<Result<_, _>>().with_context(unusable)?;
        ensure!(vectors.len() == texts.len() && vectors.iter().all(|vector| !vector.is_empty()), unusable());
        Ok(vectors)
    }

    /// A handle on the same server whose count of calls starts at nought.
    pub fn counting(&self) -> Self {
        Self { calls: Arc::default(), ..self.clone() }
    }

    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }

    /// The one that is set or else the first that is listed. A server that lists none may not need a name.
    async fn model(&self) -> &str {
        let first = || async { self.models().await?.into_iter().find(|name| !name.contains("embed")).context("none") };
        self.model.get_or_try_init(first).await.map_or("default", String::as_str)
    }

    async fn stream_once(
        &self,
        request: &Value,
        splitter: &mut Splitter,
        emit: &mut impl FnMut(Piece),
    ) -> Result<(), Failure> {
        REQUESTS.fetch_add(1, Ordering::Relaxed);
        let client = self.transport.client(true);
        let mut chunks =
            match client.chat().create_stream_byot::<_, Value>(request.clone()).await.map_err(Failure::from) {
                Err(Failure::Answered(whole)) if whole.status == 200 => {
                    // Some servers ignore the request for a stream.
                    let body: Value = serde_json::from_str(&whole.body).unwrap_or_default();
                    let text = body["choices"][0]["message"]["content"].as_str().ok_or(Failure::Answered(whole))?;
                    splitter.push(text, emit);
                    return Ok(());
                }
                chunks => chunks?,
            };
        let (mut finished, mut has_text, mut bytes, mut heard) = (false, false, 0, Instant::now());
        while let Some(chunk) = chunks.next().await {
            let chunk = match chunk.map_err(Failure::from) {
                Err(_) if finished => break,
                Err(_) if client.config().was_cut_off() => return Err(Failure::Endless),
                Err(_) if heard.elapsed().as_secs() >= self.network.silence_seconds.get().into() => {
                    return Err(Failure::Silent);
                }
                Err(Failure::Answered(blank)) if blank.body.trim().is_empty() => continue,
                chunk => chunk?,
            };
            heard = Instant::now();
            let (choice, delta) = (&chunk["choices"][0], &chunk["choices"][0]["delta"]);
            let first = |fields: [&str; 2]| {
                fields.map(|field| text_of(&delta[field])).into_iter().find(|text| !text.is_empty()).unwrap_or_default()
            };
            let (text, reasoning) = (first(["content", "refusal"]), first(["reasoning", "reasoning_content"]));
            (bytes, has_text) = (bytes + text.len() + reasoning.len(), has_text || !text.is_empty());
            (!reasoning.is_empty()).then(|| emit(Piece::Reasoning(reasoning)));
            splitter.push(&text, emit);
            chunk["usage"]["total_tokens"].as_u64().inspect(|&tokens| emit(Piece::Usage(tokens as usize)));
            Failure::within(&chunk)?;
            match choice["finish_reason"].as_str().unwrap_or("") {
                _ if bytes > MOST_REPLY_BYTES => {
                    return Err(Failure::Endless);
                }
                "" => {}
                reason @ ("error" | "abort" | "repetition" | "insufficient_system_resource" | "content_filter") => {
                    return Err(Failure::under_success(format!("the reply was stopped ({reason})")));
                }
                reason => {
                    (reason == "length").then(|| emit(Piece::CutShort));
                    finished = true;
                }
            }
        }
        // `[DONE]` and a closed connection look the same from here, so only a finish reason shows a whole reply.
        match (finished, has_text) {
            (true, true) => Ok(()),
            (false, _) if bytes > 0 => Err(Failure::BrokeOff),
            _ => Err(Failure::under_success("an empty reply".to_owned())),
        }
    }

    /// Counts down to the next try, or gives up.
    async fn wait(&self, failure: Failure, tries: &mut u8, emit: &mut impl FnMut(Piece)) -> Result<()> {
        let Some((wait, cause)) = failure.wait(*tries).filter(|_| *tries < self.network.retries) else {
            return Err(self.explain(failure));
        };
        *tries += 1;
        for seconds in (1..=wait.as_secs()).rev() {
            emit(Piece::Waiting { cause: cause.clone(), seconds });
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(())
    }

    fn explain(&self, failure: Failure) -> anyhow::Error {
        failure.explain(&self.transport, self.section)
    }
}

/// A string, or the `text` of a list of parts.
fn text_of(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect()
}
