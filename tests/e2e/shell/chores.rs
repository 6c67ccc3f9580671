//! Whole jobs, as a user would ask for them.

use super::results;
use crate::harness::{World, fenced, has, sh};

#[test]
fn fix_commit_and_push() {
    let world = World::new();
    world.sh(
        "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main",
    );
    let ship = fenced("sh host", "git commit -qam 'Fix the title' && git push -q");
    world.model.script([
        sh("echo '# Store' > README.md"),
        ship,
        sh("git log -1 --format=%s"),
        "Shipped.".into(),
    ]);
    let mut terminal = world.aish(&["-y", "fix the title, commit and push"]).terminal();
    terminal.expect("MERGE").answer("y").expect("Merged README.md").expect("unconfined").answer("y");
    assert_eq!(terminal.expect("Shipped.").wait(), 0);
    assert_eq!(world.sh("git -C ../remote.git show main:README.md; git status --short"), "# Store\n");
    has(&world.model.last().last_message(), "Fix the title");
}

#[test]
#[ignore = "needs python3 and curl"]
fn start_a_dev_server_and_fetch_its_page() {
    let world = World::new();
    let serve = fenced("sh background", "python3 -m http.server 0 --bind 127.0.0.1 | tee $TMPDIR/said");
    let address = "until url=$(grep -o 'http://[^)]*' $TMPDIR/said); do sleep 0.05; done";
    let page = sh("echo '<h1>Welcome</h1>' > index.html");
    world.model.script([page, serve, sh(&format!("{address}; curl -s $url")), "Done.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("serve it").expect("keeps running").answer("y").expect("need the network").answer("y");
    terminal.expect("Done.").enter("/jobs 1").expect("GET / HTTP");
    let [started, fetched] = results(&world);
    has(&started, "Still running as job 1");
    has(&fetched, "<h1>Welcome</h1>");
}
