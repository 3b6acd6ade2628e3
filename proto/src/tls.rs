//! TLS with a pinned certificate, and bearer tokens.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, ServerConfig, SignatureScheme};
use subtle::ConstantTimeEq;
pub use tokio_rustls::TlsAcceptor;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use crate::access::{Access, Identity, SERVER_NAME};
use crate::v1::agents_client::AgentsClient;
use crate::{MAX_MESSAGE_BYTES, PROTOCOL};

/// A peer that freezes or is cut off is noticed within the sum of this interval and `PING_TIMEOUT`.
pub const PING_INTERVAL: Duration = Duration::from_secs(2);
pub const PING_TIMEOUT: Duration = Duration::from_secs(7);

pub const AUTHORIZATION: &str = "authorization";

pub const PROTOCOL_HEADER: &str = "hipsweep-protocol";

/// A channel that adds the token to each call.
pub type Signed = InterceptedService<Channel, Bearer>;
pub type SignedAgentsClient = AgentsClient<Signed>;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("the access file's {0} is not valid")]
    Invalid(&'static str),
    #[error(
        "its certificate is not the one in the access file; the file is another coordinator's, or must be copied again after a rotation"
    )]
    WrongCertificate,
    #[error(transparent)]
    Unreachable(#[from] tonic::transport::Error),
}

/// Where a peer runs, which decides whether it is dropped when it stops answering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Remote,
    /// A parent or child, whose death is noticed anyway, and which Ctrl-Z may stop for as long as the user likes.
    Local,
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Extracts the certificates from a PEM file, without any key, since the result goes into the access files.
pub fn certificates_in(pem: &str) -> String {
    const END: &str = "-----END CERTIFICATE-----";
    let blocks = pem.split_inclusive(END).filter(|block| block.ends_with(END));
    blocks.filter_map(|block| Some(format!("{}\n", &block[block.rfind("-----BEGIN CERTIFICATE-----")?..]))).collect()
}

/// Builds the acceptor for both gRPC and plain HTTPS, on one port.
/// The error says what is wrong with the certificate or its key.
pub fn acceptor(identity: &Identity) -> Result<TlsAcceptor, String> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(identity.certificate.as_bytes()).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or("the certificate is not in PEM form")?;
    let key = PrivateKeyDer::from_pem_slice(identity.private_key.as_bytes());
    let key = key.map_err(|_| "the key is not in PEM form, or has a password")?;
    let config = ServerConfig::builder_with_provider(Arc::new(provider())).with_safe_default_protocol_versions();
    let config = config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, key));
    let mut config = config.map_err(|why| format!("the key does not go with the certificate: {why}"))?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

pub async fn connect(access: &Access, peer: Peer) -> Result<SignedAgentsClient, ConnectError> {
    Ok(AgentsClient::new(channel(access, peer).await?).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

pub async fn channel(access: &Access, peer: Peer) -> Result<Signed, ConnectError> {
    let certificate = CertificateDer::from_pem_slice(access.certificate.as_bytes());
    let algorithms = provider().signature_verification_algorithms;
    let certificate = certificate.map_err(|_| ConnectError::Invalid("certificate"))?;
    let pinned = Arc::new(Pinned { certificate, algorithms, has_refused: AtomicBool::new(false) });
    let bearer = Bearer::new(&access.token).ok_or(ConnectError::Invalid("token"))?;
    let tls = ClientTlsConfig::new().domain_name(SERVER_NAME).timeout(PING_TIMEOUT);
    let mut endpoint = Endpoint::from_shared(format!("https://{}", access.address))
        .map_err(|_| ConnectError::Invalid("address"))?
        .tls_config_with_verifier(tls, pinned.clone())?
        .connect_timeout(PING_TIMEOUT);
    if peer == Peer::Remote {
        endpoint = endpoint.http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT);
    }
    match endpoint.connect().await {
        Err(_) if pinned.has_refused.load(Ordering::Relaxed) => Err(ConnectError::WrongCertificate),
        connected => Ok(InterceptedService::new(connected?, bearer)),
    }
}

/// A token, which a client adds to each call and a server looks for.
#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Bearer {
    pub fn new(token: &str) -> Option<Self> {
        let mut value: AsciiMetadataValue = format!("Bearer {token}").parse().ok()?;
        value.set_sensitive(true);
        Some(Self(value))
    }

    pub fn is_in(&self, header: &[u8]) -> bool {
        header.ct_eq(self.0.as_bytes()).into()
    }

    pub fn has_token(&self, token: &str) -> bool {
        Self::new(token).is_some_and(|given| self.is_in(given.0.as_bytes()))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert(AUTHORIZATION, self.0.clone());
        request.metadata_mut().insert(PROTOCOL_HEADER, PROTOCOL.into());
        Ok(request)
    }
}

/// Trusts one certificate as a leaf. As a CA, it would also vouch for whatever its key had signed.
#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
    /// The libraries between here and the caller turn a refusal into words that mean nothing to a user.
    has_refused: AtomicBool,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if *leaf != self.certificate {
            self.has_refused.store(true, Ordering::Relaxed);
            return Err(rustls::CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
