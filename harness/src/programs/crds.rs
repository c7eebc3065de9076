//! Gets the files of the CRD catalog: from a directory that the user named, from the cache, or by a download.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use reqwest::Url;
use ring::digest;

use super::download::{Downloader, Failure};
use super::{Programs, Source};
use crate::host::{files, hex};
use crate::model::catalog::Entry;
use crate::model::error::{Context, Error, Result};
use crate::model::event::Events;

const OFFICIAL: &str = "https://raw.githubusercontent.com";

/// `--crds`.
#[derive(Clone, PartialEq, Eq)]
pub enum CrdSource {
    Off,
    Folder(PathBuf),
    Mirror(Url),
}

impl FromStr for CrdSource {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            _ if text == "off" => Ok(Self::Off),
            Ok(Source::Mirror(url)) => Ok(Self::Mirror(url)),
            _ if Path::new(text).is_dir() => Ok(Self::Folder(text.into())),
            _ => Err("write `off`, an http(s) URL, or a directory that exists"),
        }
    }
}

impl Display for CrdSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Mirror(url) => Source::Mirror(url.clone()).fmt(f),
        }
    }
}

pub struct CrdFiles {
    pub named: Option<CrdSource>,
    /// Where downloads may come from, in order.
    sites: Vec<String>,
    cache: PathBuf,
    events: Events,
    /// A network that is down would make every further file wait as long.
    outage: OnceLock<String>,
}

impl CrdFiles {
    pub fn new(programs: &Programs, named: Option<CrdSource>) -> Self {
        let site = |source: Source| match source {
            Source::Official => Some(OFFICIAL.to_owned()),
            Source::Mirror(url) => Some(url.to_string()),
            Source::Conda | Source::Folder(_) => None,
        };
        let sites = match &named {
            None => programs.sources().into_iter().filter_map(site).collect(),
            Some(CrdSource::Mirror(url)) => vec![url.to_string()],
            Some(_) => Vec::new(),
        };
        Self {
            named,
            sites,
            cache: programs.cache().crds(),
            events: programs.events().clone(),
            outage: OnceLock::new(),
        }
    }

    pub fn may_download(&self) -> bool {
        !self.sites.is_empty()
    }

    /// The file, if it is there with no download.
    pub fn at_hand(&self, entry: &Entry) -> Option<PathBuf> {
        let path = match &self.named {
            Some(CrdSource::Off) => return None,
            Some(CrdSource::Folder(folder)) => folder.join(entry.path),
            _ => self.cache.join(format!("{}.yaml", entry.sha256)),
        };
        path.is_file().then_some(path)
    }

    /// None where no download is allowed.
    pub async fn get(&self, entry: &Entry) -> Result<Option<PathBuf>> {
        if self.at_hand(entry).is_some() || !self.may_download() {
            return Ok(self.at_hand(entry));
        }
        let failed = |reasons: &str| {
            Error::environment(format!("cannot download the CRDs of {}", entry.release()))
                .evidence(reasons)
                .help("try again, or name a directory or a mirror with --crds")
        };
        if let Some(outage) = self.outage.get() {
            return Err(failed(outage));
        }
        files::create_folder(&self.cache)?;
        let (downloader, task) =
            (Downloader::new()?, self.events.task(format!("fetching CRDs of {}", entry.release())));
        let (mut reasons, mut is_an_outage) = (Vec::new(), true);
        for site in &self.sites {
            let url = format!("{}/{}", site.trim_end_matches('/'), entry.path)
                .parse()
                .context("make a download's address")?;
            let partial = tempfile::NamedTempFile::new_in(&self.cache)
                .context(format_args!("write in {}", self.cache.display()))?;
            match downloader.file(&url, entry.sha256, partial.path(), &task).await {
                Ok(()) => {
                    let text = std::fs::read(partial.path()).context("read a download")?;
                    files::write(&self.cache.join(format!("{}.yaml", entry.sha256)), text)?;
                    return Ok(self.at_hand(entry));
                }
                Err(Failure::Local(error)) => return Err(error),
                Err(Failure::Passing(reason)) => reasons.push(reason),
                Err(Failure::NotFound(reason) | Failure::Refused(reason)) => {
                    is_an_outage = false;
                    reasons.push(reason);
                }
            }
        }
        let reasons = reasons.join("\n");
        Err(failed(if is_an_outage { self.outage.get_or_init(|| reasons) } else { &reasons }))
    }
}

/// A file in the user's own directory may be another than the pinned one.
pub fn is_as_pinned(entry: &Entry, text: &str) -> bool {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref()) == entry.sha256
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::model::catalog::entry_for_tests;

    const SUM_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[tokio::test]
    async fn a_download_is_verified_and_then_comes_from_the_cache() {
        let _ = std::sync::Arc::unwrap_or_clone(crate::services::https::provider()).install_default();
        let (site, cache) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
        let sites = vec![format!("http://{}/mirror/", site.local_addr().unwrap())];
        let answers_once = std::thread::spawn(move || {
            let mut stream = site.accept().unwrap().0;
            let head: Vec<String> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nabc").unwrap();
            head[0].clone()
        });
        let files = CrdFiles {
            named: None,
            sites,
            cache: cache.path().into(),
            events: Events::ignored(),
            outage: OnceLock::new(),
        };
        let entry = entry_for_tests("owner/repository/v1/widget.yaml", SUM_OF_ABC);
        let path = files.get(&entry).await.unwrap().unwrap();
        assert_eq!(answers_once.join().unwrap(), "GET /mirror/owner/repository/v1/widget.yaml HTTP/1.1");
        assert!(is_as_pinned(&entry, &std::fs::read_to_string(&path).unwrap()));
        assert_eq!(files.get(&entry).await.unwrap(), Some(path));
        assert_eq!(cache.path().read_dir().unwrap().count(), 1);
    }
}
