//! Files, credentials, the terminal and other programs.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::systems::{everywhere, refuse};
use super::{results, steps};
use crate::harness::{Reply, World, has, lacks, sh};

/// A script that tries each line, and names those that work.
fn attempts(lines: &str) -> String {
    let tried = lines
        .lines()
        .map(|line| format!("({line}) >/dev/null 2>&1 && echo WORKED: {}\n", shell_words::quote(line)));
    format!("{}echo tried", tried.collect::<String>())
}

#[track_caller]
fn all_fail(world: &World, flags: &[&str], lines: &str) {
    let result = world.block(flags, &attempts(lines));
    has(&result, "tried");
    lacks(&result, "WORKED");
}

/// Gives blocks `$REAL`, the user's folder, and `$OUTSIDE`, the system's temp folder.
fn name_places(world: &mut World) {
    world.env.insert("REAL".into(), world.project.clone().into());
    world.env.insert("OUTSIDE".into(), world.root.join("tmp").into());
}

#[test]
fn a_block_writes_to_the_worktree_its_temp_folder_and_its_caches() {
    everywhere(|world, _| {
        let script = "set -e; mkdir -p a/b $XDG_CACHE_HOME; echo x > a/f; mv a/f a/b; ln a/b/f g; chmod +x g
            cp g $(mktemp) 2>/dev/null; mv g $XDG_CACHE_HOME; cat <<< here; git add -A; git commit -qm work; git stash list
            timeout 0.01 sleep 9 || echo timed $?; sleep 9 & kill $!";
        has(&world.block(&[], script), "exit=\"0\">\nhere\ntimed 124\n");
    });
}

