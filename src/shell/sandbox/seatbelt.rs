//! macOS: the policy as a Seatbelt profile.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::process::Command;

use super::policy::Access;
use super::{Confined, Policy, Refusal};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[cfg_attr(target_os = "linux", allow(dead_code))]
pub fn confined_command(program: &OsStr, policy: &Policy) -> Result<Confined, Refusal> {
    if !std::path::Path::new(SANDBOX_EXEC).exists() {
        return Err(Refusal::Unavailable(format!("this system has no {SANDBOX_EXEC}")));
    }
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(arguments(policy)).arg("--").arg(program);
    Ok(Confined { command, supervise: None })
}

/// Paths go in as parameters, so that no name can change the profile. Later lines win.
fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut profile = include_str!("seatbelt.sb").to_owned();
    if policy.network {
        profile.push_str(include_str!("seatbelt-network.sb"));
    }
    let mut arguments = Vec::new();
    for (number, (path, access)) in policy.rules().enumerate() {
        let under = format!("(subpath (param \"P{number}\"))");
        let sockets = format!("network-outbound (remote unix-socket {under})");
        _ = match access {
            Access::Hidden => writeln!(profile, "(deny file-read-data file-write* {under}) (deny {sockets})"),
            Access::Read => writeln!(profile, "(allow file-read-data {under}) (deny file-write* {under})"),
            Access::Write => writeln!(
                profile,
                "(allow file-read-data file-write* {under}) (allow {sockets}) \
                 (allow network-bind (local unix-socket {under}))"
            ),
        };
        let mut parameter = OsString::from(format!("-DP{number}="));
        parameter.push(path);
        arguments.push(parameter);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_deeper_rules_come_later() {
        let rules = [("/data", Access::Hidden), ("/data/a\") (allow default", Access::Write)];
        let arguments = arguments(&Policy::of(&rules, false));
        assert_eq!(arguments[..3], ["-DP0=/data", "-DP1=/data/a\") (allow default", "-p"]);
        let profile = arguments[3].to_str().unwrap();
        assert!(!profile.contains("allow default") && !profile.contains("(allow network*)"));
        assert!(profile.find("\"P0\"").unwrap() < profile.find("\"P1\"").unwrap());
    }
}
