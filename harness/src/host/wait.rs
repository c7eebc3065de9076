//! Paces a loop that waits for a condition, up to a deadline.

use std::fmt::Display;
use std::time::Duration;

use tokio::time::Instant;

use crate::model::error::{Error, Result};

pub struct Wait {
    start: Instant,
    limit: Duration,
    longest_pause: Duration,
}

impl Wait {
    pub fn up_to(limit: Duration) -> Self {
        Self { start: Instant::now(), limit, longest_pause: Duration::from_millis(250) }
    }

    /// For a wait that must not miss a short state, or whose looks cost little.
    pub fn closely(self) -> Self {
        Self { longest_pause: Duration::from_millis(30), ..self }
    }

    /// Pauses before the next look, or gives false once the time is up. Looks grow rarer as the wait grows longer.
    pub async fn again(&self) -> bool {
        let waited = self.start.elapsed();
        let Some(left) = self.limit.checked_sub(waited) else { return false };
        tokio::time::sleep((waited / 10).clamp(Duration::from_millis(10), self.longest_pause).min(left)).await;
        true
    }

    pub fn is_over(&self) -> bool {
        self.start.elapsed() >= self.limit
    }

    /// As `again`, where running out of time is a failure to find out.
    pub async fn again_for(&self, awaited: impl Display) -> Result<()> {
        let limit = humantime::format_duration(self.limit);
        let late = format!("gave up after {limit} of waiting for {awaited}");
        if self.again().await { Ok(()) } else { Err(Error::environment(late)) }
    }
}
