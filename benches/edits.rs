//! Replays real commits as `edit` blocks: `cargo bench --bench edits -- REPOSITORY...`
//!
//! Each modified text file becomes one reply, exact and with each slip. It goes through the reply parser
//! and the editor, and the bytes that come out are compared with the commit's.
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::ops::Range;

use aish::blocks;
use aish::context::Masker;
use aish::edits::{self, Kind, Rewritten};
use anyhow::{Context, Result, ensure};
use git2::{Delta, Repository};
use similar::{Algorithm, DiffTag};

/// From each repository, the latest that modify a text file.
const COMMITS: usize = 300;
const MAX_FILE_BYTES: usize = 1 << 20;
/// The lines of context that a hunk starts with. It gets more until it matches one place exactly.
const CONTEXT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Slip {
    Exact,
    /// The file has CRLF and the hunk does not.
    LineEndings,
    /// The quoted lines lose their trailing space, or gain some.
    TrailingSpace,
    /// The hunk loses the indentation that its lines share.
    Dedented,
    /// The hunk gains four spaces.
    Indented,
    AllTogether,
}

const SLIPS: [Slip; 6] =
    [Slip::Exact, Slip::LineEndings, Slip::TrailingSpace, Slip::Dedented, Slip::Indented, Slip::AllTogether];

#[derive(Clone, Copy, Default)]
struct Tally {
    blocks: usize,
    /// With the slip, a hunk fits several places.
    ambiguous: usize,
    /// Of the unambiguous ones.
    right: usize,
    refused: usize,
    /// Of all: applied, with a result that is not the commit's, and the remark that says how it differs.
    remarked: usize,
    /// The same, with no such remark.
    wrong: usize,
}

#[derive(Default)]
struct Report {
    slips: [Tally; SLIPS.len()],
    commits: usize,
    /// Files whose change is not one of lines: to a byte order mark, line endings or the last newline.
    inexpressible: usize,
    refused_writes: usize,
    masked_files: usize,
}

