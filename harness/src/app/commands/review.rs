//! `review` and `accept`: what becomes of pending snapshots.

use crate::app::{options, runtime};
use crate::host::files;
use crate::model::error::{Context, Error, Result};
use crate::model::list;
use crate::report::Exit;
use crate::report::style::{self, STRONG, paint};
use crate::scenario::snapshots::{self, Pending, Snapshots};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the snapshots whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Accept,
    Reject,
    Skip,
    Quit,
}

pub fn accept(arguments: &Arguments) -> Result<Exit> {
    decide_each(arguments, |name, _| {
        style::print(paint(style::PLAIN, format!("accepted {name}\n")));
        Ok(Decision::Accept)
    })
}

pub fn review(arguments: &Arguments) -> Result<Exit> {
    decide_each(arguments, |name, diff| {
        style::print(format!("{}\n{}", paint(STRONG, name), style::diff(diff, 2)));
        loop {
            style::print("[a]ccept, [r]eject, [s]kip or [q]uit? ");
            let answer = std::io::stdin().lines().next().transpose().context("read the answer")?;
            return Ok(match answer.as_deref().map_or("q", str::trim) {
                "a" | "accept" => Decision::Accept,
                "r" | "reject" => Decision::Reject,
                "s" | "skip" => Decision::Skip,
                "q" | "quit" => Decision::Quit,
                _ => continue,
            })
            .inspect(|_| style::print("\n"));
        }
    })
}

/// Neighbouring versions that changed in the same way are one question.
fn decide_each(arguments: &Arguments, decide: impl Fn(&str, &str) -> Result<Decision>) -> Result<Exit> {
    let snapshots = Snapshots::of(&options::project()?);
    let all = snapshots.pending()?;
    let pending: Vec<&Pending> =
        all.iter().filter(|file| options::is_selected(&arguments.filters, &file.subject)).collect();
    if pending.is_empty() && !all.is_empty() {
        let cause = format!("no pending snapshot's name contains {}", list(&arguments.filters));
        return Err(Error::input(cause).help(format!("one that is pending is {}", all[0].subject)));
    }
    let mut questions: Vec<(&Pending, String)> = Vec::new();
    for file in pending {
        let Some(minor) = file.snapshot.versions.first() else { continue };
        questions.push((file, snapshots::diff_from(&snapshots.records(&file.subject)?, *minor, &file.snapshot.body)));
    }
    let runtime = runtime()?;
    let (mut accepted, mut rejected) = (0, 0);
    for alike in questions.chunk_by(|(a, a_diff), (b, b_diff)| {
        a.subject == b.subject && a_diff.lines().skip(2).eq(b_diff.lines().skip(2))
    }) {
        let name =
            format!("{} on {}", alike[0].0.subject, list(alike.iter().flat_map(|(file, _)| &file.snapshot.versions)));
        match decide(&name, &alike[0].1)? {
            Decision::Quit => break,
            Decision::Skip => continue,
            Decision::Reject => rejected += alike.len(),
            Decision::Accept => {
                alike
                    .iter()
                    .try_for_each(|(file, _)| runtime.block_on(snapshots.record(&file.subject, &file.snapshot)))?;
                accepted += alike.len();
            }
        }
        alike.iter().try_for_each(|(file, _)| files::remove(&file.path))?;
    }
    style::print(format!(
        "{accepted} accepted, {rejected} rejected, {} still pending\n",
        all.len() - accepted - rejected
    ));
    Ok(Exit::Held)
}
