//! The places that programs come from.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use reqwest::Url;

use crate::host::fingerprint;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Conda,
    Official,
    /// Stands in for the host of every official download.
    Mirror(Url),
    Folder(PathBuf),
}

impl Source {
    /// The folder of the cache for what came from here. It starts with the word that reports show.
    pub(super) fn cache_name(&self) -> String {
        match self {
            Self::Conda | Self::Official => self.to_string(),
            Self::Mirror(_) => format!("mirror.{}", fingerprint(&self.to_string())),
            Self::Folder(_) => format!("folder.{}", fingerprint(&self.to_string())),
        }
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "conda" | "conda-forge" => Ok(Self::Conda),
            "official" => Ok(Self::Official),
            _ if text.starts_with("http://") || text.starts_with("https://") => {
                text.parse().map(Self::Mirror).map_err(|cause| format!("this is no valid URL: {cause}"))
            }
            _ => match Path::new(text).canonicalize() {
                Ok(folder) if folder.is_dir() => Ok(Self::Folder(folder)),
                _ => Err("a source is `conda`, `official`, an http(s) URL, or a directory that exists".to_owned()),
            },
        }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conda => f.write_str("conda-forge"),
            Self::Official => f.write_str("official"),
            Self::Mirror(url) => f.write_str(&without_credentials(url)),
            Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}

pub(super) fn without_credentials(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
