//! `-v` and `-vv`: the tool's own `tracing` events, on stderr.

use std::io;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::progress;
use super::style::{PLAIN, paint};
use crate::redact;

pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_level(false).with_writer(|| Stderr);
    // Libraries log headers and bodies, so none of them is listened to.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let _ = tracing_subscriber::registry().with(lines).with(own).try_init();
}

pub fn is_verbose() -> bool {
    tracing::enabled!(Level::INFO)
}

/// Each write is one whole event.
struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        progress::print_line(paint(PLAIN, redact::log_line(String::from_utf8_lossy(event).trim_end())));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
