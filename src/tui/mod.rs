pub async fn run(_: std::path::PathBuf, _: std::path::PathBuf, _: crate::settings::Settings) -> anyhow::Result<()> { Ok(()) }
