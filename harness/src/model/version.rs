//! Versions of Kubernetes and of the programs beside it.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::serde_as_text;

/// A Kubernetes minor release: `Minor(23)` is 1.23.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Minor(pub u32);

/// One exact release of any program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

/// A Kubernetes version as a user names it: a minor, perhaps pinned to a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct K8s {
    pub minor: Minor,
    pub patch: Option<u32>,
}

impl K8s {
    pub fn pinned(self) -> Option<Version> {
        self.patch.map(|patch| Version(1, self.minor.0, patch))
    }
}

impl From<Minor> for K8s {
    fn from(minor: Minor) -> Self {
        Self { minor, patch: None }
    }
}

impl Version {
    /// The first version in a program's or a server's own words, such as `Kubernetes v1.23.6-eks-1`.
    pub fn within(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| word.parse().ok())
    }

    pub fn minor(self) -> Minor {
        Minor(self.1)
    }
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    let text = text.trim();
    let number = |part: &str| part.parse::<u32>().ok().filter(|number| number.to_string() == part);
    text.strip_prefix('v').unwrap_or(text).split('.').map(number).collect()
}

impl FromStr for K8s {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match numbers(text).as_deref() {
            Some(&[1, minor]) => Ok(Minor(minor).into()),
            Some(&[1, minor, patch]) => Ok(Self { minor: Minor(minor), patch: Some(patch) }),
            _ => Err(format!("`{text}` is not a Kubernetes version such as 1.23 or 1.23.6")),
        }
    }
}

impl FromStr for Minor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse()? {
            K8s { minor, patch: None } => Ok(minor),
            K8s { minor, .. } => Err(format!("`{text}` names a patch, where only a minor such as {minor} can stand")),
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match numbers(text).as_deref() {
            Some(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err(format!("`{text}` is not a whole version such as 1.23.6")),
        }
    }
}

impl Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("1.{}", self.0))
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl Display for K8s {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.pinned() {
            Some(version) => version.fmt(f),
            None => self.minor.fmt(f),
        }
    }
}

/// A Helm to try: a major, or one exact release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Helm {
    Major(u32),
    Exact(Version),
}

impl Helm {
    /// Sorts a list to try. Snapshots are kept by major, so each may come only once.
    pub fn one_for_each_major(mut versions: Vec<Self>) -> Result<Vec<Self>, String> {
        versions.sort_by_key(|helm| helm.major());
        match versions.windows(2).find(|pair| pair[0].major() == pair[1].major()) {
            Some(pair) => Err(format!("Helm {} is listed twice; snapshots are kept by major", pair[0].major())),
            None if versions.is_empty() => Err("no Helm version is listed".to_owned()),
            None => Ok(versions),
        }
    }

    pub fn major(self) -> u32 {
        match self {
            Self::Major(major) | Self::Exact(Version(major, ..)) => major,
        }
    }
}

impl FromStr for Helm {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match numbers(text).as_deref() {
            Some(&[major @ (3 | 4)]) => Ok(Self::Major(major)),
            Some(&[major @ (3 | 4), minor, patch]) => Ok(Self::Exact(Version(major, minor, patch))),
            _ => Err(format!("`{text}` is not Helm 3, Helm 4 or an exact version such as 3.19.0")),
        }
    }
}

impl Display for Helm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Major(major) => major.fmt(f),
            Self::Exact(version) => version.fmt(f),
        }
    }
}

serde_as_text!(Minor, r"^1\.[0-9]+$");
serde_as_text!(Version);
serde_as_text!(Helm);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_versions_parse() {
        assert_eq!("v1.23.6".parse::<K8s>().unwrap().pinned(), Some(Version(1, 23, 6)));
        assert_eq!("1.20".parse::<Minor>(), Ok(Minor(20)));
        for bad in ["", "1", "2.1", "1.023", "1.+3", "1.23.", "1.23.6.1", "1.x", "1.99999999999"] {
            assert!(bad.parse::<K8s>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_version_is_found_in_a_programs_words() {
        assert_eq!(Version::within("Kubernetes v1.29.4-eks-036c24b"), Some(Version(1, 29, 4)));
        assert_eq!(Version::within("etcd Version: 3.4.16\nGo Version: go1.13.15"), Some(Version(3, 4, 16)));
        assert_eq!(Version::within("k8s 1.2"), None);
    }
}
