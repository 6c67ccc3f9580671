//! Assistants, and the tools that plugins give them.

mod executables;
mod install;
mod official;
mod servers;
mod switching;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::{Pid, test_kill_process};

use crate::harness::{World, fenced};

/// Writes one of the user's own assistants, in a folder of its own.
fn define(world: &World, name: &str, front_matter: &str) {
    let file = world.data.join(format!("assistants/{name}/{name}.md"));
    world.write(file, format!("---\n{front_matter}\n---\nYou are {name}.\n"));
}

/// Writes a tool into an assistant's `folder`. It takes an optional string `word`.
fn write_tool(world: &World, folder: &Path, name: &str, script: &str) {
    let parameters =
        r#"{"type": "object", "properties": {"word": {"type": "string", "description": "any word"}}}"#;
    let describe = format!(r#"echo '{{"description": "The {name} tool.", "parameters": {parameters}}}'"#);
    let path = world.project.join(folder).join("tools").join(name);
    world.write(
        &path,
        format!("#!/usr/bin/env bash\nif [ \"$1\" = --describe ]; then {describe}; exit; fi\n{script}\n"),
    );
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// Has the model call each `(tool, body)` in a reply of its own, in one turn, and returns the results.
#[track_caller]
fn calls<const N: usize>(world: &World, args: &[&str], calls: [(&str, &str); N]) -> [String; N] {
    let replies = calls.iter().map(|(tool, body)| fenced(&format!("tool {tool}"), body));
    world.model.script(replies.chain(["Done.".into()]));
    world.aish(&[args, &["go"]].concat()).run().success();
    let requests = world.model.requests();
    std::array::from_fn(|index| requests[requests.len() - N + index].last_message())
}

/// A process that has ended but that nobody has collected counts as gone.
fn is_running(pid: &str) -> bool {
    match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) => test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok(),
    }
}
