//! This machine: child processes, private folders, files and Docker. Nothing here knows Kubernetes.

pub mod cluster_locks;
pub mod command;
pub mod docker;
pub mod files;
pub mod git;
pub mod guardian;
pub mod machine;
pub mod port;
pub mod sandbox;
pub mod scratch;
pub mod wait;

use ring::rand::{SecureRandom, SystemRandom};

/// Unguessable hexadecimal digits, two for each byte.
pub fn random_hex(bytes: usize) -> String {
    hex(&random(vec![0; bytes]))
}

fn random<Bytes: AsMut<[u8]>>(mut buffer: Bytes) -> Bytes {
    SystemRandom::new().fill(buffer.as_mut()).expect("the system gives random numbers");
    buffer
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A short, stable name for some text.
pub fn fingerprint(text: &str) -> String {
    hex(&ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref()[..8])
}
