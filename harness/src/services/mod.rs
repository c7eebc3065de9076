//! The servers that the tool itself runs beside a cluster. None knows a backend or a verdict.

pub mod helm_proxy;
pub mod https;
pub mod metrics;
pub mod pki;
pub mod proxy;
pub mod router;
mod script;
pub mod stand_in;
pub mod webhook;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

/// A server's task, which ends, with all its connections, when this is dropped.
pub type Running = AbortOnDropHandle<()>;

pub trait Duplex: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Duplex for T {}

/// A connection to whatever answers for a Service.
pub type Stream = Box<dyn Duplex>;
