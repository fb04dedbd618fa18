//! The choices offered at the first run.

use crate::settings;

pub struct Provider {
    pub name: &'static str,
    pub note: &'static str,
    base_url: &'static str,
    model: &'static str,
    api_key_env: &'static str,
}

pub const PROVIDERS: [Provider; 5] = [
    Provider {
        name: "Embedded model",
        note: "no key, no server; small, and a 720 MB download",
        base_url: "",
        model: "",
        api_key_env: "",
    },
    Provider {
        name: "Ollama",
        note: "llama3.2 on this machine",
        base_url: "http://localhost:11434/v1",
        model: "llama3.2",
        api_key_env: "",
    },
    Provider {
        name: "llama-server",
        note: "on this machine, port 8080",
        base_url: "http://127.0.0.1:8080/v1",
        model: "default",
        api_key_env: "",
    },
    Provider {
        name: "OpenAI",
        note: "key in OPENAI_API_KEY",
        base_url: "https://api.openai.com/v1",
        model: "gpt-4o-mini",
        api_key_env: "OPENAI_API_KEY",
    },
    Provider {
        name: "OpenRouter",
        note: "key in OPENROUTER_API_KEY",
        base_url: "https://openrouter.ai/api/v1",
        model: "openrouter/auto",
        api_key_env: "OPENROUTER_API_KEY",
    },
];

impl Provider {
    pub fn apply(&self, chat: &mut settings::Chat) {
        (chat.base_url, chat.model, chat.api_key_env) =
            (self.base_url.into(), self.model.into(), self.api_key_env.into());
    }
}
