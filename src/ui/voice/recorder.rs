//! Sound from the microphone, through whichever recording program works.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use super::Error;

/// Stays under the 25 MB that transcription services accept.
pub(super) const MAX_MINUTES: usize = 10;
const RATE: u32 = 16_000;
const MAX_BYTES: usize = MAX_MINUTES * 60 * RATE as usize * 2;
/// Of 32,767. A muted or forbidden microphone gives zeros, or nearly.
const SILENCE: u16 = 32;
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) const ADVICE: &str = if cfg!(target_os = "macos") {
    "install sox (brew install sox)"
} else {
    "install pulseaudio-utils, alsa-utils or sox"
};

/// Each writes 16-bit mono samples to stdout, and so ends when aish does.
const RECORDERS: [(&str, &str); 3] = [
    ("parecord", "--raw --format=s16le --rate=16000 --channels=1 --latency-msec=50"),
    ("arecord", "-q -t raw -f S16_LE -r 16000 -c 1"),
    ("rec", "-q -t raw -e signed -b 16 -L -r 16000 -c 1 -"),
];

/// Dropping it stops the recorder.
pub(super) struct Recording {
    recorder: Child,
    samples: JoinHandle<Vec<u8>>,
}

pub(super) struct Sound(Vec<u8>);

impl Recording {
    /// Returns once sound is coming in, so that the first word is not lost.
    pub async fn start() -> Result<Self, Error> {
        let mut refusals = Vec::new();
        for (program, args) in RECORDERS {
            let mut command = Command::new(program);
            command.args(args.split(' ')).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let Ok(mut recorder) = command.kill_on_drop(true).spawn() else { continue };
            let Some(stdout) = recorder.stdout.take() else { continue };
            let (mut stdout, mut samples) = (stdout.take(MAX_BYTES as u64), Vec::new());
            if let Ok(Ok(0) | Err(_)) = tokio::time::timeout(PATIENCE, stdout.read_buf(&mut samples)).await {
                let output = tokio::time::timeout(PATIENCE, recorder.wait_with_output()).await;
                let words = output.ok().and_then(Result::ok).map_or_default(|output| output.stderr);
                let words = String::from_utf8_lossy(&words);
                refusals.push(format!("{program}: {}", words.trim().lines().last().unwrap_or("no sound")));
                continue;
            }
            let samples = tokio::spawn(async move {
                _ = stdout.read_to_end(&mut samples).await;
                samples
            });
            return Ok(Self { recorder, samples });
        }
        Err(if refusals.is_empty() { Error::NoRecorder } else { Error::NoMicrophone(refusals.join("\n")) })
    }

    pub async fn finish(mut self) -> Sound {
        // Asked gently, it writes out the last word.
        if let Some(pid) = self.recorder.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            _ = kill_process(pid, Signal::TERM);
        }
        if tokio::time::timeout(PATIENCE, self.recorder.wait()).await.is_err() {
            _ = self.recorder.kill().await;
        }
        let mut samples = self.samples.await.unwrap_or_default();
        samples.truncate(samples.len() / 2 * 2);
        Sound(samples)
    }
}

impl Sound {
    pub fn is_silent(&self) -> bool {
        self.0.as_chunks().0.iter().all(|sample| i16::from_le_bytes(*sample).unsigned_abs() < SILENCE)
    }

    pub fn is_cut(&self) -> bool {
        self.0.len() == MAX_BYTES
    }

    pub fn wav(&self) -> Vec<u8> {
        let length = self.0.len() as u32;
        let (pcm, channels, sample_bytes, sample_bits) = (1u16, 1u16, 2u16, 16u16);
        let parts: [&[u8]; 13] = [
            b"RIFF",
            &(36 + length).to_le_bytes(),
            b"WAVEfmt ",
            &16u32.to_le_bytes(),
            &pcm.to_le_bytes(),
            &channels.to_le_bytes(),
            &RATE.to_le_bytes(),
            &(RATE * 2).to_le_bytes(),
            &sample_bytes.to_le_bytes(),
            &sample_bits.to_le_bytes(),
            b"data",
            &length.to_le_bytes(),
            &self.0,
        ];
        parts.concat()
    }
}
