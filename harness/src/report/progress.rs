//! Shows a run as it goes, on stderr: bars on a terminal, and plain lines anywhere else.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::style::{self, BAD, PLAIN, paint};
use crate::model::event::Event;
use crate::model::outcome::{JobResult, Outcome};
use crate::redact::outgoing;

pub struct Progress {
    bars: MultiProgress,
    tasks: HashMap<String, ProgressBar>,
    jobs: Option<ProgressBar>,
    /// A cluster that fails takes many jobs with it, and is told once.
    told_errors: HashSet<String>,
}

impl Progress {
    pub fn new() -> Self {
        let target =
            if std::io::stderr().is_terminal() { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        Self {
            bars: MultiProgress::with_draw_target(target),
            tasks: HashMap::new(),
            jobs: None,
            told_errors: HashSet::new(),
        }
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Began(name) => {
                if self.bars.is_hidden() {
                    self.line(paint(PLAIN, name));
                }
                let bar = self.bars.insert(0, ticking("{spinner} {msg} {elapsed:.dim}").with_message(outgoing(name)));
                self.tasks.insert(name.clone(), bar);
            }
            Event::Downloaded { task, bytes, total } => {
                let Some(bar) = self.tasks.get(task) else { return };
                if let Some(total) = total.filter(|total| bar.length() != Some(*total)) {
                    bar.set_length(total);
                    bar.set_style(look("{spinner} {msg} [{bar:24}] {bytes}/{total_bytes} {bytes_per_sec:.dim}"));
                }
                bar.set_position(*bytes);
            }
            Event::Ended(name) => self.tasks.remove(name).iter().for_each(|bar| self.bars.remove(bar)),
            Event::Note(text) => self.line(paint(PLAIN, text)),
            Event::Planned { jobs, .. } => {
                let bar = self.bars.add(ticking("[{bar:24}] {pos}/{len} {elapsed:.dim} {wide_msg}"));
                bar.set_length(*jobs as u64);
                self.jobs = Some(bar);
            }
            Event::Finished(result) => self.finished(result),
            Event::Paused => self.clear(),
            Event::Using(_) | Event::Terms(_) => {}
        }
    }

    fn finished(&mut self, result: &JobResult) {
        let name = format!("{} on {}", result.subject, result.k8s);
        let reason = result.reason.as_deref().unwrap_or_default();
        match result.outcome {
            Outcome::Failed => self.line(format!("{} {}", paint(BAD, "failed"), paint(PLAIN, &name))),
            Outcome::Error if self.told_errors.insert(format!("{}{reason}", result.k8s)) => {
                let details = style::indented(result.details.as_deref().unwrap_or_default());
                self.line(
                    format!("{} on {}: {}\n{details}", paint(BAD, "error"), result.k8s, paint(PLAIN, reason))
                        .trim_end(),
                );
            }
            // The gate's verdict is drawn from all its jobs together.
            Outcome::Passed if self.bars.is_hidden() && result.gate.is_none() => {
                self.line(paint(PLAIN, format!("passed {name}")))
            }
            _ => {}
        }
        if let Some(bar) = &self.jobs {
            bar.set_message(outgoing(&name).replace(char::is_control, ""));
            bar.inc(1);
        }
    }

    fn line(&self, text: impl std::fmt::Display) {
        self.bars.suspend(|| style::print_to_stderr(text));
    }

    /// Takes the bars off the screen.
    pub fn clear(&mut self) {
        self.tasks.drain().map(|(_, bar)| bar).chain(self.jobs.take()).for_each(|bar| bar.finish_and_clear());
        let _ = self.bars.clear();
    }
}

fn look(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a built-in template is valid").progress_chars("=> ")
}

fn ticking(template: &str) -> ProgressBar {
    let bar = ProgressBar::hidden().with_style(look(template));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