struct Hunk {
    /// Each line, and whether the other side has it too.
    search: Vec<(String, bool)>,
    replace: Vec<(String, bool)>,
    /// Whether it fits several places once the space around lines is ignored.
    is_loosely_ambiguous: bool,
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    ensure!(!paths.is_empty(), "usage: cargo bench --bench edits -- REPOSITORY...");
    let mut report = Report::default();
    for path in &paths {
        replay(path, &mut report).with_context(|| format!("cannot replay {path}"))?;
    }
    println!(
        "| Slip | Blocks | Ambiguous | Right | Refused | Right, of unambiguous | Differs, remarked | Differs silently |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (slip, Tally { blocks, ambiguous, right, refused, remarked, wrong }) in SLIPS.iter().zip(report.slips)
    {
        let share = 100.0 * right as f64 / (blocks - ambiguous) as f64;
        println!(
            "| {slip:?} | {blocks} | {ambiguous} | {right} | {refused} | {share:.2}% | {remarked} | {wrong} |"
        );
    }
    let Report { commits, inexpressible, refused_writes, masked_files, .. } = report;
    println!(
        "{commits} commits; {inexpressible} files left out; {refused_writes} refused as a write; {masked_files} with a mask"
    );
    ensure!(report.slips.iter().all(|tally| tally.wrong == 0), "some blocks gave a wrong file");
    Ok(())
}

fn replay(path: &str, report: &mut Report) -> Result<()> {
    let repository = Repository::open(path)?;
    let mut walk = repository.revwalk()?;
    walk.push_head()?;
    let enough = report.commits + COMMITS;
    for id in walk {
        let commit = repository.find_commit(id?)?;
        if commit.parent_count() != 1 {
            continue;
        }
        let diff =
            repository.diff_tree_to_tree(Some(&commit.parent(0)?.tree()?), Some(&commit.tree()?), None)?;
        let blocks = report.slips[0].blocks;
        for delta in diff.deltas().filter(|delta| delta.status() == Delta::Modified) {
            let text = |id| {
                let blob = repository
                    .find_blob(id)
                    .ok()
                    .filter(|blob| !blob.is_binary() && blob.size() <= MAX_FILE_BYTES)?;
                String::from_utf8(blob.content().to_vec()).ok()
            };
            if let (Some(before), Some(after), Some(file)) =
                (text(delta.old_file().id()), text(delta.new_file().id()), delta.new_file().path())
                && before != after
            {
                try_file(&format!("{:.8} {}", commit.id(), file.display()), &before, &after, report);
            }
        }
        report.commits += usize::from(report.slips[0].blocks > blocks);
        if report.commits == enough {
            break;
        }
    }
    Ok(())
}

fn try_file(name: &str, before: &str, after: &str, report: &mut Report) {
    let form = |text: &str| {
        let crlf = text.matches("\r\n").count();
        (text.starts_with('\u{feff}'), text.ends_with('\n'), crlf > 0, crlf < text.matches('\n').count())
    };
    if form(before) != form(after) || matches!(form(before), (_, _, true, true)) {
        report.inexpressible += 1;
        return;
    }
    let masker = Masker::default();
    if masker.mask(after) != after {
        eprintln!("{name}: masked");
        report.masked_files += 1;
    }
    let written = edits::rewrite(Kind::Write, name, before.as_bytes(), after, &masker);
    if !written.is_ok_and(|written| written.bytes == after.as_bytes()) {
        eprintln!("{name}: refused as a write");
        report.refused_writes += 1;
    }
    let lines =
        |text: &str| text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect::<Vec<_>>();
    let hunks = hunks(lines(before), &lines(after));
    for (slip, tally) in SLIPS.into_iter().zip(&mut report.slips) {
        let on_disk = |text: &str| match slip {
            Slip::LineEndings | Slip::AllTogether => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            _ => text.to_owned(),
        };
        let reply = blocks::parse(&reply(&hunks, slip));
        let outcome = match &reply.blocks[..] {
            [block] if block.flaw.is_none() => {
                edits::rewrite(Kind::Edit, name, on_disk(before).as_bytes(), &block.body, &masker)
                    .map_err(|it| it.to_string())
            }
            _ => Err("not read as one block".to_owned()),
        };
        let is_ambiguous = !matches!(slip, Slip::Exact | Slip::LineEndings)
            && hunks.iter().any(|hunk| hunk.is_loosely_ambiguous);
        tally.blocks += 1;
        tally.ambiguous += usize::from(is_ambiguous);
        match outcome {
            Ok(Rewritten { bytes, remarks }) if bytes != on_disk(after).as_bytes() => {
                let result = String::from_utf8_lossy(&bytes);
                let only_space = result.lines().map(str::trim_end).eq(after.lines().map(str::trim_end));
                let due = if only_space { "kept trailing space" } else { "also fits" };
                let is_remarked = remarks.iter().any(|remark| remark.contains(due));
                eprintln!(
                    "{name}: {slip:?}: differs; {}: {due}",
                    if is_remarked { "told" } else { "NOT told" }
                );
                *if is_remarked { &mut tally.remarked } else { &mut tally.wrong } += 1;
            }
            _ if is_ambiguous => {}
            Ok(_) => tally.right += 1,
            Err(problem) => {
                eprintln!("{name}: {slip:?}: {}", problem.lines().next().unwrap_or_default());
                tally.refused += 1;
            }
        }
    }
}

/// Each hunk is made against the file as the hunks before it left it.
fn hunks(mut file: Vec<String>, after: &[String]) -> Vec<Hunk> {
    let steps = similar::capture_diff_slices(Algorithm::Patience, &file, after);
    let mut hunks = Vec::new();
    for group in similar::group_diff_ops(steps, CONTEXT) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let (start, new) = (first.new_range().start, first.new_range().start..last.new_range().end);
        let end = start + group.iter().map(|step| step.old_range().len()).sum::<usize>();
        let mut quoted = start..end;
        while !file.is_empty() && (quoted.is_empty() || places(&file, &quoted, |line| line) > 1) {
            quoted = quoted.start.saturating_sub(1)..file.len().min(quoted.end + 1);
        }
        let side = |lines: &[String], length: fn(&similar::DiffOp) -> usize| {
            let shared = group.iter().flat_map(|step| vec![step.tag() == DiffTag::Equal; length(step)]);
            let context = |range: Range<usize>| file[range].iter().map(|line| (line.clone(), true));
            context(quoted.start..start)
                .chain(lines.iter().cloned().zip(shared))
                .chain(context(end..quoted.end))
                .collect()
        };
        hunks.push(Hunk {
            search: side(&file[start..end], |step| step.old_range().len()),
            replace: side(&after[new.clone()], |step| step.new_range().len()),
            is_loosely_ambiguous: !quoted.is_empty() && places(&file, &quoted, str::trim) > 1,
        });
        file.splice(start..end, after[new].iter().cloned());
    }
    hunks
}

/// How many places in `file` have the `quoted` lines, as `view` shows them.
fn places(file: &[String], quoted: &Range<usize>, view: fn(&str) -> &str) -> usize {
    let fits = |window: &&[String]| window.iter().zip(&file[quoted.clone()]).all(|(a, b)| view(a) == view(b));
    file.windows(quoted.len()).filter(fits).count()
}

fn reply(hunks: &[Hunk], slip: Slip) -> String {
    let mut reply = "```edit file\n".to_owned();
    for hunk in hunks {
        let lines = || hunk.search.iter().chain(&hunk.replace).map(|(line, _)| line.as_str());
        let indents = lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| &line[..line.len() - line.trim_start().len()]);
        let shared =
            indents.reduce(|a, b| &a[..a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()]);
        let write = |line: &str, is_quoted: bool| {
            let line = match slip {
                Slip::Dedented | Slip::AllTogether => line.trim_prefix(shared.unwrap_or_default()).to_owned(),
                Slip::Indented if !line.is_empty() => format!("    {line}"),
                _ => line.to_owned(),
            };
            match slip {
                Slip::TrailingSpace | Slip::AllTogether if is_quoted && line.trim_end() == line => {
                    line + " \n"
                }
                Slip::TrailingSpace | Slip::AllTogether if is_quoted => line.trim_end().to_owned() + "\n",
                _ => line + "\n",
            }
        };
        let search: String = hunk.search.iter().map(|(line, _)| write(line, true)).collect();
        let replace: String = hunk.replace.iter().map(|(line, is_shared)| write(line, *is_shared)).collect();
        let length =
            (7..).find(|&length| lines().all(|line| line.trim() != "=".repeat(length))).unwrap_or_default();
        let [open, divide, close] = ["<", "=", ">"].map(|sign| sign.repeat(length));
        reply += &format!("{open} SEARCH\n{search}{divide}\n{replace}{close} REPLACE\n");
    }
    reply + "```\n"
}
