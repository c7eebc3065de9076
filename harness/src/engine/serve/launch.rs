//! What a served program starts with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::services::pki::Identity;

/// All that a program is given, whatever runs it.
pub struct Launch {
    /// Holds its files, and is all of the host that a container sees.
    pub folder: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The container's mount points, which lie below `${ROOT}`.
    pub mounts: Vec<String>,
    pub root: PathBuf,
}

/// What a server needs to speak TLS.
pub struct Tls {
    pub identity: Identity,
    pub authority: String,
}
