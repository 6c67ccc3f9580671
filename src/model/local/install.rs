//! Finds llama-server, or installs it through a package manager once the user has agreed.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::last_lines;
use crate::model::error::Error;
use crate::model::retry::ClearProgress;
use crate::support::files::{self, At};
use crate::support::user::{Progress, User};

const ELSEWHERE: &str = "Install llama.cpp (https://github.com/ggml-org/llama.cpp) so that llama-server is on PATH, \
    or install Homebrew or micromamba for aish to use, or run Ollama instead.";

struct Manager {
    /// `PREFIX` stands for a folder of aish's own.
    install: &'static str,
    /// For a system's own manager: succeeds if it has the package, as many releases do not.
    query: Option<&'static str>,
}

/// Those that need no root come first.
const MANAGERS: &[Manager] = &[
    Manager { install: "brew install llama.cpp", query: None },
    Manager {
        install: "micromamba create -y -p PREFIX --override-channels -c conda-forge llama.cpp",
        query: None,
    },
    Manager {
        install: "mamba create -y -p PREFIX --override-channels -c conda-forge llama.cpp",
        query: None,
    },
    Manager {
        install: "conda create -y -p PREFIX --override-channels -c conda-forge llama.cpp",
        query: None,
    },
    Manager { install: "nix-build <nixpkgs> -A llama-cpp -o PREFIX", query: None },
    Manager { install: "apt-get install -y llama.cpp", query: Some("apt-cache show llama.cpp") },
    Manager { install: "dnf install -y llama-cpp", query: Some("dnf -q --cacheonly info llama-cpp") },
    Manager { install: "pacman -S --noconfirm llama-cpp", query: Some("pacman -Si llama-cpp") },
    Manager { install: "port -N install llama.cpp", query: Some("port info llama.cpp") },
];

pub async fn llama_server(cache: &Path, user: &dyn User) -> Result<PathBuf, Error> {
    let prefix = cache.join("llama.cpp");
    let find =
        || which::which("llama-server").or_else(|_| which::which(prefix.join("bin/llama-server"))).ok();
    if let Some(program) = find() {
        return Ok(program);
    }
    let Some(words) = command(&prefix).await else {
        return Err(Error::Local(format!(
            "local: needs llama.cpp, and no package manager here has it. {ELSEWHERE}"
        )));
    };
    let shown = shell_words::join(&words);
    if user.confirm(&format!("Running a model here needs llama.cpp.\n  {shown}\nInstall it?")).await
        != Some(true)
    {
        return Err(Error::NeedsUser(format!(
            "local: needs llama.cpp. To install it yourself, run: {shown}"
        )));
    }
    files::private_dir(cache)?;
    if words[0] == "sudo" {
        authorize(user, &shown).await?;
    }
    let _clear = ClearProgress(user);
    user.progress(Some(Progress { label: "Installing llama.cpp".to_owned(), fraction: None }));
    let output = run(&words, "").await.at("run", Path::new(&words[0]))?;
    find().filter(|_| output.status.success()).ok_or_else(|| {
        let said = last_lines(&[output.stdout, output.stderr].concat());
        Error::Local(format!("`{shown}` did not install llama-server:\n{said}\n{ELSEWHERE}"))
    })
}

/// The install command of the first manager that has the package.
async fn command(prefix: &Path) -> Option<Vec<String>> {
    let words = |line: &str| -> Vec<String> {
        line.split(' ')
            .map(|word| if word == "PREFIX" { prefix.display().to_string() } else { word.to_owned() })
            .collect()
    };
    for Manager { install, query } in MANAGERS {
        let mut install = words(install);
        if which::which(&install[0]).is_err() {
            continue;
        }
        let Some(query) = query else { return Some(install) };
        if succeeds(&words(query), "").await {
            if !rustix::process::geteuid().is_root() {
                install.insert(0, "sudo".to_owned());
            }
            return Some(install);
        }
    }
    None
}

/// aish has the terminal, so sudo cannot ask for the password itself.
async fn authorize(user: &dyn User, shown: &str) -> Result<(), Error> {
    if succeeds(&["sudo", "-n", "true"], "").await {
        return Ok(());
    }
    match user.secret("Your password, for sudo").await {
        Some(password) if succeeds(&["sudo", "-S", "-v"], &format!("{password}\n")).await => Ok(()),
        _ => Err(Error::NeedsUser(format!(
            "sudo did not allow it. To install llama.cpp yourself, run: {shown}"
        ))),
    }
}

async fn succeeds(words: &[impl AsRef<str> + Sync], input: &str) -> bool {
    run(words, input).await.is_ok_and(|output| output.status.success())
}

async fn run(words: &[impl AsRef<str> + Sync], input: &str) -> std::io::Result<Output> {
    let mut command = Command::new(words[0].as_ref());
    command.args(words[1..].iter().map(AsRef::as_ref)).kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(input.as_bytes()).await?;
    }
    child.wait_with_output().await
}
