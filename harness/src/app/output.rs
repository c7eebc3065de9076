//! Where a report goes: the terminal, the files that were asked for, and GitHub's runner.

use std::collections::BTreeSet;
use std::io::Write;

use crate::host::files;
use crate::model::error::{Context, Error, Result};
use crate::report::{Destination, Report, github, log, style};

/// Finds a report that could not be written before the run, and not after it.
pub fn check(destinations: &[Destination]) -> Result<()> {
    let mut seen = BTreeSet::new();
    for Destination { path, .. } in destinations {
        let cause = match path.ancestors().skip(1).find(|above| above.exists()) {
            _ if path.is_dir() => "it is a directory",
            _ if !seen.insert(path) => "it is named twice",
            Some(above) if !above.is_dir() => "it lies below a file",
            _ => continue,
        };
        return Err(Error::input(format!("cannot write a report to {}: {cause}", path.display())));
    }
    Ok(())
}

pub fn publish(report: &Report, destinations: &[Destination]) -> Result<()> {
    let report = &report.redacted()?;
    style::print(report.to_terminal(log::is_verbose()));
    for Destination { render, path } in destinations {
        files::write_output(path, render(report))?;
    }
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        style::print(github::annotations(report));
        if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
            let file = std::fs::File::options().create(true).append(true).open(path);
            file.and_then(|mut file| file.write_all(github::summary(report).as_bytes()))
                .context("write the job summary")?;
        }
    }
    Ok(())
}
