//! The proxy's side of an HTTP `CONNECT`.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub struct Connect {
    /// `host:port`
    pub target: String,
}

/// Reads byte by byte, so that nothing of the tunnel's own stream is taken.
pub async fn read_request(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<Connect>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < 8192 {
        head.push(client.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    let target = head.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next());
    Ok(target.map(|target| Connect { target: target.to_owned() }))
}

/// Go shows the status line's words to the user as the cause.
pub async fn refuse(client: &mut (impl AsyncWrite + Unpin), cause: &str) -> io::Result<()> {
    client.write_all(format!("HTTP/1.1 502 {cause}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes()).await
}

pub async fn accept(client: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await
}
