//! A tool that is a program: `--describe` prints its schema, and a call gets JSON on stdin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::plugin::{Answer, Arguments, Fault, MAX_ANSWER_BYTES, Plugin, Tool};
use super::process::Environment;

/// How long a child that left the process group may hold the pipes after the tool has ended.
const LINGER: Duration = Duration::from_secs(2);

pub(super) struct Executable(pub PathBuf);

#[derive(Deserialize)]
struct Description {
    description: String,
    #[serde(alias = "inputSchema", alias = "input_schema")]
    parameters: Option<Value>,
}

impl Executable {
    pub fn name(&self) -> String {
        self.0.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    async fn run(
        &self,
        args: &[String],
        input: &str,
        folder: &Path,
        env: &Environment,
    ) -> Result<Output, Fault> {
        let (mut process, pipes) = env.spawn(&self.0, args, &BTreeMap::new(), folder)?;
        let (mut stdin, mut stdout, mut stderr) = (pipes.stdin, Vec::new(), Vec::new());
        let status = {
            let feed = async move {
                // A tool need not read its input.
                _ = stdin.write_all(input.as_bytes()).await;
                Ok(())
            };
            let talk = async {
                tokio::try_join!(feed, gather(pipes.stdout, &mut stdout), gather(pipes.stderr, &mut stderr))
            };
            let mut talk = std::pin::pin!(talk);
            tokio::select! {
                talked = &mut talk => {
                    talked?;
                    process.child.wait().await
                }
                status = process.child.wait() => {
                    process.end();
                    tokio::time::timeout(LINGER, talk).await.ok().transpose()?;
                    status
                }
            }
        };
        Ok(Output { status: status.map_err(|cause| Fault::Failed(cause.to_string()))?, stdout, stderr })
    }
}

async fn gather(pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) -> Result<(), Fault> {
    _ = pipe.take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(bytes).await;
    if bytes.len() > MAX_ANSWER_BYTES { Err(Fault::Flood) } else { Ok(()) }
}

fn text_of(output: &Output) -> String {
    let streams = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let status = if output.status.success() { String::new() } else { format!("[{}]", output.status) };
    let parts = [streams[0].trim_end(), streams[1].trim_end(), &status];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

#[async_trait::async_trait]
impl Plugin for Executable {
    fn version(&self) -> String {
        format!("{:?}", (&self.0, self.0.metadata().map(|file| (file.len(), file.modified().ok())).ok()))
    }

    async fn list(&mut self, folder: &Path, env: &Environment) -> Result<Vec<Tool>, Fault> {
        let output = self.run(&["--describe".to_owned()], "", folder, env).await?;
        if !output.status.success() {
            return Err(Fault::Failed(format!("with --describe: {}", text_of(&output))));
        }
        let Description { description, parameters } =
            serde_json::from_slice(&output.stdout).map_err(|cause| {
                Fault::Failed(format!(
                    "--describe must print JSON with `description` and `parameters`: {cause}"
                ))
            })?;
        let schema = parameters.unwrap_or_else(|| json!({"type": "object"}));
        Ok(vec![Tool { name: self.name(), description, schema }])
    }

    async fn call(
        &mut self,
        _: &str,
        arguments: Arguments,
        folder: &Path,
        env: &Environment,
    ) -> Result<Answer, Fault> {
        let output = self.run(&[], &format!("{}\n", Value::Object(arguments)), folder, env).await?;
        Ok(Answer { ok: output.status.success(), text: text_of(&output) })
    }
}
