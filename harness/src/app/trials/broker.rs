//! Shares clusters among nextest's trials, each of which is a process of its own.
//!
//! The first trial starts the test binary once more, as a broker that owns the pool. Trials send it their names over a
//! socket in a private folder, and get their results back. It ends, and its clusters with it, when nextest does.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixStream as BlockingStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rustix::process::{Pid, geteuid, getppid, test_kill_process};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use super::{Runner, trial_name};
use crate::host::wait::Wait;
use crate::host::{files, fingerprint, guardian};
use crate::model::error::{Context, Error, Result};
use crate::model::outcome::JobResult;
use crate::scenario::driver::Driver;

pub const ROLE: &str = "broker";
const OWNER_VARIABLE: &str = "KUBECOMPAT_INTERNAL_OWNER";
const SOCKET: &str = "broker.sock";

/// The directory for this test binary in this run of nextest. None outside nextest.
pub fn meeting_place() -> Option<PathBuf> {
    let run = format!("{}{}", std::env::var("NEXTEST_RUN_ID").ok()?, std::env::current_exe().ok()?.display());
    Some(std::env::temp_dir().join(format!("kubecompat-trials-{}", fingerprint(&run))))
}

pub async fn ask(place: &Path, trial: &str) -> Result<JobResult> {
    let mut broker = connect(place).await?;
    let mut answer = Vec::new();
    broker.write_all(format!("{trial}\n").as_bytes()).await.context("ask the broker of clusters")?;
    broker.read_to_end(&mut answer).await.context("hear from the broker of clusters")?;
    serde_json::from_slice(&answer).context("get a result from the broker of clusters")
}

async fn connect(place: &Path) -> Result<UnixStream> {
    let _ = std::fs::DirBuilder::new().mode(0o700).create(place);
    let found = place.symlink_metadata().context(format_args!("make {}", place.display()))?;
    if found.uid() != geteuid().as_raw() || found.mode() & 0o077 != 0 {
        return Err(Error::environment(format!("{} is not a private directory of this user", place.display())));
    }
    let _lock = files::lock(place).await?;
    let wait = Wait::up_to(Duration::from_mins(1));
    let mut started = None;
    loop {
        if let Ok(stream) = files::with_socket_path(place, SOCKET, BlockingStream::connect) {
            return stream
                .set_nonblocking(true)
                .and_then(|()| UnixStream::from_std(stream))
                .context("reach the broker of clusters");
        }
        if started.is_none() {
            let owner = Pid::as_raw(getppid()).to_string();
            let start = |mut broker: std::process::Command| {
                broker
                    .env(OWNER_VARIABLE, owner)
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
            };
            started = Some(guardian::own_executable(ROLE).and_then(start).context("start the broker of clusters")?);
        }
        wait.again_for("the broker of clusters to start").await?;
    }
}

pub async fn serve(runner: &Runner) -> Result<()> {
    // Out of the trial's process group, which nextest signals.
    rustix::process::setsid().context("leave the trial's session")?;
    let owner = std::env::var(OWNER_VARIABLE).ok().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
    let (Some(owner), Some(place)) = (owner, meeting_place()) else {
        return Err(Error::input("a broker runs only under nextest"));
    };
    let pool = runner.new_pool().await?;
    let driver = runner.arguments.driver(&runner.project, &pool);
    files::remove(&place.join(SOCKET))?;
    let listener = files::with_socket_path(&place, SOCKET, UnixListener::bind).context("listen for trials")?;
    let mut trials = FuturesUnordered::new();
    loop {
        tokio::select! {
            Ok((trial, _)) = listener.accept() => trials.push(answer(runner, &driver, trial)),
            Some(_) = trials.next() => {}
            () = tokio::time::sleep(Duration::from_millis(50)), if trials.is_empty() => {
                if test_kill_process(owner).is_err() {
                    return files::remove(&place);
                }
            }
        }
    }
}

async fn answer(runner: &Runner, driver: &Driver<'_>, mut trial: UnixStream) -> std::io::Result<()> {
    let (from_trial, mut to_trial) = trial.split();
    let mut lines = BufReader::new(from_trial).lines();
    let name = lines.next_line().await?;
    let Some(job) = runner.plan.jobs.iter().find(|job| Some(trial_name(job)) == name) else { return Ok(()) };
    tokio::select! {
        result = driver.run_job(job) => to_trial.write_all(&serde_json::to_vec(&result)?).await,
        // The trial was killed, so its job stops too.
        _ = lines.next_line() => Ok(()),
    }
}
