//! What carries from one block to the next: the directory, variables and functions.
//!
//! Each block has its own bash, so that each can have its own confinement. The bash lists its variables
//! before and after the script, and only the difference is kept.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Setup;
use crate::support::files::{self, FileError};

/// Bash's `-c` argument. It is one line, so that error messages give the script's own line numbers.
pub const DRIVER: &str = "read -ru 212 || exit; SECONDS=0; \
    IFS= read -rd '' -u 211 __aish_before; IFS= read -rd '' -u 211 __aish_script; \
    eval \"$__aish_before\"; builtin eval \"$__aish_script\"; \
    { __aish_status=$?; __aish_save; builtin exit $__aish_status; } 2>/dev/null";
const _: () = assert!(super::keeper::FIRST_EXTRA_FD == 211);

const VERSION: u32 = 1;
/// A block that leaves more than this carries nothing over.
const MOST_BYTES: u64 = 4 << 20;
/// Linux starts no program at all while a longer variable is exported.
const LONGEST_EXPORT: usize = 120 << 10;
/// Variables that bash keeps for itself, or that would change how the next script is read.
const NOT_CARRIED: &[&str] = &[
    "_",
    "DIRSTACK",
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "FUNCNAME",
    "GROUPS",
    "HISTCMD",
    "IFS",
    "LINENO",
    "OPTIND",
    "PIPESTATUS",
    "POSIXLY_CORRECT",
    "PWD",
    "RANDOM",
    "SECONDS",
    "SHELLOPTS",
    "SHLVL",
    "SRANDOM",
    "TMOUT",
];
const CREDENTIAL_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    directory: Option<OsString>,
    /// For each changed variable, the command that restores it.
    variables: BTreeMap<String, Vec<u8>>,
    functions: Vec<u8>,
    /// Whether a confined block left this. If so, it never reaches an unconfined one.
    confined: bool,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    worktrees: Vec<OsString>,
    state: State,
}

impl State {
    /// What the conversation's last run left, moved to where its worktrees are now.
    pub fn load(setup: &Setup) -> Self {
        let saved =
            fs::read(Self::file(setup)).ok().and_then(|bytes| serde_json::from_slice::<Saved>(&bytes).ok());
        let Some(Saved { version: VERSION, worktrees, mut state }) = saved else { return Self::default() };
        for (old, root) in worktrees.iter().zip(&setup.roots) {
            let moved = |text: &[u8]| text.replace(old.as_bytes(), root.work.as_os_str().as_bytes());
            state.directory = state.directory.map(|path| OsStr::from_bytes(&moved(path.as_bytes())).into());
            state.variables.values_mut().chain([&mut state.functions]).for_each(|text| *text = moved(text));
        }
        state
    }

    /// Variables that look like credentials, as after `source .env`, stay in memory only.
    pub fn save(&self, setup: &Setup) -> Result<(), FileError> {
        let mut state = self.clone();
        state.variables.retain(|name, command| {
            let in_url = command.contains_str("://") && command.contains(&b'@');
            !in_url && !CREDENTIAL_WORDS.iter().any(|word| name.to_ascii_uppercase().contains(word))
        });
        let worktrees = setup.roots.iter().map(|root| root.work.clone().into()).collect();
        let bytes = serde_json::to_vec(&Saved { version: VERSION, worktrees, state }).unwrap_or_default();
        files::write_private(&Self::file(setup), &bytes)
    }

    fn file(setup: &Setup) -> PathBuf {
        setup.folder().join("state.json")
    }

    /// Where the next block starts. A move into the real project leads back to its worktree.
    pub fn directory(&self, setup: &Setup) -> PathBuf {
        let path = self.directory.as_deref().map_or(setup.start.as_path(), Path::new);
        let in_worktree = setup.roots.iter().any(|root| path.starts_with(&root.work));
        let mut twins =
            setup.roots.iter().filter_map(|root| Some(root.work.join(path.strip_prefix(&root.real).ok()?)));
        let path = twins.find(|_| !in_worktree).unwrap_or_else(|| path.to_owned());
        // A block may have removed the directory, or locked it.
        let usable = |path: &&Path| rustix::fs::access(path.join("."), rustix::fs::Access::EXEC_OK).is_ok();
        path.ancestors().find(usable).unwrap_or(&path).components().collect()
    }

