//! Trusts a server's certificate where kubectl does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tower::BoxError;

use crate::services::https::provider;

/// As usual, but a server may also show the very certificate that the kubeconfig names as its CA. `openssl req -x509`
/// makes such certificates.
#[derive(Debug)]
pub struct AsKubectl {
    roots: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl AsKubectl {
    pub fn trusting(roots: &[Vec<u8>]) -> Result<Arc<Self>, BoxError> {
        let roots: Vec<CertificateDer> = roots.iter().cloned().map(Into::into).collect();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.clone());
        Ok(Arc::new(Self {
            roots,
            usual: WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build()?,
        }))
    }
}

impl ServerCertVerifier for AsKubectl {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(own, chain, name, ocsp, now) {
            // Its dates have been checked by the time of this error, and its name has not.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if matches!(cause.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
                    && self.roots.contains(own) =>
            {
                verify_server_name(&ParsedCertificate::try_from(own)?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

    use super::*;

    fn own_ca(last_year: i32) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["server.example.com".to_owned()]).unwrap();
        (params.is_ca, params.not_after) =
            (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(last_year, 1, 1));
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().der().clone()
    }

    #[test]
    fn a_certificate_that_is_its_own_ca_must_still_be_the_named_one_in_date_and_for_the_host() {
        let [trusted, expired, stranger] = [3000, 2000, 3000].map(own_ca);
        let verifier = AsKubectl::trusting(&[trusted.to_vec(), expired.to_vec()]).unwrap();
        let accepts = |own, host: &'static str| {
            verifier.verify_server_cert(own, &[], &host.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(accepts(&trusted, "server.example.com"));
        assert!(
            !accepts(&trusted, "other.example.com")
                && !accepts(&expired, "server.example.com")
                && !accepts(&stranger, "server.example.com")
        );
    }
}
