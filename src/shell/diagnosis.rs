//! Tells from a confined script's output whether the sandbox got in its way.
//!
//! The kernel does not report denials to an unprivileged parent, so this reads the error messages.

use super::{Confinement, Ending};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    Sandbox,
    /// Stopped by the sandbox while the worktree was read-only.
    ReadOnly,
    /// It wanted the network and had none.
    Network,
}

const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve host",
    "couldn't resolve host",
    "unable to resolve host address",
    "failure in name resolution",
    "couldn't connect to server",
    "could not connect to server",
    "the docker daemon",
    "--offline was specified",
    "you're using offline mode",
    "offline mode (via",
    "eai_again",
    "enetunreach",
];

/// These also turn up in the output of healthy commands, so they count only after a failure.
const NO_CONNECTION: &[&str] = &[
    "connection refused",
    "failed to connect",
    "name or service not known",
    "nodename nor servname",
    "no such host",
    "unknownhostexception",
    "dns error",
    "econnrefused",
    "enotfound",
    "fetch failed",
];

const DENIED: &[&str] = &[
    ": permission denied",
    "] permission denied",
    "permission denied (",
    "read-only file system",
    "operation not permitted",
    "eacces:",
    "code: 'eacces'",
    "code: 'erofs'",
    "no new privileges",
    "unable to create temporary object directory",
    "sudo: ",
    "/dev/tty: ",
];

pub fn diagnose(confinement: Confinement, script: &str, ending: Ending, text: &str) -> Option<Diagnosis> {
    let Confinement::On { network, read_only } = confinement else { return None };
    let text = text.to_ascii_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| mentions(&text, sign));
    let failed = !matches!(ending, Ending::Exit(0) | Ending::Running);
    // `curl -s` and `wget -q` say it with their exit status alone.
    let silent = match ending {
        Ending::Exit(6 | 7) => script.contains("curl"),
        Ending::Exit(4) => script.contains("wget"),
        _ => false,
    };
    if !network && (silent || says(NO_NETWORK) || failed && says(NO_CONNECTION)) {
        return Some(Diagnosis::Network);
    }
    says(DENIED).then_some(if read_only { Diagnosis::ReadOnly } else { Diagnosis::Sandbox })
}

/// Finds `sign`, but not inside a longer word: `ModuleNotFoundError` holds `ENOTFOUND`.
fn mentions(text: &str, sign: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    text.match_indices(sign).any(|(at, _)| !(sign.starts_with(is_letter) && text[..at].ends_with(is_letter)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_messages_of_common_tools() {
        let offline = Confinement::On { network: false, read_only: false };
        for (status, text, expected) in [
            (6, "curl: (6) Could not resolve host: example.test", Some(Diagnosis::Network)),
            (7, "", Some(Diagnosis::Network)),
            (1, "npm error code ENOTFOUND", Some(Diagnosis::Network)),
            (1, "ModuleNotFoundError: No module named 'x'", None),
            (0, "test retries_when_connection refused ... ok", None),
            (0, "touch: cannot touch '/x': Read-only file system", Some(Diagnosis::Sandbox)),
            (1, "PermissionError: [Errno 13] Permission denied: '/x'", Some(Diagnosis::Sandbox)),
            (101, "assertion failed", None),
        ] {
            assert_eq!(diagnose(offline, "curl -s x", Ending::Exit(status), text), expected, "{text}");
            assert_eq!(diagnose(Confinement::Off, "curl -s x", Ending::Exit(status), text), None);
        }
    }
}
