//! This machine: child processes, private folders, files and Docker. Nothing here knows Kubernetes.

pub mod command;
pub mod docker;
pub mod files;
pub mod guardian;
pub mod machine;
pub mod port;
pub mod scratch;
pub mod wait;

use ring::rand::{SecureRandom, SystemRandom};

/// Unguessable hexadecimal digits, two for each of up to 32 bytes.
pub fn random_hex(bytes: usize) -> String {
    hex(&random_bytes::<32>()[..bytes])
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut random = [0; N];
    SystemRandom::new().fill(&mut random).expect("the system gives random numbers");
    random
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A short, stable name for some text.
pub fn fingerprint(text: &str) -> String {
    hex(&ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref()[..8])
}
