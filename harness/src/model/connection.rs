//! Puts a failure to reach a webhook into words that are the same on every backend. What the server says about an
//! answer that it did get is kept.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::pattern;

/// Go's account of a request that got no response, with or without the quotes that later versions put around the URL.
static FAILED_POST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:failed to call webhook: )?Post "?https://[^ ]*: (.*)"#));

const CLASSES: [(&str, &[&str]); 4] = [
    ("no such Service or port", &["no such service", "not found", "no service port", "cannot route to service"]),
    ("timed out", &["deadline exceeded", "imeout", "canceled"]),
    ("nothing is listening", &["connection refused", "no endpoints", "no route to host"]),
    ("the connection broke", &["EOF", "connection reset", "broken pipe", "closed idle connection"]),
];

pub fn by_class(message: &str) -> Cow<'_, str> {
    FAILED_POST.replace_all(message, |found: &Captures| {
        let cause = &found[1];
        let class =
            CLASSES.iter().find(|(_, signs)| signs.iter().any(|sign| cause.contains(sign))).map(|(class, _)| *class);
        match cause.find("x509: ") {
            Some(start) => format!("cannot connect: certificate refused: {}", &cause[start..]),
            None => format!("cannot connect: {}", class.unwrap_or(cause)),
        }
    })
}
