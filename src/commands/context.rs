//! Commands about what the model sees.

use super::Command;

pub const COMMANDS: &[Command] = &[];
