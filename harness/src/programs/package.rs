//! The programs that can be asked for, and which versions of them will do.

use std::fmt::{self, Display};

use crate::model::releases::{self, Release};
use crate::model::version::{Helm, K8s, Version};

/// Programs that are fetched together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Package {
    Server,
    Kubectl,
    Node,
    Etcd,
    Helm,
    Kind,
    CoreDns,
}

pub(super) struct Contents {
    pub name: &'static str,
    pub conda_name: &'static str,
    pub programs: &'static [&'static str],
    /// Makes the first program print its version.
    pub version_arguments: &'static [&'static str],
}

impl Package {
    pub(super) const ALL: [Self; 7] =
        [Self::Server, Self::Kubectl, Self::Node, Self::Etcd, Self::Helm, Self::Kind, Self::CoreDns];

    pub(super) fn contents(self) -> Contents {
        let (name, conda_name, programs, version_arguments): (_, _, &[&str], &[&str]) = match self {
            Self::Server => (
                "kubernetes",
                "kubernetes-server",
                &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
                &["--version"],
            ),
            Self::Kubectl => ("kubectl", "kubernetes-client", &["kubectl"], &["version", "--client"]),
            Self::Node => ("kubelet", "kubernetes-node", &["kubelet", "kubeadm", "kube-proxy"], &["--version"]),
            Self::CoreDns => ("coredns", "coredns", &["coredns"], &["--version"]),
            Self::Etcd => ("etcd", "etcd", &["etcd"], &["--version"]),
            Self::Helm => ("helm", "kubernetes-helm", &["helm"], &["version", "--short"]),
            Self::Kind => ("kind", "kubernetes-kind", &["kind"], &["version"]),
        };
        Contents { name, conda_name, programs, version_arguments }
    }
}

#[derive(Clone, Debug)]
pub struct Wanted {
    pub(super) package: Package,
    /// The leading numbers that a version must have: all three where it is pinned.
    series: Vec<u32>,
    /// The built-in choice for each source.
    pub(super) conda: Option<Version>,
    pub(super) official: Option<Version>,
}

impl Wanted {
    pub fn exactly(package: Package, version: Version) -> Self {
        Self { package, series: vec![version.0, version.1, version.2], conda: Some(version), official: Some(version) }
    }

    pub fn kubernetes(package: Package, k8s: K8s) -> Self {
        let release = releases::find(k8s.minor);
        let (conda, official) = (release.and_then(Release::conda), release.map(Release::official));
        let unpinned = Self { package, series: vec![1, k8s.minor.0], conda, official };
        k8s.pinned().map_or(unpinned, |version| Self::exactly(package, version))
    }

    /// One etcd serves every minor, since a cluster upgrade keeps it. conda-forge has none later than 3.4.
    pub fn etcd() -> Self {
        Self {
            package: Package::Etcd,
            series: vec![3],
            conda: Some(Version(3, 4, 16)),
            official: Some(Version(3, 5, 33)),
        }
    }

    /// For a node image that came with no release of kind.
    pub fn kind() -> Self {
        Self {
            package: Package::Kind,
            series: vec![0],
            conda: Some(Version(0, 31, 0)),
            official: Some(Version(0, 33, 0)),
        }
    }

    pub fn coredns() -> Self {
        Self { series: vec![1], ..Self::exactly(Package::CoreDns, Version(1, 8, 4)) }
    }

    pub fn helm(helm: Helm) -> Self {
        let (conda, official) = if helm.major() == 3 {
            (Version(3, 19, 0), Version(3, 21, 4))
        } else {
            (Version(4, 2, 0), Version(4, 2, 4))
        };
        match helm {
            Helm::Major(major) => {
                Self { package: Package::Helm, series: vec![major], conda: Some(conda), official: Some(official) }
            }
            Helm::Exact(version) => Self::exactly(Package::Helm, version),
        }
    }

    pub(super) fn accepts(&self, version: Version) -> bool {
        [version.0, version.1, version.2].starts_with(&self.series)
    }

    /// The best of the versions on offer: a built-in choice, else the newest that will do.
    pub(super) fn choose(&self, offered: impl IntoIterator<Item = Version>) -> Option<Version> {
        let acceptable = offered.into_iter().filter(|version| self.accepts(*version));
        acceptable.max_by_key(|version| (Some(*version) == self.conda, Some(*version) == self.official, *version))
    }

    pub(super) fn series(&self) -> String {
        self.series.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }
}

impl Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.package.contents().name, self.series())
    }
}
