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

/// What the server says, before it dials, of a `caBundle` that holds no certificate.
const UNREADABLE_AUTHORITY: &str = "unable to load root certificates";

/// Why the server got no answer from a webhook or an APIService.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFailure {
    UnreadableAuthority,
    UnknownAuthority,
    /// Any other objection to the certificate, such as to its names.
    BadCertificate,
    NothingListening,
    Other,
}

impl CallFailure {
    pub fn of(message: &str) -> Self {
        let (words, signs) = (
            by_class(message),
            [
                (UNREADABLE_AUTHORITY, Self::UnreadableAuthority),
                ("unknown authority", Self::UnknownAuthority),
                ("x509", Self::BadCertificate),
                ("nothing is listening", Self::NothingListening),
                ("endpoints", Self::NothingListening),
            ],
        );
        signs.into_iter().find(|(sign, _)| words.contains(sign)).map_or(Self::Other, |(_, failure)| failure)
    }

    pub fn is_about_the_certificate(self) -> bool {
        matches!(self, Self::UnknownAuthority | Self::BadCertificate)
    }
}

/// The admission webhook that the server failed to call, and its words on why.
pub fn failed_webhook(message: &str) -> Option<(&str, &str)> {
    message.split_once("failed calling webhook \"")?.1.split_once("\": ")
}

/// Whether a call failed before the webhook saw it, as against over its answer.
pub fn never_connected(why: &str) -> bool {
    why.contains("Post ") || why.contains(UNREADABLE_AUTHORITY)
}
