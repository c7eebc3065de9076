//! Ports on loopback for programs that must be told a number before they listen.
//!
//! The system's own choice is free only until the next program asks for one, or dials out. So these lie below the range
//! that it chooses from, and runs keep them from each other by holding the UDP port of the same number.

use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

use super::random;
use crate::model::error::{Context, Result};

/// Linux starts choosing at 32768, and Kubernetes' node ports start at 30000.
const RANGE: Range<u16> = 20_000..30_000;

/// No other `Port` on this machine has the number until this is dropped.
pub struct Port {
    pub number: u16,
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let first = RANGE.start + u16::from_ne_bytes(random([0; 2])) % (RANGE.end - RANGE.start);
        let mut numbers = (first..RANGE.end).chain(RANGE.start..first);
        numbers
            .find_map(|number| Self::take(number).ok())
            .map_or_else(|| Self::take(first), Ok)
            .context("find a free port on loopback")
    }

    fn take(number: u16) -> std::io::Result<Self> {
        let _claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        // Without `SO_REUSEADDR`, which a listener would set, this also fails while an old connection lingers.
        TcpSocket::new_v4()?.bind((Ipv4Addr::LOCALHOST, number).into())?;
        Ok(Self { number, _claim })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn ports_that_nothing_listens_on_yet_all_differ() {
        // By chance alone, so many would hold some eight repeats.
        let ports: Vec<Port> = (0..400).map(|_| Port::reserve().unwrap()).collect();
        assert_eq!(ports.iter().map(|port| port.number).collect::<HashSet<_>>().len(), ports.len());
    }

    #[test]
    fn a_port_that_is_listened_on_is_not_taken() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(Port::take(listener.local_addr().unwrap().port()).is_err());
    }
}
