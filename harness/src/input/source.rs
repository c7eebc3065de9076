//! Reads a user's file as text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::limits::MOST_BYTES;
use crate::model::error::{Error, Place, Result, Source};

/// The tool's own snapshots and reports are read as text or as plain JSON, which takes far less memory than YAML.
const MOST_STORED_BYTES: u64 = 64 << 20;

pub fn read(path: &Path) -> Result<Arc<Source>> {
    read_from(open(path)?, path)
}

/// A snapshot or a report.
pub fn read_stored(path: &Path) -> Result<Arc<Source>> {
    read_up_to(MOST_STORED_BYTES, open(path)?, path)
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| Error::input(format!("cannot read {}: {error}", shown(path))))
}

pub fn read_from(reader: impl Read, path: &Path) -> Result<Arc<Source>> {
    read_up_to(MOST_BYTES, reader, path)
}

fn read_up_to(limit: u64, reader: impl Read, path: &Path) -> Result<Arc<Source>> {
    let mut bytes = Vec::new();
    let name = shown(path);
    reader
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::input(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(Error::input(format!("{name} is larger than {} MiB", limit >> 20)).help("split it"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let source = Arc::new(Source { path: path.to_owned(), shown: name, text: text.into_owned() });
    match source.text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        Some(at) => {
            Err(Place { source, span: at..at + 3 }.error("this is not UTF-8 text").help("save the file as UTF-8"))
        }
        None => Ok(source),
    }
}

/// Text that a program made, under a name for messages.
pub fn from_text(name: &str, text: String) -> Arc<Source> {
    Arc::new(Source { path: PathBuf::from(name), shown: name.to_owned(), text })
}

/// A path as messages show it: from the working folder, where it lies below that.
pub fn shown(path: &Path) -> String {
    let below = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    below.filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}
