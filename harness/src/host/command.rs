//! The one way to start a program: under a guardian, which ends it and its descendants when we let go or die.

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::sync::watch;

use super::guardian::{self, Order};
use crate::model::error::{Context, Error, Result};
use crate::model::last_lines;
use crate::model::observation::ProgramEnd;
use crate::redact;

/// Output past this is not read back.
const MAX_OUTPUT: u64 = 32 << 20;

#[derive(Clone)]
pub struct Command(Order);

pub struct Output {
    pub end: ProgramEnd,
    pub stdout: String,
    pub stderr: String,
    /// `stdout` is only the start of what the program printed.
    pub is_cut_short: bool,
}

impl Output {
    /// For a caller that needs all of `stdout`.
    pub fn whole(self, printer: impl Display) -> Result<Self> {
        if self.is_cut_short {
            return Err(Error::input(format!("{printer} printed more than {} MiB", MAX_OUTPUT >> 20))
                .help("have it print less"));
        }
        Ok(self)
    }
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self(Order::default()).arg(program)
    }

    /// A program followed by its arguments.
    pub fn from_argv(argv: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        Self(Order::default()).args(argv)
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.argv.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.0.env.push((name.as_ref().to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.0.env.push((name.as_ref().to_owned(), None));
        self
    }

    pub fn clear_env(mut self) -> Self {
        self.0.clear_env = true;
        self
    }

    pub fn folder(mut self, folder: &Path) -> Self {
        self.0.folder = Some(folder.into());
        self
    }

    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.0.memory_limit = Some(bytes);
        self
    }

    /// Starts a program that goes on, with its output added to a log.
    pub fn spawn(&self, log: &Path) -> Result<Child> {
        let open =
            || File::options().create(true).append(true).open(log).context(format_args!("write {}", log.display()));
        self.start(open()?.into(), open()?.into())
    }

    /// Runs a program to its end, or to the limit.
    pub async fn output(&self, limit: Duration) -> Result<Output> {
        let capture =
            || tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file))).context("make a temporary file");
        let ((stdout, for_stdout), (stderr, for_stderr)) = (capture()?, capture()?);
        let child = self.start(for_stdout.into(), for_stderr.into())?;
        let end = tokio::time::timeout(limit, child.ended()).await.unwrap_or(ProgramEnd::TimedOut);
        drop(child);
        let text = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind()
                .and_then(|()| file.take(MAX_OUTPUT).read_to_end(&mut bytes))
                .context("read a program's output")?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let is_cut_short = stdout.metadata().context("read a program's output")?.len() > MAX_OUTPUT;
        Ok(Output { end, stdout: text(stdout)?, stderr: text(stderr)?, is_cut_short })
    }

    /// The standard output of a program that must succeed.
    pub async fn read(&self, limit: Duration) -> Result<String> {
        let output = self.output(limit).await?;
        if output.end.is_success() {
            output.whole(self).map(|output| output.stdout)
        } else {
            Err(self.failure(&output))
        }
    }

    /// The command as a line to paste, with how it ended and what it said.
    pub fn failure(&self, output: &Output) -> Error {
        let said = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
        Error::environment(format!("`{self}` {}", output.end)).evidence(last_lines(said))
    }

    /// Starts a program with a socket for its input and its output.
    pub fn converse(mut self) -> Result<(Child, tokio::net::UnixStream)> {
        self.0.converses = true;
        let (ours, theirs) = UnixStream::pair().context("make a socket")?;
        let ours = ours
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixStream::from_std(ours))
            .context("make a socket")?;
        Ok((self.start(OwnedFd::from(theirs).into(), Stdio::null())?, ours))
    }

    /// Runs the program when the result is dropped, or when the tool dies.
    pub fn defer(mut self) -> Result<Child> {
        self.0.deferred = true;
        self.start(Stdio::null(), Stdio::null())
    }

    fn start(&self, stdout: Stdio, stderr: Stdio) -> Result<Child> {
        tracing::debug!("{} {self}", if self.0.deferred { "at the end:" } else { "$" });
        let start = || -> io::Result<Child> {
            let (mut socket, theirs) = UnixStream::pair()?;
            let guardian = guardian::own_executable(guardian::ROLE)?
                .stdin(OwnedFd::from(theirs))
                .stdout(stdout)
                .stderr(stderr)
                .spawn()?;
            writeln!(socket, "{}", serde_json::to_string(&self.0)?)?;
            let (report, end) = watch::channel(None);
            let from_guardian = socket.try_clone()?;
            std::thread::Builder::new().spawn(move || {
                const SIGKILL: i32 = 9;
                report.send(Some(serde_json::from_reader(from_guardian).unwrap_or(ProgramEnd::Signalled(SIGKILL))))
            })?;
            Ok(Child { guardian: Some(guardian), socket, end })
        };
        start().context(format_args!("start `{self}`"))
    }
}

impl Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = |word: &str| match word.strip_prefix("--set=") {
            Some(assignment) => format!("--set={}", redact::assignment(assignment)),
            None => redact::outgoing(word),
        };
        let words: Vec<String> = self.0.argv.iter().map(|word| quote(&shown(&word.to_string_lossy()))).collect();
        f.write_str(&words.join(" "))
    }
}

/// A word as a shell needs it.
pub fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// A running or deferred program. Dropping this returns once the program and all its descendants are gone.
pub struct Child {
    guardian: Option<std::process::Child>,
    socket: UnixStream,
    end: watch::Receiver<Option<ProgramEnd>>,
}

impl Child {
    pub fn ended(&self) -> impl Future<Output = ProgramEnd> + use<> {
        let mut end = self.end.clone();
        async move {
            let seen = end.wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
            seen.unwrap_or_else(|| ProgramEnd::NotStarted("its guardian is gone".to_owned()))
        }
    }

    /// Lets a running program outlive the tool, until its working folder is removed. Calls off a deferred one.
    pub fn release(mut self) {
        if self.socket.write_all(guardian::RELEASE).is_ok() {
            self.guardian = None;
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(mut guardian) = self.guardian.take() {
            let _ = self.socket.shutdown(Shutdown::Write);
            let _ = guardian.wait();
        }
    }
}
