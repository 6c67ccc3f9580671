//! The variables that a script starts with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::sandbox::secrets;
use super::{HostOptions, Setup};
use crate::support::files::{self, At, FileError};

const NO_PAGERS: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("AWS_PAGER", ""),
];

/// With nobody at a terminal, nothing may wait for one. Git takes the message that it would have offered.
const NO_PROMPTS: &[(&str, &str)] = &[
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("PIP_NO_INPUT", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    // Through a pipe, Python would hold its output back and print it out of order.
    ("PYTHONUNBUFFERED", "1"),
];

/// Without the network, tools should use what they have or fail at once, not retry for a minute.
const OFFLINE: &[(&str, &str)] =
    &[("CARGO_NET_OFFLINE", "true"), ("npm_config_fetch_retries", "0"), ("PIP_RETRIES", "1")];

/// Variables that move a tool's cache, and its folder among aish's.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go"),
    ("CCACHE_DIR", "ccache"),
    // nyc and tap would otherwise write to the home folder.
    ("SPAWN_WRAP_SHIM_ROOT", "spawn-wrap"),
];

/// Large downloads in the user's cache folder, which tools should go on finding there.
const DOWNLOADS: &[(&str, &str)] = &[
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("CYPRESS_CACHE_FOLDER", "Cypress"),
    ("COREPACK_HOME", "node/corepack"),
    ("HF_HOME", "huggingface"),
];

pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// For `sh host` and the user's own commands. No block has any say in it.
    pub fn host(setup: &Setup, options: &HostOptions, terminal: bool) -> Self {
        let mut this = Self(env::vars_os().collect());
        if setup.roots.iter().any(|root| options.directory.starts_with(&root.work)) {
            this.0.extend(setup.env.iter().cloned());
        }
        if !(options.pagers && terminal) {
            this.set_all(NO_PAGERS);
        }
        if !terminal {
            this.set_all(NO_PROMPTS);
        }
        this
    }

    pub fn block(setup: &Setup) -> Self {
        let mut this = Self(env::vars_os().chain(setup.env.iter().cloned()).collect());
        for name in &setup.key_variables {
            this.0.remove(OsStr::new(name));
        }
        this.set_all(NO_PAGERS);
        this.set_all(NO_PROMPTS);
        this.set("TMPDIR", setup.temp());
        this
    }

    /// Takes credentials out, and points tools at places that a confined block can write.
    pub fn confine(&mut self, setup: &Setup, network: bool) -> Result<(), FileError> {
        if !network {
            self.set_all(OFFLINE);
        }
        for name in secrets::variables() {
            self.0.remove(OsStr::new(name));
        }
        for (name, folder) in DOWNLOADS {
            if let Some(folder) =
                dirs::cache_dir().map(|cache| cache.join(folder)).filter(|path| path.exists())
            {
                self.0.entry(name.into()).or_insert(folder.into());
            }
        }
        for (name, folder) in CACHES {
            self.0.remove(OsStr::new(&name.to_ascii_uppercase()));
            self.set(name, setup.caches().join(folder));
        }
        // A build folder that projects share cannot be written.
        let in_worktree = |path: &Path| setup.roots.iter().any(|root| path.starts_with(&root.work));
        self.0.retain(|name, path| {
            name != "CARGO_TARGET_DIR" || Path::new(path).is_relative() || in_worktree(path.as_ref())
        });
        // The signing keys are out of reach, and commits in the worktree never leave it.
        self.configure_git("commit.gpgSign", "false");
        self.configure_git("tag.gpgSign", "false");
        self.move_go_modules(setup);
        if setup.start.ancestors().any(|folder| folder.join("node_modules/nyc").exists()) {
            let shell = install_wrapper(setup, "npm-script", include_bytes!("npm-script.sh"))?;
            self.set("npm_config_script_shell", shell);
        }
        self.wrap_cargo(setup)
    }

    /// Adds `PWD`, so that bash keeps the directory's name even if it holds a symlink.
    pub fn in_directory(mut self, directory: &Path) -> Vec<(OsString, OsString)> {
        self.set("PWD", directory);
        self.0.remove(OsStr::new("OLDPWD"));
        self.0.into_iter().collect()
    }

    /// The user's module cache, which cannot be written, serves as the first proxy for aish's.
    fn move_go_modules(&mut self, setup: &Setup) {
        let saved = dirs::config_dir().and_then(|config| fs::read_to_string(config.join("go/env")).ok());
        let setting = |name: &str| {
            let in_file =
                || saved.as_ref()?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            self.get(name).and_then(OsStr::to_str).filter(|value| !value.is_empty()).or_else(in_file)
        };
        let gopath = setting("GOPATH").and_then(|paths| env::split_paths(paths).next());
        let gopath = gopath.or_else(|| Some(dirs::home_dir()?.join("go")));
        let theirs = setting("GOMODCACHE").map(PathBuf::from).or_else(|| Some(gopath?.join("pkg/mod")));
        if let Some(downloads) =
            theirs.map(|theirs| theirs.join("cache/download")).filter(|path| path.exists())
        {
            let others = setting("GOPROXY").unwrap_or("https://proxy.golang.org,direct");
            self.set("GOPROXY", format!("file://{},{others}", downloads.display()));
        }
        // The checksum database's cache goes under GOPATH whatever GOMODCACHE says.
        self.set("GOPATH", setup.caches().join("gopath"));
        self.set("GOMODCACHE", setup.caches().join("gopath/pkg/mod"));
    }

    fn wrap_cargo(&mut self, setup: &Setup) -> Result<(), FileError> {
        let home =
            self.get("CARGO_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cargo")));
        if !home.is_some_and(|home| home.exists()) {
            self.set("CARGO_HOME", setup.caches().join("cargo"));
            return Ok(());
        }
        install_wrapper(setup, "cargo", include_bytes!("cargo.sh"))?;
        let rest = env::split_paths(self.get("PATH").unwrap_or_default());
        if let Ok(path) = env::join_paths([setup.wrappers()].into_iter().chain(rest)) {
            self.set("PATH", path);
        }
        Ok(())
    }

    fn configure_git(&mut self, key: &str, value: &str) {
        let count: u32 =
            self.get("GIT_CONFIG_COUNT").and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
        self.set(&format!("GIT_CONFIG_KEY_{count}"), key);
        self.set(&format!("GIT_CONFIG_VALUE_{count}"), value);
        self.set("GIT_CONFIG_COUNT", count.saturating_add(1).to_string());
    }

    fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    fn set_all(&mut self, variables: &[(&str, &str)]) {
        variables.iter().for_each(|(name, value)| self.set(name, value));
    }
}

fn install_wrapper(setup: &Setup, name: &str, script: &[u8]) -> Result<PathBuf, FileError> {
    let wrapper = setup.wrappers().join(name);
    let runnable = fs::metadata(&wrapper).is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
    if !runnable || !fs::read(&wrapper).is_ok_and(|found| found == script) {
        files::private_dir(&setup.wrappers())?;
        files::write_atomic(&wrapper, script)?;
        fs::set_permissions(&wrapper, Permissions::from_mode(0o700)).at("write", &wrapper)?;
    }
    Ok(wrapper)
}
