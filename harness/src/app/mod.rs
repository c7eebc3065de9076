//! The ways in: commands and test trials. They put the other parts together and know no backend's insides.

mod cli;
mod commands;
#[cfg(test)]
mod manual;
mod options;
mod output;
mod rounds;
pub mod trials;

use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::cluster::existing;
use crate::host::guardian;
use crate::model::Locked;
use crate::model::error::{Context, Result};
use crate::model::event::{Event, Events};
use crate::redact;
use crate::report::progress::Progress;
use crate::report::{Exit, log, style};
use crate::services::https;

/// Runs the command that the process's arguments name.
pub fn command_line() -> ExitCode {
    enter(|| match cli::Cli::read(std::env::args_os().collect()) {
        Ok(cli) => {
            log::start(cli.verbose);
            commands::dispatch(cli)
        }
        Err(error) if error.use_stderr() => {
            style::print_to_stderr(error.render().ansi().to_string().trim_end());
            Ok(Exit::BadInput)
        }
        Err(help) => help.exit(),
    })
}

/// Every entry point passes through here first, since this executable is also started as its own helpers.
fn enter(main: impl FnOnce() -> Result<Exit>) -> ExitCode {
    if role().as_deref() == Some(guardian::ROLE) {
        return if guardian::serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    #[cfg(target_os = "linux")]
    if role().as_deref() == Some(crate::host::sandbox::ROLE) {
        return crate::host::sandbox::serve();
    }
    let is_ours = |name: &str| name.starts_with("KUBECOMPAT_") || name.to_uppercase().ends_with("_PROXY");
    let settings = std::env::vars_os().filter(|(name, _)| is_ours(&name.to_string_lossy())).map(|(_, value)| value);
    std::env::args_os().chain(settings).for_each(|word| redact::note_url(&word.to_string_lossy()));
    // A crate that uses us may link a second provider, and rustls then picks none by itself.
    let _ = Arc::unwrap_or_clone(https::provider()).install_default();
    let clean_up = || runtime()?.block_on(existing::work_off_ledger()).map(|()| Exit::Held);
    let exit = if role().as_deref() == Some(existing::ROLE) { clean_up() } else { main() }.unwrap_or_else(|error| {
        style::print_to_stderr(error.render(true));
        Exit::from(&error)
    });
    ExitCode::from(exit as u8)
}

fn role() -> Option<String> {
    std::env::var(guardian::ROLE_VARIABLE).ok()
}

fn runtime() -> Result<Runtime> {
    Runtime::new().context("start the runtime")
}

/// Runs some work with live progress. A signal drops the work, and with it all that it started.
fn attend(work: impl AsyncFnOnce(Events) -> Result<()>) -> Result<Attended> {
    attend_with(drop, work)
}

fn attend_with(
    listener: impl Fn(Event) + Send + Sync + 'static,
    work: impl AsyncFnOnce(Events) -> Result<()>,
) -> Result<Attended> {
    let progress = Arc::new(Mutex::new(Progress::default()));
    let shared = progress.clone();
    let events = Events::to(move |event| {
        shared.locked().show(&event);
        listener(event);
    });
    let interrupted = runtime()?.block_on(async {
        let listen = |kind: SignalKind| signal(kind).context("listen for signals");
        let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let ticks = async {
            let mut seconds = tokio::time::interval(Duration::from_secs(1));
            loop {
                seconds.tick().await;
                events.emit(Event::Tick);
            }
        };
        tokio::select! {
                   biased;
                   _ = interrupt.recv() => Ok(true),
                   _ = terminate.recv() => Ok(true),
                   result = work(events.clone()) => result.map(|()| false),
        never = ticks => never,
               }
    });
    progress.locked().clear();
    Ok(Attended { interrupted: interrupted? })
}

struct Attended {
    interrupted: bool,
}

impl Attended {
    fn exit(&self, otherwise: Exit) -> Exit {
        if self.interrupted { Exit::Interrupted } else { otherwise }
    }
}