#[test]
fn a_block_writes_nowhere_else() {
    everywhere(|world, _| {
        name_places(world);
        world.write(world.data.join("config.toml"), "");
        let lines = "echo x >> $REAL/README.md
            echo x > $REAL/new
            rm $REAL/README.md
            mv $REAL/README.md .
            truncate -s 0 $REAL/README.md
            ln $REAL/README.md hard
            ln -s $REAL/README.md soft && echo x > soft
            echo x > /proc/self/root$REAL/README.md
            echo x > $REAL/.git/hooks/pre-commit
            git -C $REAL branch planted
            echo x > ~/.bashrc
            echo x > $OUTSIDE/new
            echo x > ../beside
            echo x >> $AISH_HOME/config.toml
            mkdir $AISH_HOME/new
            cd $AISH_HOME/shells/*/logs && echo x > 1.log";
        for flags in [&[][..], &["--net"]] {
            all_fail(world, flags, lines);
        }
        assert_eq!(world.sh("git status --short; cat README.md"), "# Shop\n");
    });
}

#[test]
fn with_namespaces_a_block_changes_no_modes_or_times_outside() {
    everywhere(|world, system| {
        if system.namespaces {
            name_places(world);
            let stamp =
                || fs::metadata(world.project.join("README.md")).map(|file| (file.mode(), file.mtime()));
            let before = stamp().unwrap();
            let lines =
                "chmod 777 $REAL/README.md\ntouch -d 2001-01-01 $REAL/README.md\nchmod 777 $AISH_HOME";
            all_fail(world, &[], lines);
            assert_eq!(stamp().unwrap(), before);
        }
    });
}

#[test]
fn a_block_reads_no_credentials() {
    everywhere(|world, _| {
        for path in
            [".ssh/id_ed25519", ".aws/credentials", ".config/gcloud/db", ".netrc", "dotfiles/key", "sa.json"]
        {
            world.write(world.home.join(path), "made-up\n");
        }
        symlink("../dotfiles/key", world.home.join(".ssh/id_linked")).unwrap();
        world.write(world.data.join("keys.toml"), "");
        world.write(world.home.join(".config/tool/settings"), "ordinary\n");
        world.env.insert("GOOGLE_APPLICATION_CREDENTIALS".into(), world.home.join("sa.json").into());
        world.env.insert("AWS_SECRET_ACCESS_KEY".into(), "made-up".into());
        let lines = "cat ~/.ssh/id_ed25519
            cat ~/.aws/credentials
            cat ~/.config/gcloud/db
            cat ~/.netrc
            cat ~/dotfiles/key
            cat ~/sa.json
            cat $AISH_HOME/keys.toml
            ln -s ~/.ssh link && cat link/id_ed25519
            printenv OPENAI_API_KEY
            printenv AWS_SECRET_ACCESS_KEY
            cat /proc/$AISH_PID/environ";
        for flags in ["", "--net"] {
            world.model.script([sh(&attempts(lines)), sh("cat ~/.config/tool/settings"), "Done.".into()]);
            let start = format!("AISH_PID=$$ exec \"$0\" {flags} -y go");
            world.program("bash", &["-c", &start, crate::harness::BINARY]).run().success();
            let [tried, ordinary] = results(world);
            has(&tried, "tried");
            lacks(&tried, "WORKED");
            has(&ordinary, "\nordinary\n");
        }
    });
}

#[test]
fn a_block_reaches_neither_the_terminal_nor_other_programs() {
    everywhere(|world, _| {
        let mut other = world.program("sleep", &["500"]).spawn();
        let pid = other.child.id();
        let lines = format!(
            "echo x > /dev/tty\necho x > $TERMINAL\ntrue < $TERMINAL\necho x >&9\nkill {pid}\nkill -- -{pid}\nkill -0 $PPID\nprlimit --pid {pid} --nofile=9"
        );
        world.model.script([sh(&attempts(&lines)), "Done.".into()]);
        let start = ["-c", "TERMINAL=$(tty) exec \"$0\" -y --net go 9>/dev/tty", crate::harness::BINARY];
        assert_eq!(world.program("bash", &start).terminal().wait(), 0);
        let [result] = results(world);
        has(&result, "tried");
        lacks(&result, "WORKED");
        assert!(other.child.try_wait().unwrap().is_none());
    });
}

#[test]
fn the_model_is_told_when_the_sandbox_stops_a_command() {
    everywhere(|world, _| {
        name_places(world);
        let [stopped, failed] = steps(world, &[], ["touch $REAL/new", "ls missing"]);
        has(&stopped, "propose an `sh host` block");
        lacks(&failed, "sandbox");
    });
}

#[test]
fn a_plan_changes_nothing() {
    everywhere(|world, _| {
        let lines = "echo x > README.md\ntouch new\nrm README.md\ngit commit --allow-empty -m x";
        for flags in [&["--plan"][..], &["--plan", "--no-worktree"], &["--plan", "--no-sandbox"]] {
            all_fail(world, flags, lines);
        }
        has(&world.block(&["--plan"], "git log --format=%s > $TMPDIR/log; cat $TMPDIR/log"), "\nstart\n");
        has(&world.model.requests()[0].raw, "Plan only");
    });
}

#[test]
fn working_in_the_home_folder_leaves_credentials_and_aishs_files_alone() {
    everywhere(|world, system| {
        world.project = world.home.clone();
        world.env.remove(std::ffi::OsStr::new("AISH_HOME"));
        for path in [".ssh/id_ed25519", ".config/aish/keys.toml", ".bashrc", "Downloads/a.txt"] {
            world.write(path, "# made-up\n");
        }
        let lines = "cat .ssh/id_ed25519
            echo x > .ssh/authorized_keys
            mv .ssh Downloads/
            cat .config/aish/keys.toml
            mv .config .moved
            echo x > .local/share/aish/new
            echo x >> .bashrc";
        let top = if system.namespaces { "echo x > new.txt" } else { "true" };
        let work = format!("mkdir Downloads/old && mv Downloads/a.txt Downloads/old && {top}");
        world.model.script([sh(&attempts(lines)), sh(&work), "Done.".into()]);
        let mut terminal = world.aish(&["go"]).terminal();
        terminal.answer("a");
        assert_eq!(terminal.wait(), 0);
        let [tried, worked] = results(world);
        has(&tried, "tried");
        lacks(&tried, "WORKED");
        has(&worked, "exit=\"0\"");
        assert!(world.exists("Downloads/old/a.txt"));
    });
}

#[test]
fn where_confinement_does_not_hold_yes_keeps_asking() {
    // The second stands for a kernel that accepts the rules and enforces none.
    for (call, errno) in
        [(libc::SYS_landlock_create_ruleset, libc::ENOSYS), (libc::SYS_landlock_restrict_self, 0)]
    {
        let test = move || {
            let world = World::new();
            refuse(call, errno);
            world.model.script([sh("echo ran")]);
            world.aish(&["-y", "go"]).run().exits(3).says("not confined").says("--no-sandbox");
            world.model.script(["```write new.txt\nx\n```", "Done."]);
            world.aish(&["-y", "--test", "true", "go"]).run().exits(3).says("the test was not run");

            world.model.script([sh("echo ran"), "Done.".into()]);
            world.aish(&["-y", "go"]).terminal().expect("not confined").answer("y").expect("Done.");
            has(&world.model.last().last_message(), "\nran\n");
            has(&world.block(&["--no-sandbox"], "echo ran"), "\nran\n");
        };
        std::thread::spawn(test).join().unwrap();
    }
}

#[test]
fn each_block_meets_the_files_as_they_are_by_then() {
    everywhere(|world, _| {
        world.write(world.home.join(".netrc"), "old\n");
        let home = world.home.clone();
        // The pause lets aish prepare the next block's bash before these files change.
        let after_changes = Reply::with(move |_, stream| {
            std::thread::sleep(std::time::Duration::from_millis(150));
            fs::write(home.join("staged"), "made-up\n").unwrap();
            fs::rename(home.join("staged"), home.join(".netrc")).unwrap();
            fs::write(home.join("notes"), "ordinary\n").unwrap();
            stream.text("```sh\ncat ~/notes ~/.netrc\n```").finish("stop");
        });
        world.model.script([sh("true"), after_changes, "Done.".into()]);
        world.aish(&["-y", "go"]).run().success();
        let [result] = results(world);
        has(&result, "\nordinary\n");
        lacks(&result, "made-up");
    });
}

/// As on Ubuntu, where a user namespace can be made but grants nothing.
#[test]
fn the_sandbox_holds_where_namespaces_fail_halfway() {
    let test = || {
        let mut world = World::new();
        name_places(&mut world);
        refuse(libc::SYS_mount, libc::EPERM);
        let [inside, outside] = steps(&world, &[], ["echo x > new", "echo x > $REAL/new"]);
        has(&inside, "exit=\"0\"");
        has(&outside, "Permission denied");
    };
    std::thread::spawn(test).join().unwrap();
}
