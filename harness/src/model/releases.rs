//! The built-in list: the patch that stands for each minor, in each source.

use super::version::{Minor, Version};

pub struct Release {
    pub minor: Minor,
    /// The last patch that the Kubernetes project published.
    official: u32,
    conda: Option<u32>,
}

impl Release {
    pub fn official(&self) -> Version {
        Version(1, self.minor.0, self.official)
    }

    pub fn conda(&self) -> Option<Version> {
        self.conda.map(|patch| Version(1, self.minor.0, patch))
    }
}

const fn release(minor: u32, official: u32, conda: Option<u32>) -> Release {
    Release { minor: Minor(minor), official, conda }
}

pub const RELEASES: &[Release] = &[
    release(17, 17, Some(5)),
    release(18, 20, Some(8)),
    release(19, 16, None),
    release(20, 15, Some(3)),
    release(21, 14, Some(2)),
    release(22, 17, Some(4)),
    release(23, 17, Some(6)),
    release(24, 17, Some(3)),
    release(25, 16, Some(3)),
    release(26, 15, None),
    release(27, 16, None),
    release(28, 15, None),
    release(29, 15, Some(4)),
    release(30, 14, Some(3)),
    release(31, 14, Some(4)),
    release(32, 13, Some(3)),
    release(33, 13, Some(4)),
    release(34, 12, Some(3)),
    release(35, 9, None),
    release(36, 5, None),
    release(37, 3, None),
];

pub const OLDEST: Minor = RELEASES[0].minor;
pub const NEWEST: Minor = RELEASES[RELEASES.len() - 1].minor;

pub fn find(minor: Minor) -> Option<&'static Release> {
    RELEASES.iter().find(|release| release.minor == minor)
}

/// The minors that stopped serving a beta API. They only guide the choice of versions, and decide no result.
pub const REMOVALS: [Minor; 6] = [Minor(22), Minor(25), Minor(26), Minor(27), Minor(29), Minor(32)];
