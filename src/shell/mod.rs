//! Runs scripts: capture, jobs and confinement.
