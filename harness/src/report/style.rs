//! Colours, and the printing of text that users and servers wrote.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};

use crate::redact::outgoing;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// Text in a style, with nothing left in it that a terminal or a CI runner would obey.
pub fn paint(style: Style, text: impl Display) -> String {
    let text = text
        .to_string()
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
        .replace("##[", "##\u{200b}[");
    let line = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", ":\u{200b}:", 1) } else { line.to_owned() }
    };
    format!("{style}{}{style:#}", text.split('\n').map(line).collect::<Vec<_>>().join("\n"))
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| paint(PLAIN, format!("  {line}").trim_end()) + "\n").collect()
}

/// Its first `headers` lines name the files.
pub fn diff(unified: &str, headers: usize) -> String {
    let line = |(index, line): (usize, &str)| {
        let style = match line.chars().next() {
            _ if index < headers => STRONG,
            Some('-') => AnsiColor::Red.on_default(),
            Some('+') => GOOD,
            Some('@') => AnsiColor::Cyan.on_default(),
            _ => PLAIN,
        };
        paint(style, format!("  {line}").trim_end()) + "\n"
    };
    unified.lines().enumerate().map(line).collect()
}

/// Writes results. A reader that has gone away, as `head` does, is no reason to fail.
pub fn print(text: impl Display) {
    let _ = write!(anstream::stdout(), "{}", outgoing(&text.to_string())).and_then(|()| anstream::stdout().flush());
}

pub fn print_to_stderr(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{}", outgoing(&text.to_string()));
}
