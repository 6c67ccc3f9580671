//! Ordinary build tools work under `-y`, with no more flags.

use std::env;

use super::steps;
use crate::harness::{World, has};

#[test]
fn cargo_test_uses_the_crates_that_the_user_has() {
    let mut world = World::new();
    let home = dirs::home_dir().unwrap();
    for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        world.env.insert(name.into(), env::var_os(name).unwrap_or(home.join(default).into()));
    }
    let manifest = "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nfastrand = '2'\n";
    world.write("Cargo.toml", manifest);
    world.write("src/lib.rs", "#[test] fn old() { assert_eq!(fastrand::u8(3..4), 3) }\n");
    // With no lockfile the crates come through aish's own cargo home, and with one from the user's.
    let add = "echo '#[test] fn new() {}' >> src/lib.rs; cargo test --lib";
    let [unlocked, locked, missing] = steps(
        &world,
        &[],
        [add, "cargo test --lib", "echo 'not-downloaded = \"1\"' >> Cargo.toml; cargo check"],
    );
    has(&unlocked, "2 passed");
    has(&locked, "2 passed");
    has(&missing, "no network");
    assert!(!world.exists("target"));
}

#[test]
#[ignore = "needs make, npm and python3"]
fn make_npm_and_python_run_their_tests() {
    let world = World::new();
    world.write("Makefile", "test:\n\tcc main.c -o main && ./main\n");
    world.write("main.c", "int main(void) { return 0; }\n");
    world.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    world.write(
        "a.test.js",
        "require('node:test')('child', () => require('child_process').execSync('true'))\n",
    );
    world.write(
        "test_a.py",
        "import tempfile, unittest\nclass A(unittest.TestCase):\n def test(self): tempfile.mkdtemp()\n",
    );
    let result = world.block(&[], "make test && npm test && python3 -m unittest");
    has(&result, "exit=\"0\"");
    has(&result, "pass 1");
    has(&result, "Ran 1 test");
}

#[test]
#[ignore = "needs npm"]
fn npm_scripts_that_use_nyc_get_a_home_to_write_to() {
    let world = World::new();
    world.write("node_modules/nyc/package.json", "{}");
    world.write("package.json", r#"{"scripts": {"test": "mkdir ~/.shim && git config user.name"}}"#);
    has(&world.block(&[], "npm -s test"), "exit=\"0\">\nTest\n");
    assert!(!world.home.join(".shim").exists());
}
