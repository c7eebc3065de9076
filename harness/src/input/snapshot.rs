//! Reads a snapshot file.

use std::path::Path;

use super::node::Node;
use super::{source, yaml};
use crate::model::error::{Place, Result};
use crate::model::snapshot::{FORMAT, Snapshot};

pub fn read(path: &Path) -> Result<Snapshot> {
    let file = source::read_stored(path)?;
    let help = "restore the file, or delete it and record it again with --update";
    let at = |offset: usize| Place { source: file.clone(), span: offset..offset + 7 };
    if let Some(offset) = file.text.find("\n<<<<<<< ") {
        return Err(at(offset + 1).error("this snapshot has an unresolved merge conflict").help(help));
    }
    let lines: Vec<&str> = file.text.lines().map(str::trim_end).collect();
    let header_end = lines.iter().skip(1).position(|line| *line == "---").filter(|_| lines[0] == "---");
    let Some(length) = header_end.map(|end| end + 1) else {
        return Err(at(0).error("this snapshot has no header between two `---` lines").help(help));
    };
    let header = yaml::document(&source::from_text(&file.shown, lines[..length].join("\n")))?;
    let info = |key: &str| header.get("info").and_then(|info| info.get(key));
    if let Some(format) = info("format").filter(|format| format.count().ok() != Some(FORMAT)) {
        return Err(format.error("this snapshot is in a later format").help("upgrade kubecompat"));
    }
    let versions = info("k8s").ok_or_else(|| at(0).error("this snapshot's header has no `info.k8s`").help(help))?;
    Ok(Snapshot { versions: versions.each(Node::version)?, body: lines[length + 1..].join("\n").trim().to_owned() })
}
