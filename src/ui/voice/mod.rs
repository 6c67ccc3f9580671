//! Spoken messages and spoken replies, through the system's own audio programs.
//!
//! ```text
//! let words = voice::dictate(&session).await?;          // `/r`
//! let speaker = Speaker::listen(&session, &terminal);   // `--talk`; dropping it stops the speech
//! ```

mod prose;
mod recorder;
mod speaker;

pub use speaker::Speaker;

use crate::agent::Session;
use crate::model::{self, Endpoint, Models};
use crate::support::user::{Level, Progress};
use recorder::Recording;

/// The first of these that has a key is used when `--voice-model` is not set.
const TRANSCRIBERS: [&str; 2] = ["openai:whisper-1", "groq:whisper-large-v3-turbo"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("/r needs a program that records; {}", recorder::ADVICE)]
    NoRecorder,
    #[error(
        "no microphone could be opened. Connect one and let the terminal use it, or {advice}.\n{0}",
        advice = recorder::ADVICE
    )]
    NoMicrophone(String),
    #[error(
        "the recording is silent; check that the microphone is not muted, and that the terminal may use it"
    )]
    Silent,
    #[error("no words were recognised in the recording")]
    NoWords,
    #[error(
        "/r needs a transcription service: save an OpenAI or Groq key with /set-key, or set --voice-model"
    )]
    NoTranscriber,
    #[error("{0} has no key; save one with /set-key")]
    NoKey(String),
    #[error("--talk needs a program that speaks; install espeak-ng, or set --talk-model")]
    NoSynthesizer,
    #[error("--talk-model needs a program that plays sound; install sox")]
    NoPlayer,
    #[error("{}: {words}", program.display())]
    Mute { program: std::path::PathBuf, words: String },
    #[error(transparent)]
    File(#[from] crate::support::files::FileError),
    #[error(transparent)]
    Model(#[from] model::Error),
}

/// Records until Enter and returns the words. `None` when the user gives up.
pub async fn dictate(session: &Session) -> Result<Option<String>, Error> {
    let Session { models, settings, front: user, cancel, .. } = session;
    // Before recording, so that nobody speaks in vain.
    let transcriber = match &settings.voice_model {
        Some(spec) => usable(models, spec)?,
        None => TRANSCRIBERS.iter().find_map(|spec| usable(models, spec).ok()).ok_or(Error::NoTranscriber)?,
    };
    let recording = Recording::start().await?;
    if cancel
        .run_until_cancelled(user.secret("Recording. Enter finishes, Ctrl-C cancels"))
        .await
        .flatten()
        .is_none()
    {
        return Ok(None);
    }
    let sound = recording.finish().await;
    if sound.is_silent() {
        return Err(Error::Silent);
    }
    if sound.is_cut() {
        user.notice(
            Level::Warning,
            &format!("Only the first {} minutes were recorded.", recorder::MAX_MINUTES),
        );
    }
    loop {
        user.progress(Some(Progress { label: "Transcribing".to_owned(), fraction: None }));
        let transcript = cancel.run_until_cancelled(transcriber.transcribe(sound.wav())).await;
        user.progress(None);
        match transcript.transpose() {
            Ok(Some(text)) if text.trim().is_empty() => return Err(Error::NoWords),
            Ok(text) => return Ok(text.map(|text| one_line(&text))),
            Err(error)
                if user.confirm(&format!("{error}\nSend the recording again?")).await == Some(true) => {}
            Err(_) => return Ok(None),
        }
    }
}

fn usable(models: &Models, spec: &str) -> Result<Endpoint, Error> {
    let endpoint = models.endpoint(spec)?;
    if endpoint.is_usable() { Ok(endpoint) } else { Err(Error::NoKey(endpoint.name())) }
}

/// Servers end each segment with a newline, and nothing that they send may act on the prompt line.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
