//! aish: an AI shell that works in a confined git worktree.
//!
//! Imports point one way: `ui` -> `commands` -> `agent`, `batch` -> the rest -> `support`.

pub mod agent;
pub mod assistants;
pub mod batch;
pub mod blocks;
pub mod commands;
pub mod context;
pub mod conversation;
pub mod edits;
pub mod model;
pub mod settings;
pub mod shell;
pub mod support;
pub mod ui;
pub mod workspace;
