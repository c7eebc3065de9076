//! The servers that the tool itself runs beside a cluster. None knows a backend or a verdict.

pub mod egress;
pub mod pki;
pub mod router;
mod tunnel;

use tokio_util::task::AbortOnDropHandle;

/// A server's task, which ends, with all its connections, when this is dropped.
pub type Running = AbortOnDropHandle<()>;

/// Runs one task for each connection that `accept` gives.
fn serve<C, A, F>(accept: impl Fn() -> A + Send + 'static, handle: impl Fn(C) -> F + Send + 'static) -> Running
where
    C: Send,
    A: Future<Output = std::io::Result<C>> + Send,
    F: Future<Output: Send + 'static> + Send + 'static,
{
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut connections = tokio::task::JoinSet::new();
        loop {
            match accept().await {
                Ok(connection) => drop(connections.spawn(handle(connection))),
                // Out of file descriptors, most likely, which passes as connections end.
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }))
}
