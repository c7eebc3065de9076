//! HTTPS over the router's streams, as a server and as a client.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, NamedGroup, ServerConfig, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::{Duplex, Stream};

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
pub fn provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    // The default is P-384, which costs older Go programs some 10 ms a connection.
    provider.kx_groups.sort_by_key(|group| group.name() != NamedGroup::X25519);
    Arc::new(provider)
}

/// A TLS server for a chain, with whichever of the PEM keys belongs to its first certificate. The certificate is not
/// judged here, since that is the API server's part.
pub fn acceptor<'a>(
    chain: Vec<CertificateDer<'static>>,
    keys: impl IntoIterator<Item = &'a str>,
) -> Option<TlsAcceptor> {
    let mut provider = Arc::unwrap_or_clone(provider());
    // As a server, rustls insists on P-384 whatever the order. Our clients are Go programs, which all have the others.
    provider.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().ok()?;
    let load = |pem: &str| {
        builder
            .crypto_provider()
            .key_provider
            .load_private_key(PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?)
            .ok()
    };
    let leaf = chain.first()?;
    let is_in_leaf = |public: &[u8]| leaf.windows(public.len()).any(|part| part == public);
    let key =
        keys.into_iter().filter_map(load).find(|key| key.public_key().is_some_and(|public| is_in_leaf(&public)))?;
    let resolver = SingleCertAndKey::from(CertifiedKey::new(chain, key));
    Some(Arc::new(builder.with_no_client_auth().with_cert_resolver(Arc::new(resolver))).into())
}

pub fn chain(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
}

/// Whether a connection may carry further requests.
#[derive(PartialEq, Eq)]
pub enum Reuse {
    /// For a user's Service, which the router must look at again for every call.
    Never,
    Freely,
}

/// A stream whose other end answers with `handle`. An error from that breaks the connection.
pub fn serve<F>(
    acceptor: TlsAcceptor,
    reuse: Reuse,
    handle: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
) -> Stream
where
    F: Future<Output = io::Result<Response<Bytes>>> + Send,
{
    let (ours, theirs) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let handle = &handle;
        let answer = |request: Request<Incoming>| async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
            io::Result::Ok(handle(Request::from_parts(head, body)).await?.map(Full::new))
        };
        let stream = TokioIo::new(acceptor.accept(ours).await?);
        let mut server = hyper::server::conn::http1::Builder::new();
        server
            .keep_alive(reuse == Reuse::Freely)
            .serve_connection(stream, hyper::service::service_fn(answer))
            .await
            .map_err(io::Error::other)
    });
    Box::new(theirs)
}

pub fn json(status: u16, body: impl Into<Bytes>) -> io::Result<Response<Bytes>> {
    Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body.into())
        .map_err(io::Error::other)
}

pub async fn dial(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true).map(|()| stream)
}

/// Takes any certificate from a program that we started, on loopback or in a cluster of ours.
pub async fn handshake<S: Duplex>(stream: S, host: &str) -> io::Result<TlsStream<S>> {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?;
    let config = builder.dangerous().with_custom_certificate_verifier(Arc::new(OwnChild)).with_no_client_auth();
    let name = ServerName::try_from(host.to_owned()).unwrap_or(Ipv4Addr::LOCALHOST.into());
    TlsConnector::from(Arc::new(config)).connect(name, stream).await
}

pub async fn send(stream: TlsStream<impl Duplex + 'static>, request: Request<Bytes>) -> hyper::Result<Response<Bytes>> {
    // Go writes header names in title case, and a small server may look for just that.
    let (mut sender, connection) =
        hyper::client::conn::http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(stream)).await?;
    let _connection = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(connection));
    let (head, mut body) = sender.send_request(request.map(Full::new)).await?.into_parts();
    let mut bytes = Vec::new();
    // Like Go, this takes a close with no TLS farewell for the end of the body. A cut answer then fails to parse.
    while let Some(Ok(frame)) = body.frame().await {
        bytes.extend(frame.into_data().unwrap_or_default());
    }
    Ok(Response::from_parts(head, bytes.into()))
}

#[derive(Debug)]
struct OwnChild;

impl ServerCertVerifier for OwnChild {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
