//! Shows a run as it goes, on stderr: bars on a terminal, and plain lines anywhere else.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::style::{self, BAD, PLAIN, paint};
use crate::model::event::{Event, Step};
use crate::model::finding::Finding;
use crate::model::list;
use crate::model::outcome::{JobResult, Outcome};
use crate::redact::outgoing;

/// Where there are no bars, a task says how far it is this often.
const HEARTBEAT: Duration = Duration::from_secs(10);

static BARS: LazyLock<MultiProgress> = LazyLock::new(|| {
    let target =
        if std::io::stderr().is_terminal() { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
    MultiProgress::with_draw_target(target)
});

/// Prints above the bars.
pub fn print_line(text: impl std::fmt::Display) {
    BARS.suspend(|| style::print_to_stderr(text));
}

#[derive(Default)]
pub struct Progress {
    tasks: HashMap<String, Shown>,
    jobs: Option<ProgressBar>,
    /// A cluster that fails takes many jobs with it, and many jobs find the same fault. Each is told once.
    told: HashSet<String>,
    has_baseline: bool,
}

struct Shown {
    bar: ProgressBar,
    /// With the time at which its stage began.
    step: Option<(Step, Instant)>,
    last_line: Instant,
}

impl Progress {
    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Began(name) => {
                if BARS.is_hidden() {
                    print_line(paint(PLAIN, name));
                }
                let bar = BARS.insert(0, ticking("{spinner} {msg} {elapsed:.dim}").with_message(outgoing(name)));
                self.tasks.insert(name.clone(), Shown { bar, step: None, last_line: Instant::now() });
            }
            Event::Downloaded { task, bytes, total } => {
                let Some(Shown { bar, .. }) = self.tasks.get(task) else { return };
                if let Some(total) = total.filter(|total| bar.length() != Some(*total)) {
                    bar.set_length(total);
                    bar.set_style(look("{spinner} {msg} [{bar:24}] {bytes}/{total_bytes} {bytes_per_sec:.dim}"));
                }
                bar.set_position(*bytes);
            }
            Event::Ended(name) => self.tasks.remove(name).iter().for_each(|shown| BARS.remove(&shown.bar)),
            Event::Advanced { task, step } => self.advanced(task, *step),
            Event::Found(finding) => self.found(finding),
            Event::Tick if BARS.is_hidden() => self.heartbeat(),
            Event::Note(text) => print_line(paint(PLAIN, text)),
            Event::Planned { jobs, .. } => {
                let bar = BARS.add(ticking("[{bar:24}] {pos}/{len} {elapsed:.dim} {wide_msg}"));
                bar.set_length(*jobs as u64);
                self.jobs = Some(bar);
            }
            Event::Finished(result) => self.finished(result),
            Event::Paused => self.clear(),
            Event::Terms(terms) => self.has_baseline = terms.charts.iter().any(|chart| chart.has_baseline),
            Event::Using(_) | Event::Tick => {}
        }
    }

    fn finished(&mut self, result: &JobResult) {
        let name = format!("{} on {}", result.subject, result.k8s);
        let reason = result.reason.as_deref().unwrap_or_default();
        match result.outcome {
            Outcome::Failed => print_line(format!("{} {}", paint(BAD, "failed"), paint(PLAIN, &name))),
            Outcome::Error if self.told.insert(format!("{}{reason}", result.k8s)) => {
                let details = style::indented(result.details.as_deref().unwrap_or_default());
                print_line(
                    format!("{} on {}: {}\n{details}", paint(BAD, "error"), result.k8s, paint(PLAIN, reason))
                        .trim_end(),
                );
            }
            // The gate's verdict is drawn from all its jobs together.
            Outcome::Passed if BARS.is_hidden() && result.gate.is_none() => {
                print_line(paint(PLAIN, format!("passed {name}")))
            }
            _ => {}
        }
        if let Some(bar) = &self.jobs {
            bar.set_message(outgoing(&name).replace(char::is_control, ""));
            bar.inc(1);
        }
    }

    fn advanced(&mut self, task: &str, step: Step) {
        let Some(shown) = self.tasks.get_mut(task) else { return };
        let began =
            shown.step.filter(|(last, _)| last.stage == step.stage).map_or_else(Instant::now, |(_, began)| began);
        shown.step = Some((step, began));
        shown.bar.set_style(look(if step.total > 0 {
            "{spinner} [{bar:24}] {wide_msg}"
        } else {
            "{spinner} {msg} {elapsed:.dim}"
        }));
        shown.bar.set_length(step.total as u64);
        shown.bar.set_position(step.done as u64);
        shown.bar.set_message(outgoing(&status(task, step, began.elapsed())).replace(char::is_control, ""));
    }

    fn heartbeat(&mut self) {
        for (task, shown) in self.tasks.iter_mut().filter(|(_, shown)| shown.last_line.elapsed() >= HEARTBEAT) {
            shown.last_line = Instant::now();
            shown.step.iter().for_each(|(step, began)| print_line(paint(PLAIN, status(task, *step, began.elapsed()))));
        }
    }

    fn found(&mut self, finding: &Finding) {
        if self.told.insert(format!("{:?}", finding.cause())) {
            let (place, words) = (
                finding.place().map(|place| format!(" at {place}")).unwrap_or_default(),
                finding.message_in_one_line(),
            );
            let text = format!(
                "{} on {} with {}{place}: {words}",
                finding.subject(),
                list(&finding.k8s),
                list(&finding.variants)
            );
            let doubt = if self.has_baseline { " (the baseline may have it too)" } else { "" };
            print_line(format!(
                "{} {}",
                paint(BAD, format!("found error[{}]", finding.rule)),
                paint(PLAIN, text + doubt)
            ));
        }
    }

    /// Takes the bars off the screen.
    pub fn clear(&mut self) {
        self.tasks.drain().map(|(_, shown)| shown.bar).chain(self.jobs.take()).for_each(|bar| bar.finish_and_clear());
        self.told.clear();
        let _ = BARS.clear();
    }
}

/// `elapsed` counts from the start of the stage.
fn status(task: &str, Step { stage, done, total }: Step, elapsed: Duration) -> String {
    let left = (done > 0 && done < total).then(|| elapsed.mul_f64((total - done) as f64 / done as f64).as_secs() + 1);
    // An estimate should not look more exact than it is.
    let rounded = |seconds: u64| Duration::from_secs(if seconds > 60 { seconds.next_multiple_of(10) } else { seconds });
    let estimate =
        left.map(|left| format!(", about {} left", humantime::format_duration(rounded(left)))).unwrap_or_default();
    if total == 0 { format!("{task}: {stage}") } else { format!("{task}: {stage}, {done} of {total}{estimate}") }
}

fn look(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a built-in template is valid").progress_chars("=> ")
}

fn ticking(template: &str) -> ProgressBar {
    let bar = ProgressBar::hidden().with_style(look(template));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_goes_by_the_parts_that_are_done() {
        let after_40s = |done, total| status("app", Step { stage: "installing", done, total }, Duration::from_secs(40));
        assert_eq!(after_40s(2, 8), "app: installing, 2 of 8, about 2m 10s left");
        assert_eq!([after_40s(0, 8), after_40s(0, 0)], ["app: installing, 0 of 8", "app: installing"]);
    }
}
