//! Reads replies aloud, one after another, while the turn goes on.

use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::prose::prose;
use super::{Error, usable};
use crate::agent::Session;
use crate::agent::event::Event;
use crate::model::{Endpoint, Models};
use crate::support::files::At;
use crate::support::user::{Level, SharedUser};
use crate::ui::terminal::Terminal;

/// Each takes a file as its last argument, so that no reply can be taken for an option.
type Programs = [(&'static str, &'static [&'static str])];
const SYNTHESIZERS: &Programs = &[("say", &["-f"]), ("espeak-ng", &["-f"]), ("espeak", &["-f"])];
const PLAYERS: &Programs = &[("afplay", &[]), ("paplay", &[]), ("aplay", &["-q"]), ("play", &["-q"])];
const VOICE: &str = "alloy";
/// Speech services take 4,096 characters at a time.
const MAX_REQUEST_BYTES: usize = 4000;

/// Dropping it stops the speech.
pub struct Speaker {
    queue: mpsc::UnboundedSender<Job>,
    worker: JoinHandle<()>,
}

enum Job {
    Say(String),
    Report(oneshot::Sender<()>),
}

struct Mouth {
    /// Without one, the program makes the speech itself.
    service: Option<Endpoint>,
    program: PathBuf,
    args: &'static [&'static str],
}

impl Speaker {
    /// With `--talk`, reads out each reply that `terminal` shows from now on.
    pub fn listen(session: &Session, terminal: &Arc<Terminal>) -> Option<Self> {
        if !session.settings.talk {
            return None;
        }
        let speaker = Self::new(&session.models, session.settings.talk_model.as_deref(), terminal.clone());
        let speaker = speaker.map_err(|error| session.warn(&error.to_string())).ok()?;
        let (queue, mut reply) = (speaker.queue.clone(), String::new());
        terminal.set_listener(Box::new(move |event| match event {
            Event::Text { text } => reply.push_str(text),
            Event::Restart => reply.clear(),
            Event::ReplyEnd => _ = queue.send(Job::Say(prose(&std::mem::take(&mut reply)))),
            _ => {}
        }));
        Some(speaker)
    }

    fn new(models: &Models, talk_model: Option<&str>, user: SharedUser) -> Result<Self, Error> {
        let service = talk_model.map(|spec| usable(models, spec)).transpose()?;
        let (programs, missing) = match service {
            Some(_) => (PLAYERS, Error::NoPlayer),
            None => (SYNTHESIZERS, Error::NoSynthesizer),
        };
        let found = programs.iter().find_map(|(name, args)| Some((which::which(name).ok()?, *args)));
        let (program, args) = found.ok_or(missing)?;
        let mouth = Mouth { service, program, args };
        let (queue, mut jobs) = mpsc::unbounded_channel();
        let worker = tokio::spawn(async move {
            while let Some(job) = jobs.recv().await {
                match job {
                    Job::Report(done) => _ = done.send(()),
                    Job::Say(text) => {
                        if let Err(error) = mouth.say(&text).await {
                            return user.notice(Level::Warning, &format!("Cannot speak: {error}"));
                        }
                    }
                }
            }
        });
        Ok(Self { queue, worker })
    }

    /// Waits until all that it has heard is said.
    pub async fn finish(&self) {
        let (done, said) = oneshot::channel();
        _ = self.queue.send(Job::Report(done));
        _ = said.await;
    }
}

impl Drop for Speaker {
    fn drop(&mut self) {
        self.worker.abort();
    }
}

impl Mouth {
    async fn say(&self, mut text: &str) -> Result<(), Error> {
        while !text.is_empty() {
            let most = &text[..text.floor_char_boundary(MAX_REQUEST_BYTES)];
            let pause = most.rfind(['\n', '.']).filter(|_| most.len() < text.len());
            let part;
            (part, text) = text.split_at(pause.map_or(most.len(), |at| at + 1));
            match &self.service {
                Some(service) => self.run(&service.speak(part, VOICE).await?, ".wav").await?,
                None => self.run(part.as_bytes(), ".txt").await?,
            }
        }
        Ok(())
    }

    async fn run(&self, content: &[u8], suffix: &str) -> Result<(), Error> {
        let file = tempfile::Builder::new().prefix("aish-speech").suffix(suffix).tempfile();
        let mut file = file.at("write in", &std::env::temp_dir())?;
        file.write_all(content).at("write", file.path())?;
        let mut command = Command::new(&self.program);
        command.args(self.args).arg(file.path()).stdin(Stdio::null()).kill_on_drop(true);
        let output = command.output().await.at("run", &self.program)?;
        let words =
            String::from_utf8_lossy(&output.stderr).trim().lines().last().unwrap_or("it failed").to_owned();
        if output.status.success() {
            Ok(())
        } else {
            Err(Error::Mute { program: self.program.clone(), words })
        }
    }
}
