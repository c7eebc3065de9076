//! What `--k8s` selects.

use std::collections::BTreeMap;

use crate::model::error::{Error, Result};
use crate::model::matrix::Matrix;
use crate::model::releases::{NEWEST, OLDEST, RELEASES};
use crate::model::version::{K8s, Minor};

const FORMS: &str = "--k8s takes 1.23, 1.23,1.25, 1.22..1.25, v1.23.6, latest or all";

/// The versions that the words name, in rising order. With no word, those of the matrix.
pub fn select(matrix: &Matrix, words: &[String]) -> Result<Vec<K8s>> {
    if words.is_empty() && matrix.k8s.is_empty() {
        let help = "write one, with a line such as k8s = [\"1.34\"], or name versions with --k8s";
        return Err(Error::input("there is no matrix.toml in this directory or above it").help(help));
    }
    let mut selected: BTreeMap<Minor, K8s> = BTreeMap::new();
    let all = ["all".to_owned()];
    for word in if words.is_empty() { &all } else { words }.iter().flat_map(|words| words.split(',')) {
        for version in expand(matrix, word.trim())? {
            if let Some(other) = selected.insert(version.minor, version).filter(|other| *other != version) {
                let help = "snapshots are kept by minor, so run them one after the other";
                return Err(Error::input(format!("{other} and {version} are the same minor")).help(help));
            }
        }
    }
    Ok(selected.into_values().collect())
}

fn expand(matrix: &Matrix, word: &str) -> Result<Vec<K8s>> {
    let built_in = || RELEASES.iter().map(|release| K8s::from(release.minor));
    let all: Vec<K8s> = if matrix.k8s.is_empty() { built_in().collect() } else { matrix.k8s.clone() };
    let in_matrix = |minor: Minor| matrix.k8s.iter().any(|entry| entry.minor == minor);
    match (word, word.split_once("..")) {
        ("all", _) => Ok(all),
        ("latest", _) => Ok(all.last().copied().into_iter().collect()),
        (_, None) => Ok(vec![known(matrix, parse(word)?)?]),
        (_, Some((first, last))) => {
            let (first, last): (Minor, Minor) = (parse(first)?, parse(last)?);
            known(matrix, first.into()).and(known(matrix, last.into()))?;
            if first > last {
                return Err(Error::input(format!("the range {word} is empty")).help(format!("write {last}..{first}")));
            }
            // A matrix that holds both ends has left out what lies between on purpose.
            let wanted = |minor: &Minor| in_matrix(*minor) || !(in_matrix(first) && in_matrix(last));
            Ok((first.0..=last.0)
                .map(Minor)
                .filter(wanted)
                .filter_map(|minor| known(matrix, minor.into()).ok())
                .collect())
        }
    }
}

fn parse<T: std::str::FromStr<Err = String>>(word: &str) -> Result<T> {
    word.parse().map_err(|cause: String| Error::input(cause).help(FORMS))
}

/// A minor means its entry in the matrix, else a built-in patch.
fn known(matrix: &Matrix, version: K8s) -> Result<K8s> {
    match matrix.k8s.iter().find(|entry| entry.minor == version.minor) {
        Some(entry) if version.patch.is_none() => Ok(*entry),
        None if !(OLDEST..=NEWEST).contains(&version.minor) => Err(Error::input(format!("unknown version {version}"))
            .help(format!("{OLDEST} to {NEWEST} are built in, and a newer one works once matrix.toml lists it"))),
        _ => Ok(version),
    }
}
