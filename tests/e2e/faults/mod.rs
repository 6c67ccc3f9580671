//! Whatever goes wrong, the user's files stay whole, the conversation resumes, and no process is left.

mod kills;
mod limits;
mod surroundings;

use crate::harness::*;

/// Waits until no process has this world's home in its environment. Without `/proc`, none is seen.
fn assert_no_process_is_left(world: &World) {
    let mark = world.root.to_str().unwrap();
    eventually("every process ended", || {
        let mut processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        !processes.any(|process| {
            std::fs::read(process.path().join("environ"))
                .is_ok_and(|env| String::from_utf8_lossy(&env).contains(mark))
        })
    });
}
