//! A scripted OpenAI-compatible server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub enum Reply {
    Text(String),
    /// Streams this much and then says no more until the client hangs up.
    Stalled(&'static str),
    /// Streams this much and closes without finishing.
    Cut(&'static str),
    /// Sends this again and again.
    Endless(String),
    Refusal(u16, &'static str),
    /// The status with any further header lines, the content type, and the body exactly as given.
    Raw(&'static str, &'static str, String),
}

#[derive(Clone)]
pub struct Request {
    pub headers: String,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn saying(text: &'static str) -> Self {
        Self::new(move |_| Reply::Text(text.into()))
    }

    pub fn new(script: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, script) = (server.requests.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, script) = (requests.clone(), script.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    answer(&mut stream, script(&request.body), request.body["stream"] == true)
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> std::io::Result<Request> {
    let (mut reader, mut headers) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut headers)? > 2 {}
    let length = headers.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request { headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn answer(stream: &mut TcpStream, reply: Reply, streamed: bool) -> std::io::Result<()> {
    let chunk = |text: &str| format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}));
    let finish = format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
    let (status, body) = match &reply {
        Reply::Text(text) if streamed => (200, text.split_inclusive(' ').map(chunk).collect::<String>() + &finish),
        Reply::Text(text) => (200, json!({"choices": [{"message": {"content": text}}]}).to_string()),
        Reply::Stalled(text) | Reply::Cut(text) => (200, chunk(text)),
        Reply::Endless(_) => (200, String::new()),
        Reply::Raw(status, kind, body) => {
            return write!(stream, "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}");
        }
        Reply::Refusal(status, message) => (*status, json!({"error": {"message": message}}).to_string()),
    };
    let kind = if streamed && status == 200 { "text/event-stream" } else { "application/json" };
    write!(stream, "HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}")?;
    while let Reply::Endless(piece) = &reply {
        stream.write_all(piece.as_bytes())?;
    }
    if matches!(reply, Reply::Stalled(_)) {
        stream.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
