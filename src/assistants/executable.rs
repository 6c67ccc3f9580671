//! A tool that is a program: `--describe` prints its schema, and a call gets JSON on stdin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::plugin::{Answer, Arguments, Fault, MAX_ANSWER_BYTES, Plugin, Tool};
use super::process::Environment;

pub(super) struct Executable(pub PathBuf);

struct Output {
    status: i32,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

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
        let (mut child, pipes) = env.spawn(&self.0, args, &BTreeMap::new(), folder).await?;
        let mut stdin = pipes.stdin;
        let feed = async move {
            // A tool need not read its input.
            _ = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        let end = async move {
            let status = child.wait().await;
            // What it left running would hold the pipes open.
            child.stop().await;
            status.ok_or_else(|| Fault::Failed("it was killed".to_owned()))
        };
        let ((), stdout, stderr, status) =
            tokio::try_join!(feed, gather(pipes.stdout), gather(pipes.stderr), end)?;
        Ok(Output { status, stdout, stderr })
    }
}

async fn gather(pipe: impl AsyncRead + Unpin) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    _ = pipe.take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(&mut bytes).await;
    if bytes.len() > MAX_ANSWER_BYTES { Err(Fault::Flood) } else { Ok(bytes) }
}

fn text_of(output: &Output) -> String {
    let streams = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let status = if output.status == 0 { String::new() } else { format!("[exit {}]", output.status) };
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
        if output.status != 0 {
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
        Ok(Answer { ok: output.status == 0, text: text_of(&output) })
    }
}
