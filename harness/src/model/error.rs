//! A failure to find out. What a server or a scenario did is never an error: that is an observation.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::redact;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The text of a file that the user wrote.
#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    /// The path as messages show it.
    pub shown: String,
    pub text: String,
}

/// A stretch of a user's file.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Place {
    pub fn line(&self) -> usize {
        1 + self.source.text.bytes().take(self.span.start).filter(|byte| *byte == b'\n').count()
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        let mut error = Error::input(message);
        error.0.place = Some(self.clone());
        error
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.source.shown, self.line())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// Bad usage, or a bad file.
    Input,
    /// A download, a program or a cluster failed.
    Environment,
    /// The backend cannot run on this machine at all.
    Unavailable,
    /// An image could not be pulled.
    NotPulled,
    /// No source has the program.
    NotOffered,
}

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    blame: Blame,
    message: String,
    place: Option<Place>,
    evidence: Option<String>,
    help: Option<String>,
    is_over_a_limit: bool,
}

impl Error {
    fn new(blame: Blame, message: String) -> Self {
        Self(Box::new(Details { blame, message, place: None, evidence: None, help: None, is_over_a_limit: false }))
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(Blame::Input, message.into())
    }

    pub fn environment(message: impl Into<String>) -> Self {
        Self::new(Blame::Environment, message.into())
    }

    pub fn unavailable(mut self) -> Self {
        self.0.blame = Blame::Unavailable;
        self
    }

    pub fn not_pulled(mut self) -> Self {
        self.0.blame = Blame::NotPulled;
        self
    }

    pub fn not_offered(mut self) -> Self {
        self.0.blame = Blame::NotOffered;
        self
    }

    /// For a program that failed over something that the user gave it.
    pub fn of_input(mut self) -> Self {
        self.0.blame = Blame::Input;
        self
    }

    /// For input that may well be sound, and is more than the tool takes.
    pub fn over_a_limit(mut self) -> Self {
        self.0.is_over_a_limit = true;
        self
    }

    pub fn is_over_a_limit(&self) -> bool {
        self.0.is_over_a_limit
    }

    /// Adds the next step.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds a program's own words, such as the end of its log.
    pub fn evidence(mut self, evidence: impl AsRef<str>) -> Self {
        let parts = [self.0.evidence.as_deref().unwrap_or_default(), evidence.as_ref()];
        self.0.evidence = Some(parts.join("\n").trim().to_owned()).filter(|text| !text.is_empty());
        self
    }

    /// With all that it says passed through a function.
    pub fn rewritten(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        self.0.message = rewrite(&self.0.message);
        self.0.evidence = self.0.evidence.as_deref().map(&rewrite);
        self
    }

    pub fn blame(&self) -> Blame {
        self.0.blame
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The error as a compiler would show it, with the line that it is about.
    pub fn render(&self, styled: bool) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.message()));
        if let Some(place @ Place { source, span }) = &self.0.place {
            let at = source.text.floor_char_boundary(span.start);
            let first = source.text[..at].rfind('\n').map_or(0, |end| end + 1);
            let line = source.text[first..].split(['\r', '\n']).next().unwrap_or_default();
            let start = (at - first).min(line.len());
            let end = line.floor_char_boundary(span.end.saturating_sub(first).clamp(start, line.len()));
            // What the message quotes is shown in its place too.
            let is_quoted = self.message().contains(line[start..end].trim_matches(['"', '\'']));
            let kept = if is_quoted && end - start > 1 { start..end } else { 0..0 };
            let (line, [start, end]) = redact::without_values(line, &kept, [start, end]);
            let snippet = Snippet::source(line).line_start(place.line()).path(&source.shown);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(start..end)));
        }
        if let Some(evidence) = &self.0.evidence {
            group = group.element(Level::NOTE.message(evidence));
        }
        if let Some(help) = &self.0.help {
            group = group.element(Level::HELP.message(help));
        }
        let renderer = if styled { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(self.message())?;
        self.0.evidence.iter().try_for_each(|evidence| write!(f, "\n{evidence}"))?;
        self.0.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

/// Turns a library's error into one of ours, after the words for what was being tried.
pub trait Context<T> {
    fn context(self, trying: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, trying: impl Display) -> Result<T> {
        self.map_err(|error| Error::environment(format!("cannot {trying}: {}", with_causes(&error))))
    }
}

/// An error's message followed by those of its causes, where they add something.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
