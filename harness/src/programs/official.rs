//! The makers' own downloads, or a mirror of them, checked against their published checksums.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use reqwest::Url;

use super::Offer;
use super::download::{Downloader, Failure};
use super::package::{Package, Wanted};
use crate::host::machine::{arch, os};
use crate::model::error::Context;
use crate::model::event::Events;
use crate::model::version::Version;

const KUBERNETES: &str = "https://dl.k8s.io";
const GITHUB: &str = "https://github.com";
const HELM: &str = "https://get.helm.sh";

struct Artifact {
    host: &'static str,
    folder: String,
    file: String,
    checksums: String,
    /// Where the program lies, if the file is an archive.
    member: Option<String>,
}

fn artifact(package: Package, program: &str, version: Version, system: &str) -> Artifact {
    // The others are built for Linux only, and on another system they go into kind's nodes.
    let os = if [Package::Kubectl, Package::Helm, Package::Kind].contains(&package) { system } else { "linux" };
    let platform = format!("{os}-{}", arch());
    match package {
        Package::Server | Package::Kubectl | Package::Node => Artifact {
            host: KUBERNETES,
            folder: format!("/release/v{version}/bin/{os}/{}", arch()),
            file: program.to_owned(),
            checksums: format!("{program}.sha256"),
            member: None,
        },
        Package::Etcd => Artifact {
            host: GITHUB,
            folder: format!("/etcd-io/etcd/releases/download/v{version}"),
            file: format!("etcd-v{version}-{platform}.tar.gz"),
            checksums: "SHA256SUMS".to_owned(),
            member: Some(format!("etcd-v{version}-{platform}/etcd")),
        },
        Package::Helm => Artifact {
            host: HELM,
            folder: String::new(),
            file: format!("helm-v{version}-{platform}.tar.gz"),
            checksums: format!("helm-v{version}-{platform}.tar.gz.sha256"),
            member: Some(format!("{platform}/helm")),
        },
        Package::CoreDns => Artifact {
            host: GITHUB,
            folder: format!("/coredns/coredns/releases/download/v{version}"),
            file: format!("coredns_{version}_{os}_{}.tgz", arch()),
            checksums: format!("coredns_{version}_{os}_{}.tgz.sha256", arch()),
            member: Some("coredns".to_owned()),
        },
        Package::Kind => Artifact {
            host: GITHUB,
            folder: format!("/kubernetes-sigs/kind/releases/download/v{version}"),
            file: format!("kind-{platform}"),
            checksums: format!("kind-{platform}.sha256sum"),
            member: None,
        },
    }
}

pub(super) async fn fetch(
    mirror: Option<&Url>,
    wanted: &Wanted,
    into: &Path,
    events: &Events,
) -> crate::model::error::Result<Offer> {
    let site = Site { mirror, downloader: Downloader::new()? };
    match site.fetch(wanted, into, events).await {
        Ok(version) => Ok(Offer::Fetched(version)),
        Err(Failure::NotFound(reason)) => Ok(Offer::Lacking(reason, BTreeSet::new())),
        Err(Failure::Refused(reason) | Failure::Passing(reason)) => Ok(Offer::Failed(reason)),
        Err(Failure::Local(error)) => Err(error),
    }
}

struct Site<'a> {
    mirror: Option<&'a Url>,
    downloader: Downloader,
}

impl Site<'_> {
    fn url(&self, host: &str, path: &str) -> Result<Url, Failure> {
        let base = self.mirror.map_or(host, |mirror| mirror.as_str().trim_end_matches('/'));
        Ok(format!("{base}{path}").parse().context("make a download's address")?)
    }

    async fn fetch(&self, wanted: &Wanted, into: &Path, events: &Events) -> Result<Version, Failure> {
        let version = match wanted.official {
            Some(version) => version,
            None => self.newest_patch(wanted).await?,
        };
        for program in wanted.package.contents().programs {
            let Artifact { host, folder, file, checksums, member } = artifact(wanted.package, program, version, os());
            let published = self.downloader.text(&self.url(host, &format!("{folder}/{checksums}"))?).await?;
            let checksum = checksum_of(&file, &published);
            let checksum =
                checksum.ok_or_else(|| Failure::Refused(format!("{checksums} holds no SHA-256 checksum of {file}")))?;
            let task = events.task(format!("downloading {program} {version}"));
            let target = if member.is_some() { into.with_file_name(&file) } else { into.join(program) };
            self.downloader.file(&self.url(host, &format!("{folder}/{file}"))?, checksum, &target, &task).await?;
            if let Some(member) = member {
                extract(&target, &member, &into.join(program)).context(format_args!("take {member} from {file}"))?;
            }
        }
        Ok(version)
    }

    /// For a minor that is newer than the built-in list. This file can appear before its binaries do.
    async fn newest_patch(&self, wanted: &Wanted) -> Result<Version, Failure> {
        let file = format!("stable-{}.txt", wanted.series());
        let text = self.downloader.text(&self.url(KUBERNETES, &format!("/release/{file}"))?).await?;
        wanted.choose(text.parse()).ok_or_else(|| Failure::Refused(format!("{file} names no release of {wanted}")))
    }
}

/// Reads a lone hash, `hash  name`, `hash  ./name` or `hash *name`.
fn checksum_of<'a>(file: &str, published: &'a str) -> Option<&'a str> {
    published.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let hash = words.next().filter(|hash| hash.len() == 64 && hash.chars().all(|c| c.is_ascii_hexdigit()))?;
        words.next().is_none_or(|name| name.rsplit(['/', '*']).next() == Some(file)).then_some(hash)
    })
}

/// Copies one plain file out. No name in the archive ever becomes a path, so none can lead outside.
fn extract(archive: &Path, member: &str, target: &Path) -> std::io::Result<()> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(member) {
            return std::io::copy(&mut entry, &mut File::create(target)?).map(drop);
        }
    }
    Err(std::io::Error::other("the archive does not hold it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mac_gets_its_own_clients_and_the_servers_for_linux() {
        let folder = |package| artifact(package, "program", Version(1, 34, 3), "darwin").folder;
        assert!(folder(Package::Kubectl).contains("/darwin/") && folder(Package::Server).contains("/linux/"));
    }
}
