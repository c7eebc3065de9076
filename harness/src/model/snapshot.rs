//! The recorded behaviour of one subject across versions, and how it is cut into files.

use std::collections::BTreeMap;

use super::version::Minor;

pub const FORMAT: usize = 1;

/// One file: a transcript, and the minors that gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub versions: Vec<Minor>,
    pub body: String,
}

impl Snapshot {
    /// `1.22-1.24.snap`, or `1.25.snap`.
    pub fn file_name(&self) -> String {
        match self.versions.as_slice() {
            [first, .., last] => format!("{first}-{last}.snap"),
            one => format!("{}.snap", super::list(one)),
        }
    }

    /// Whether a file is named as one of ours, and not as another test's insta snapshot.
    pub fn is_file_name(name: &str) -> bool {
        name.strip_suffix(".snap").is_some_and(|stem| stem.split('-').all(|part| part.parse::<Minor>().is_ok()))
    }

    /// The file, laid out as insta writes it so that `cargo insta review` changes nothing.
    pub fn to_file(&self) -> String {
        let versions: String = self.versions.iter().map(|minor| format!("    - \"{minor}\"\n")).collect();
        format!("---\ninfo:\n  format: {FORMAT}\n  k8s:\n{versions}---\n{}\n", self.body)
    }
}

/// The transcript of each recorded minor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records(pub BTreeMap<Minor, String>);

impl Records {
    /// Where files overlap the narrower one counts, so a single version's file overrides a range.
    pub fn from_files(mut files: Vec<Snapshot>) -> Self {
        files.sort_by_key(|file| std::cmp::Reverse(file.versions.len()));
        Self(files.iter().flat_map(|file| file.versions.iter().map(|minor| (*minor, file.body.clone()))).collect())
    }

    /// One file for each run of neighbouring versions that behave alike.
    pub fn to_files(&self) -> Vec<Snapshot> {
        let mut files: Vec<Snapshot> = Vec::new();
        for (minor, body) in &self.0 {
            match files.last_mut() {
                Some(last) if last.body == *body => last.versions.push(*minor),
                _ => files.push(Snapshot { versions: vec![*minor], body: body.clone() }),
            }
        }
        files
    }

    /// The record of this version, else of the closest one; of two as close, the older.
    pub fn nearest(&self, minor: Minor) -> Option<(Minor, &str)> {
        self.0.iter().min_by_key(|(other, _)| other.0.abs_diff(minor.0)).map(|(other, body)| (*other, body.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_neighbours_share_a_file() {
        let records =
            Records([(17, "a"), (20, "a"), (21, "b"), (22, "a")].map(|(m, b)| (Minor(m), b.to_owned())).into());
        let names: Vec<String> = records.to_files().iter().map(Snapshot::file_name).collect();
        assert_eq!(names, ["1.17-1.20.snap", "1.21.snap", "1.22.snap"]);
        assert_eq!(Records::from_files(records.to_files()), records);
    }

    #[test]
    fn a_single_versions_file_overrides_a_range() {
        let single = Snapshot { versions: vec![Minor(23)], body: "new".into() };
        let range = Snapshot { versions: vec![Minor(22), Minor(23)], body: "old".into() };
        let records = Records::from_files(vec![single, range]);
        assert_eq!(records.nearest(Minor(23)), Some((Minor(23), "new")));
        assert_eq!(records.nearest(Minor(17)), Some((Minor(22), "old")));
    }
}
