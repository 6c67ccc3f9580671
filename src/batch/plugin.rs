//! Passages that go along with each prompt: from a search of the root, or from the user's program.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::Services;
use super::error::{Error, Result};
use super::read::Job;
use crate::context::Scope;
use crate::context::search::{Amount, Search};
use crate::conversation::{self, Exchange, Source};
use crate::prompt;
use crate::shell::{Program, Tethered};

const PASSAGES: Amount = Amount { files: 5, lines: 30 };
const MAX_COMPLAINT_BYTES: u64 = 2000;
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const PROGRAMS_AT_ONCE: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plugin {
    Search,
    /// Run by bash in the root, with the prompt on standard input.
    Command(String),
}

impl Plugin {
    /// `None` for Ailly's way of saying that there is no plugin.
    pub fn named(name: &str) -> Result<Option<Self>> {
        match name.trim() {
            "" | "noop" => Ok(None),
            "rag" => Ok(Some(Self::Search)),
            module if module.starts_with("file://") => Err(Error::Usage(format!(
                "--plugin {module}: aish loads no JavaScript modules; give a command that reads the prompt and prints passages"
            ))),
            command => Ok(Some(Self::Command(command.to_owned()))),
        }
    }

    /// A program's failure is that prompt's alone.
    pub(super) async fn add_to<'a>(
        &self,
        jobs: Vec<&'a mut Job>,
        source: &Source,
        services: &Services,
    ) -> Result<()> {
        match self {
            Self::Search if jobs.is_empty() => {}
            Self::Search => {
                let search = open_search(source, services)?;
                for job in jobs {
                    let Exchange { message, path, reply_path, .. } = job.exchange();
                    job.passages =
                        Ok(best_passages(&search, &message.text, &[path, reply_path], source, services)
                            .await?);
                }
            }
            Self::Command(command) => {
                let one = |job: &'a mut Job| async move {
                    let exchange = job.exchange();
                    job.passages =
                        run(command, &exchange.message.text, Some(&exchange.path), source, services).await;
                };
                let runs: Vec<_> = jobs.into_iter().map(one).collect();
                futures_util::stream::iter(runs).buffer_unordered(PROGRAMS_AT_ONCE).collect::<()>().await;
            }
        }
        Ok(())
    }

    /// For a prompt that is not a file.
    pub(super) async fn passages_for(
        &self,
        text: &str,
        source: &Source,
        services: &Services,
    ) -> Result<String> {
        match self {
            Self::Search => best_passages(&open_search(source, services)?, text, &[], source, services).await,
            Self::Command(command) => run(command, text, None, source, services).await.map_err(Error::Plugin),
        }
    }
}

/// Generated replies are left out. Each would change what is found, and so make other replies stale.
fn open_search(source: &Source, services: &Services) -> Result<Search> {
    let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    let keep = |path: &Path| !is_hidden(path) && !conversation::is_generated(&source.root.join(path));
    let search = Search::open(&services.home, Scope::of(&source.root), &keep);
    Ok(search.map_err(|error| Error::Usage(format!("--plugin rag: {error}")))?.without_commits())
}

/// From files other than `own`. They go by name, so that a mere change of rank leaves a reply fresh.
async fn best_passages(
    search: &Search,
    query: &str,
    own: &[&PathBuf],
    source: &Source,
    services: &Services,
) -> Result<String> {
    let (amount, masker) = (Amount { files: PASSAGES.files + own.len(), ..PASSAGES }, &services.masker);
    let mut passages = match &services.settings.embedding_model {
        Some(spec) => search.by_meaning(query, amount, masker, &services.models.endpoint(spec)?).await?,
        None => search.by_words(query, amount, masker),
    };
    passages.retain(|passage| !own.contains(&&source.root.join(&passage.name)));
    passages.truncate(PASSAGES.files);
    passages.sort_by(|a, b| a.name.cmp(&b.name));
    let shown = passages.iter().map(|it| prompt!("batch/file", name = it.name, text = it.lines.join("\n")));
    Ok(shown.collect::<Vec<_>>().join("\n"))
}

/// What the command prints, or why it failed. Like an assistant's tools, it gets no model keys.
async fn run(
    command: &str,
    prompt: &str,
    file: Option<&Path>,
    source: &Source,
    services: &Services,
) -> Result<String, String> {
    let keys = services.models.key_variables();
    let mut env: Vec<_> =
        std::env::vars_os().filter(|(name, _)| !keys.iter().any(|key| name == key.as_str())).collect();
    env.extend(file.map(|file| ("AISH_PROMPT_FILE".into(), file.trim_prefix(&source.root).into())));
    let program = Program {
        path: "bash".into(),
        args: vec!["-c".into(), command.into()],
        env,
        directory: source.root.clone().into(),
    };
    let (mut child, mut stdin, stdout, mut stderr) =
        Tethered::spawn(&program).await.map_err(|error| format!("did not start: {error}"))?;
    let (mut output, mut complaint) = (Vec::new(), Vec::new());
    let feed = async move {
        // It need not read its input.
        _ = stdin.write_all(format!("{prompt}\n").as_bytes()).await;
        Ok(())
    };
    let listen = async {
        _ = (&mut stderr).take(MAX_COMPLAINT_BYTES).read_to_end(&mut complaint).await;
        _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
        Ok(())
    };
    let collect = async {
        match stdout.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut output).await {
            Ok(length) if length as u64 <= MAX_OUTPUT_BYTES => Ok(child.wait().await),
            Ok(_) => Err(format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20)),
            Err(error) => Err(format!("could not be read: {error}")),
        }
    };
    let seconds = services.settings.timeout;
    let all = timeout(Duration::from_secs(seconds.into()), async { tokio::try_join!(feed, listen, collect) });
    match all.await.map_err(|_| format!("took more than {seconds} s (the timeout setting)"))?? {
        (.., Some(0)) => Ok(conversation::tidy(&String::from_utf8_lossy(&output))),
        (.., status) => {
            let complaint = String::from_utf8_lossy(&complaint);
            Err(format!("ended with status {}. {}", status.unwrap_or(1), complaint.trim()))
        }
    }
}
