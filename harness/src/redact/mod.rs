//! Keeps credentials out of all that leaves the tool.
//!
//! Two things are hidden. A [`Redactor`] hides what one job knows to be private: Secrets, and the values that the user
//! gave. [`outgoing`] hides what is private whoever meets it, such as the login in a URL. Every report, message and
//! error passes through that on its way out.

mod dumps;
mod logs;
mod mask;
mod objects;
mod redactor;
mod source_line;

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex};

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

pub use self::dumps::without_dumps;
pub use self::logs::{also_in_logs, log_line};
pub use self::mask::Masker;
pub use self::objects::{credentials_in, is_credential, spellings};
pub use self::redactor::{Redactor, names_in, places_outside};
pub use self::source_line::without_values;
use crate::model::{Locked, pattern};

pub const SECRET: &str = "[secret]";

/// The parts of the URLs that this process was given, which no pattern could find again.
static FROM_URLS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Hides what can be told for a credential by its shape alone.
pub fn by_shape(text: &str) -> String {
    static SHAPES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)-----END [A-Z ]+-----\n?", SECRET),
            (r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+", SECRET),
            (r#"(://)[^/\s:@"]*:[^/\s"]*@"#, "$1[secret]@"),
            // A token often stands where the user's name would.
            (r#"((?:https?|oci)://)[^/\s"]+@"#, "$1[secret]@"),
        ]
        .map(|(shape, mask)| (pattern(shape), mask))
    });
    SHAPES.iter().fold(text.to_owned(), |text, (shape, mask)| shape.replace_all(&text, *mask).into_owned())
}

/// Text as it may leave the tool.
pub fn outgoing(text: &str) -> String {
    let known = FROM_URLS.locked();
    let mut present: Vec<&String> = known.iter().filter(|part| text.contains(*part)).collect();
    present.sort_by_key(|part| std::cmp::Reverse(part.len()));
    let hide = |text: String, part: &&String| {
        text.replace(*part, &format!("{SECRET}{}", if part.ends_with('@') { "@" } else { "" }))
    };
    by_shape(&present.iter().fold(text.to_owned(), hide))
}

/// Every text of a report as it may leave the tool. A pending transcript is a snapshot, and must stay as it is.
pub fn outgoing_report(report: &mut Value) {
    match report {
        Value::String(text) => *text = outgoing(text),
        Value::Array(items) => items.iter_mut().for_each(outgoing_report),
        Value::Object(fields) => {
            fields.iter_mut().filter(|(key, _)| *key != "pending").for_each(|(_, value)| outgoing_report(value))
        }
        _ => {}
    }
}

/// Remembers the login and the query of a URL, if the text has one, for [`outgoing`] to hide.
pub fn note_url(text: &str) {
    FROM_URLS.locked().extend(private_parts(text));
}

fn private_parts(text: &str) -> Vec<String> {
    let Some((_, rest)) = text.split_once("://").filter(|_| !text.contains(char::is_whitespace)) else {
        return Vec::new();
    };
    let rest = rest.split("@sha256:").next().unwrap_or_default();
    // People do not escape the `/` in a password, so the login reaches to the last `@`.
    let login =
        rest.rsplit_once('@').map(|(login, _)| login).filter(|login| login.contains(':') || !login.contains('/'));
    let query = rest[login.map_or(0, str::len)..].split_once('?').map(|(_, query)| query);
    let password = login.map(|login| login.split_once(':').map_or(login, |(_, password)| password));
    // A program that cannot parse such a URL quotes a piece of it.
    let pieces = password.into_iter().flat_map(|password| password.split(['/', '?', '#']).chain([password]));
    let values = query.into_iter().flat_map(|query| query.split('&')).filter_map(|pair| Some(pair.split_once('=')?.1));
    let alone =
        pieces.chain(values).flat_map(|part| [part.to_owned(), percent_decode_str(part).decode_utf8_lossy().into()]);
    // A common word is hidden only where it stands in the URL.
    let alone = alone.filter(|part| part.len() >= 12 || (part.len() >= 6 && !part.chars().all(char::is_alphabetic)));
    let whole = login.map(|login| format!("{login}@")).into_iter().chain(query.map(str::to_owned));
    whole.filter(|part| part.len() > 3).chain(alone).collect()
}

/// A word of a command line as it may be shown. Only a boolean can be shown of what `--set` assigns.
pub fn assignment(assignment: &str) -> String {
    match assignment.split_once('=') {
        Some((_, "true" | "false" | "null" | "")) => assignment.to_owned(),
        Some((key, _)) => format!("{key}=SECRET"),
        None => "SECRET".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_hidden_however_it_is_spelt() {
        for (url, shown) in [
            ("http://ci:hunter2@host/app", "http://[secret]@host/app"),
            ("https://ghp_token@host/app", "https://[secret]@host/app"),
            ("oci://ci:a@b@host:5000/app", "oci://[secret]@host:5000/app"),
            ("http://ci:open/ses4me@host/app", "http://[secret]@host/app"),
            ("https://host/app.tgz?signature=0a1b2c3d", "https://host/app.tgz?[secret]"),
            ("oci://host:5000/app@sha256:0123", "oci://host:5000/app@sha256:0123"),
        ] {
            note_url(url);
            assert_eq!(outgoing(&format!("cannot get {url} now")), format!("cannot get {shown} now"));
        }
        assert_eq!(outgoing("invalid port in ses4me"), "invalid port in [secret]");
        assert_eq!(by_shape("ssh://git@host/app"), "ssh://git@host/app");
    }

    #[test]
    fn a_password_that_is_a_common_word_garbles_nothing_else() {
        note_url("https://ci:release@host/charts");
        assert_eq!(outgoing("Deployment/release"), "Deployment/release");
    }
}
