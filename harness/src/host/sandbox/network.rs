//! Gives a program a network that has only loopback, and carries one port in and one port out.
//!
//! A network namespace belongs to a thread, and a socket to the namespace in which it was made. So a thread on one
//! side can accept on a listener of the other, and dial on its own.

use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::thread::UnshareFlags;

use super::Sandbox;
use super::helper::unshare;

/// Moves the calling thread into the new network.
pub fn enter(sandbox: &Sandbox) -> io::Result<()> {
    let listen = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let inbound = sandbox.inbound.map(|(outside, inside)| listen(outside).map(|own| (own, inside))).transpose()?;
    let (to_the_host, on_the_host) = mpsc::channel::<(TcpListener, u16)>();
    thread::spawn(move || on_the_host.into_iter().for_each(relay));

    unshare(UnshareFlags::NEWNET)?;
    raise_loopback()?;
    if let Some(port) = sandbox.outbound {
        to_the_host.send((listen(port)?, port)).map_err(io::Error::other)?;
    }
    thread::spawn(move || inbound.into_iter().for_each(relay));
    Ok(())
}

fn relay((listener, port): (TcpListener, u16)) {
    for client in listener.incoming().flatten() {
        thread::spawn(move || {
            let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
            thread::scope(|scope| {
                scope.spawn(|| pass_on(&server, &client));
                pass_on(&client, &server)
            })
        });
    }
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    let copied = to.set_nodelay(true).and_then(|()| io::copy(&mut from, &mut to));
    to.shutdown(if copied.is_ok() { Shutdown::Write } else { Shutdown::Both })
}

/// What `ip link set lo up` sends. The kernel has acted on it by the time that the call returns.
fn raise_loopback() -> io::Result<()> {
    let (length, new_link, request, loopback, up) = (32u32, 16u16, 1u16, 1u32, 1u32);
    let header = [&length.to_ne_bytes()[..], &new_link.to_ne_bytes(), &request.to_ne_bytes(), &[0; 8]].concat();
    let link = [0, loopback, up, up].map(u32::to_ne_bytes).concat();
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    Ok(rustix::net::send(socket, &[header, link].concat(), SendFlags::empty()).map(drop)?)
}
