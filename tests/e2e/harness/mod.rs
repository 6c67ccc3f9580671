//! A scratch home, a project and a scripted model, around the real binary.
//!
//! ```text
//! let world = World::new();
//! world.model.script([sh("echo hi > a.txt"), "Done.".into()]);
//! world.aish(&["-y", "go"]).run().success();
//! world.aish(&[]).terminal().expect("❯ ").line("/status").expect("model");
//! ```

mod model;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use model::{Model, Reply, Request, Stream};
pub use terminal::Terminal;

pub const BINARY: &str = env!("CARGO_BIN_EXE_aish");
pub const KEY: &str = "sk-scripted-0123456789abcdef";

/// Only a hung test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct World {
    /// Holds everything below; removed when the test ends.
    pub root: PathBuf,
    pub home: PathBuf,
    /// `AISH_HOME`.
    pub data: PathBuf,
    pub project: PathBuf,
    pub model: Model,
    /// The whole environment of every program that the test starts.
    pub env: BTreeMap<OsString, OsString>,
    _scratch: tempfile::TempDir,
}

impl World {
    /// A repository with one commit, which holds `README.md`.
    pub fn new() -> Self {
        let world = Self::plain();
        world.write("README.md", "# Shop\n");
        world.sh("git init -q && git add -A && git commit -qm start");
        world
    }

    /// An empty folder that is not a repository.
    pub fn plain() -> Self {
        let scratch = tempfile::Builder::new().prefix("aish-test").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let [home, data, project, temp] = ["home", "aish", "shop", "tmp"].map(|name| root.join(name));
        for folder in [&home, &project, &temp] {
            std::fs::create_dir(folder).unwrap();
        }
        let identity = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";
        std::fs::write(home.join(".gitconfig"), identity).unwrap();
        let model = Model::start();
        let env: [(&str, OsString); 15] = [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", home.clone().into()),
            ("TMPDIR", temp.into()),
            ("AISH_HOME", data.clone().into()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
            ("SHELL", "/bin/bash".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            // So that a search for running servers never leaves the test's own.
            ("OLLAMA_HOST", model.url.clone().into()),
            ("LMSTUDIO_BASE_URL", model.url.clone().into()),
            ("LLAMA_SERVER_BASE_URL", model.url.clone().into()),
            ("AISH_MODEL", "openai:scripted".into()),
            ("OPENAI_API_KEY", KEY.into()),
            ("OPENAI_BASE_URL", format!("{}/v1", model.url).into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { root, home, data, project, model, env, _scratch: scratch }
    }

    /// Writes a file, with its folders. A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.project.join(path);
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    /// Runs a script in the project, as the user would, and returns its output. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.program("bash", &["-ec", script]).run().success().stdout
    }

    pub fn aish(&self, args: &[&str]) -> Call {
        self.program(BINARY, args)
    }

    pub fn program(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Call {
        Call {
            program: program.as_ref().to_owned(),
            args: args.iter().map(OsString::from).collect(),
            env: self.env.clone(),
            folder: self.project.clone(),
            input: None,
        }
    }

    /// Has the model run `script` in a turn of its own, and returns the result that it got.
    #[track_caller]
    pub fn block(&self, flags: &[&str], script: &str) -> String {
        self.model.script([sh(script), "Done.".into()]);
        self.aish(&[flags, &["-y", "go"]].concat()).run().success();
        self.model.last().last_message()
    }
}

/// A reply that is one `sh` block.
pub fn sh(script: &str) -> Reply {
    fenced("sh", script)
}

pub fn fenced(header: &str, body: &str) -> Reply {
    format!("```{header}\n{body}\n```").into()
}

/// A program about to be started.
pub struct Call {
    program: OsString,
    args: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    folder: PathBuf,
    input: Option<Vec<u8>>,
}

impl Call {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().to_owned());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.env.remove(OsStr::new(name));
        self
    }

    /// A relative path is in the project.
    pub fn folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder.push(folder);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// With piped output and no controlling terminal, even when the tests have one.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env).current_dir(&self.folder);
        command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        #[allow(unsafe_code)]
        // SAFETY: `setsid` is a single system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        command
    }

    pub fn spawn(self) -> Running {
        let mut child = self.command().spawn().unwrap();
        if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input) {
            std::thread::spawn(move || stdin.write_all(&input));
        }
        let stdout = drain(child.stdout.take().unwrap());
        let stderr = drain(child.stderr.take().unwrap());
        Running { child, output: Some((stdout, stderr)) }
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    /// In a terminal 100 columns wide.
    pub fn terminal(self) -> Terminal {
        self.terminal_of_width(100)
    }

    pub fn terminal_of_width(self, columns: u16) -> Terminal {
        Terminal::start(self, columns)
    }
}

type Drain = std::thread::JoinHandle<String>;

fn drain(mut pipe: impl std::io::Read + Send + 'static) -> Drain {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

/// Killed when dropped.
pub struct Running {
    pub child: Child,
    output: Option<(Drain, Drain)>,
}

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        let ended = poll(|| self.child.try_wait().unwrap());
        _ = self.child.kill();
        let (stdout, stderr) = self.output.take().unwrap();
        let (stdout, stderr) = (stdout.join().unwrap(), stderr.join().unwrap());
        let status = ended.unwrap_or_else(|| panic!("it never ended\n{stdout}\n{stderr}"));
        Output { status: code(status), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// As a shell reports it.
fn code(status: std::process::ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap())
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts that `text` is on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        has(&format!("{}{}", self.stdout, self.stderr), text);
        self
    }

    /// What `--json` printed.
    pub fn events(&self) -> Vec<serde_json::Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

/// Waits for something that another process is about to bring about.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll(|| holds().then_some(())).is_some(), "never happened: {what}");
}

fn poll<T>(mut ready: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match ready() {
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(3)),
            outcome => return outcome,
        }
    }
}

/// Where `.ci/setup.d` installs what the ignored tests need.
pub fn test_tools() -> PathBuf {
    let default = || dirs::home_dir().unwrap().join(".cache/aish-test-tools");
    std::env::var_os("AISH_TEST_TOOLS").map_or_else(default, PathBuf::from)
}
