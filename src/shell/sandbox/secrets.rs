//! Where credentials live, and the ways to the user's terminal and agents.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

const IN_HOME: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".oci",
    ".kube",
    ".config/gcloud",
    ".config/doctl",
    ".config/rclone",
    ".config/gh",
    ".config/glab-cli",
    ".config/op",
    ".config/git/credentials",
    ".git-credentials",
    ".netrc",
    ".pypirc",
    ".pgpass",
    ".s3cfg",
    ".vault-token",
    ".password-store",
    ".docker/config.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".terraform.d/credentials.tfrc.json",
    ".local/share/keyrings",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    "Library/Keychains",
    "Library/Cookies",
];

/// Sockets that start programs outside the sandbox or hand out keys.
const IN_RUNTIME_DIR: &[&str] = &["bus", "systemd", "gnupg", "keyring"];

/// Variables that name a credential's file or an agent's socket.
const PATH_VARIABLES: &[&str] = &[
    "SSH_AUTH_SOCK",
    "GNUPGHOME",
    "KUBECONFIG",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "CLOUDSDK_CONFIG",
    "AZURE_CONFIG_DIR",
];

const VALUE_VARIABLES: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AZURE_CLIENT_SECRET",
    "ARM_CLIENT_SECRET",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "CLOUDFLARE_API_TOKEN",
    "DIGITALOCEAN_ACCESS_TOKEN",
    "VAULT_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "DBUS_SESSION_BUS_ADDRESS",
    "GPG_TTY",
    "SSH_TTY",
    "STY",
    "TMUX",
];

/// The variables that a confined block does not get.
pub fn variables() -> impl Iterator<Item = &'static str> {
    PATH_VARIABLES.iter().chain(VALUE_VARIABLES).copied()
}

/// The paths that a confined block cannot open.
pub fn paths() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(home) = dirs::home_dir() {
        paths.extend(IN_HOME.iter().map(|name| home.join(name)));
        // Dotfile managers keep the keys elsewhere and link them in.
        let entries = [".ssh", ".aws"].into_iter().flat_map(|name| fs::read_dir(home.join(name))).flatten();
        let links = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        paths.extend(links.map(|link| link.path()));
    }
    if let Some(runtime) = dirs::runtime_dir() {
        paths.extend(IN_RUNTIME_DIR.iter().map(|name| runtime.join(name)));
    }
    for value in PATH_VARIABLES.iter().filter_map(env::var_os) {
        paths.extend(env::split_paths(&value));
    }
    let tmux = env::var_os("TMUX_TMPDIR").map_or_else(|| PathBuf::from("/tmp"), PathBuf::from);
    paths.push(tmux.join(format!("tmux-{}", rustix::process::getuid().as_raw())));
    paths.extend(env::var("TMUX").ok().and_then(|value| Some(value.split_once(',')?.0.into())));
    paths.push("/run/screen".into());
    // People switch a credential off by pointing it at /dev/null.
    paths.retain(|path| {
        path.is_absolute()
            && path.exists()
            && path.canonicalize().is_ok_and(|real| real != Path::new("/dev/null"))
    });
    paths
}
