//! The turn loop, the command line, settings and resuming.

mod command_line;
mod docs;
mod lines;
mod replies;
mod resuming;
mod settings;
mod testing;
mod turns;
