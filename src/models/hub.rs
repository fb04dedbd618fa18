//! Model files, downloaded once into the standard Hugging Face cache.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFClientSync, HFError, HFRepositorySync, RepoTypeModel};

/// Revisions that Tierce was tested with. Any other repository is taken at its main branch.
const PINNED: &[(&str, &str)] = &[
    ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951"),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    pub repository: String,
    pub done: u64,
    pub total: u64,
}

pub type OnDownload = Arc<dyn Fn(Download) + Send + Sync>;

pub struct Repository {
    name: String,
    /// Its folder in the cache.
    cache: PathBuf,
    on_download: OnDownload,
}

/// Where a model's files are.
pub enum Place {
    Folder(PathBuf),
    Hub(Repository),
}

impl Place {
    /// For a folder, a file, `owner/repo` or `owner/repo/file`: the place, and the file if one is named.
    pub fn named(name: &str, on_download: OnDownload) -> Result<(Self, Option<&str>)> {
        let path = Path::new(name);
        Ok(match name.splitn(3, '/').collect::<Vec<_>>()[..] {
            _ if path.is_dir() => (Self::Folder(path.to_owned()), None),
            _ if path.is_file() => (
                Self::Folder(path.parent().unwrap_or(path).to_owned()),
                path.file_name().and_then(|file| file.to_str()),
            ),
            [owner, repository, ref file @ ..] if owner.starts_with(char::is_alphanumeric) => {
                (Self::Hub(Repository::new(&format!("{owner}/{repository}"), on_download)), file.first().copied())
            }
            _ => bail!(
                "`{name}` is no folder, file or hub name such as owner/repo; for a server's model, set base_url too"
            ),
        })
    }

    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(name))
                .filter(|path| path.is_file())
                .with_context(|| format!("{} has no {name}", folder.display())),
            Self::Hub(repository) => repository.file(name),
        }
    }
}

impl Repository {
    pub fn new(name: &str, on_download: OnDownload) -> Self {
        let cache = hf_hub::resolve_cache_dir().join(format!("models--{}", name.replace('/', "--")));
        Self { name: name.to_owned(), cache, on_download }
    }

    /// Made only for a request, since it reads every root certificate, which takes longer than loading the embedder.
    fn remote(&self) -> Result<HFRepositorySync<RepoTypeModel>> {
        let http =
            reqwest::Client::builder().connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_secs(300));
        let client = HFClient::builder().client(http.build()?).retry_max_attempts(2).build()?;
        let (owner, repository) = hf_hub::split_id(&self.name);
        Ok(HFClientSync::from_inner(client)?.model(owner, repository))
    }

    /// The cache is tried first, so a model that is already here costs no request.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        if let Some(path) = self.cached(name) {
            return Ok(path);
        }
        anyhow::ensure!(!is_offline(), "{name} of {} is not in the cache, and HF_HUB_OFFLINE is set", self.name);
        let remote = self.remote()?;
        let download = |revision: &str| {
            let progress = Reporter { repository: self.name.clone(), on_download: self.on_download.clone() };
            remote.download_file().filename(name).revision(revision).progress(progress).send()
        };
        match download(self.revision()) {
            // Some mirrors serve only the main branch.
            Err(HFError::RevisionNotFound { .. }) => download("main"),
            outcome => outcome,
        }
        .with_context(|| format!("cannot download {name} of {}", self.name))
    }

    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        let look =
            |commit: &str| Some(self.cache.join("snapshots").join(commit).join(name)).filter(|path| path.is_file());
        look(self.revision()).or_else(|| look(std::fs::read_to_string(self.cache.join("refs/main")).ok()?.trim()))
    }

    /// The names of its files: those in the cache if weights are among them, so that this too works offline.
    pub fn list(&self) -> Result<Vec<String>> {
        let snapshots = std::fs::read_dir(self.cache.join("snapshots"));
        let files = snapshots
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|snapshot| std::fs::read_dir(snapshot.path()))
            .flatten()
            .flatten();
        let cached: Vec<String> = files.map(|file| file.file_name().to_string_lossy().into_owned()).collect();
        if cached.iter().any(|name| name.ends_with(".safetensors") || name.ends_with(".gguf")) {
            return Ok(cached);
        }
        anyhow::ensure!(!is_offline(), "it is not in the cache, and HF_HUB_OFFLINE is set");
        let info = self.remote()?.info().send().with_context(|| format!("cannot list the files of {}", self.name))?;
        Ok(info.siblings.into_iter().flatten().map(|file| file.rfilename).collect())
    }

    fn revision(&self) -> &'static str {
        PINNED.iter().find(|(name, _)| *name == self.name).map_or("main", |(_, revision)| revision)
    }
}

fn is_offline() -> bool {
    std::env::var("HF_HUB_OFFLINE")
        .is_ok_and(|value| matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on"))
}

struct Reporter {
    repository: String,
    on_download: OnDownload,
}

impl ProgressHandler for Reporter {
    fn on_progress(&self, event: &ProgressEvent) {
        let (done, total) = match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) if !files.is_empty() => {
                (files[0].bytes_completed, files[0].total_bytes)
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. }) => {
                (*bytes_completed, *total_bytes)
            }
            _ => return,
        };
        (self.on_download)(Download { repository: self.repository.clone(), done, total });
    }
}