    pub fn for_block(mut self, confined: bool) -> Self {
        if self.confined && !confined {
            self = Self { directory: self.directory, ..Self::default() };
        }
        Self { confined, ..self }
    }
}

/// A nameless file that takes a script to bash and brings its state back.
pub struct Exchange {
    file: File,
    sent: u64,
    confined: bool,
}

impl Exchange {
    pub fn new() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let file = File::from(rustix::fs::memfd_create("block", rustix::fs::MemfdFlags::CLOEXEC)?);
        #[cfg(not(target_os = "linux"))]
        let file = tempfile::tempfile()?;
        Ok(Self { file, sent: 0, confined: true })
    }

    pub fn send(&mut self, state: &State, script: &str) -> io::Result<()> {
        let mut bytes = include_bytes!("prelude.bash").to_vec();
        bytes.extend(b"{ :\n");
        state.variables.values().for_each(|command| bytes.extend(command.iter().chain(b"\n")));
        bytes.extend(b"} 2>/dev/null\n");
        if !state.functions.is_empty() {
            // Extended patterns parse only while they are on. The listing ends by putting that back.
            bytes.extend(b"shopt -s extglob\n".iter().chain(&state.functions));
        }
        bytes.push(0);
        bytes.extend(script.bytes().chain([0]));
        (self.sent, self.confined) = (bytes.len() as u64, state.confined);
        self.file.write_all_at(&bytes, 0)
    }

    /// `None` if bash did not get to report, as after `exec` or `kill -9`.
    pub fn state(mut self) -> Option<State> {
        let mut bytes = Vec::with_capacity(32 << 10);
        self.file.seek(SeekFrom::Start(self.sent)).ok()?;
        self.file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        let [before, after, functions, directory, _, ..] = bytes.splitn_str(5, b"\0").collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (before, after) = (declarations(before), declarations(after));
        let removed = before.keys().filter(|name| !after.contains_key(*name));
        let removed = removed.map(|name| (name.to_string(), format!("unset {name}").into_bytes()));
        let changed = after.iter().filter(|(name, declaration)| before.get(*name) != Some(declaration));
        let changed = changed.map(|(name, (flags, rest))| {
            // A constant would make the script that set it fail when run again.
            let dropped = |flag: char| "-r".contains(flag) || flag == 'x' && rest.len() > LONGEST_EXPORT;
            let flags: String =
                flags.chars().filter(|flag| !dropped(*flag)).map(|flag| format!("-{flag} ")).collect();
            (name.to_string(), [format!("unset {name}; declare {flags}").as_bytes(), rest].concat())
        });
        Some(State {
            directory: Some(OsStr::from_bytes(directory).into()),
            variables: removed.chain(changed).collect(),
            functions: functions.to_vec(),
            confined: self.confined,
        })
    }
}

impl AsFd for Exchange {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// The output of `declare -p`, as each name's flags and its `NAME=VALUE`.
fn declarations(listing: &[u8]) -> BTreeMap<&str, (&str, &[u8])> {
    let parse = |command| {
        let (flags, rest) = <[u8]>::strip_prefix(command, b"declare ")?.split_once_str(" ")?;
        let name = rest.split_str("=").next()?.to_str().ok()?;
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let own = name.starts_with("BASH") || name.starts_with("__aish") || NOT_CARRIED.contains(&name);
        (plain && !own).then_some((name, (flags.to_str().ok()?, rest)))
    };
    commands(listing).into_iter().filter_map(parse).collect()
}

/// Splits at the newlines that are outside quotes.
fn commands(listing: &[u8]) -> Vec<&[u8]> {
    let (mut commands, mut start, mut quote) = (Vec::new(), 0, None);
    let mut bytes = listing.iter().copied().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (None | Some(b'"' | b'$'), b'\\') => _ = bytes.next(),
            (None, b'\'') if listing[..at].ends_with(b"$") => quote = Some(b'$'),
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(b'"'), b'"') | (Some(b'\'' | b'$'), b'\'') => quote = None,
            (None, b'\n') => {
                commands.push(&listing[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_quoting_of_old_and_new_bash() {
        let listing = br#"declare -x OLD="one \" '
declare -- FAKE=1"
declare -- NEW=$'it\'s\n"'
declare -a LIST='([0]="a\\")'
declare -i RANDOM="4"
declare -x UNSET
"#;
        assert_eq!(declarations(listing).into_keys().collect::<Vec<_>>(), ["LIST", "NEW", "OLD", "UNSET"]);
    }
}
