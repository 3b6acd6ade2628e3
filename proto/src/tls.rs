//! TLS with a pinned certificate, and bearer tokens.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};
use subtle::ConstantTimeEq;
use tonic::metadata::{AsciiMetadataValue, MetadataMap};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Server, ServerTlsConfig};
use tonic::{Request, Status};

use crate::MAX_MESSAGE_BYTES;
use crate::access::{Access, Identity, SERVER_NAME};
use crate::v1::agents_client::AgentsClient;

/// A peer that freezes or is cut off is noticed within the sum of these.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(7);

const AUTHORIZATION: &str = "authorization";

pub type Client = AgentsClient<InterceptedService<Channel, Bearer>>;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("the access file's {0} is not valid")]
    Invalid(&'static str),
    #[error(transparent)]
    Unreachable(#[from] tonic::transport::Error),
}

/// Whether a peer that stops answering is given up on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Remote,
    /// A parent or child, whose death is noticed anyway, and which Ctrl-Z may stop for as long as the user likes.
    Local,
}

pub fn server(identity: &Identity, peer: Peer) -> Result<Server, tonic::transport::Error> {
    let keys = tonic::transport::Identity::from_pem(&identity.certificate, &identity.private_key);
    let server = Server::builder().tls_config(ServerTlsConfig::new().identity(keys).timeout(PING_TIMEOUT))?;
    Ok(server
        .http2_keepalive_interval((peer == Peer::Remote).then_some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT)))
}

pub async fn connect(access: &Access, peer: Peer) -> Result<Client, ConnectError> {
    let certificate = CertificateDer::from_pem_slice(access.certificate.as_bytes());
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time")]
    let algorithms = rustls::crypto::ring::default_provider().signature_verification_algorithms;
    let pinned = Pinned { certificate: certificate.map_err(|_| ConnectError::Invalid("certificate"))?, algorithms };
    let bearer = Bearer::new(&access.token).ok_or(ConnectError::Invalid("token"))?;
    let tls = ClientTlsConfig::new().domain_name(SERVER_NAME).timeout(PING_TIMEOUT);
    let mut endpoint = Endpoint::from_shared(format!("https://{}", access.address))
        .map_err(|_| ConnectError::Invalid("address"))?
        .tls_config_with_verifier(tls, Arc::new(pinned))?
        .connect_timeout(PING_TIMEOUT);
    if peer == Peer::Remote {
        endpoint = endpoint.http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT);
    }
    let channel = endpoint.connect().await?;
    Ok(AgentsClient::with_interceptor(channel, bearer).max_decoding_message_size(MAX_MESSAGE_BYTES))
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

    pub fn verify(&self, metadata: &MetadataMap) -> Result<(), Status> {
        match metadata.get(AUTHORIZATION) {
            Some(given) if given.as_bytes().ct_eq(self.0.as_bytes()).into() => Ok(()),
            _ => Err(Status::unauthenticated("the token is not the one in this coordinator's agent.access")),
        }
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert(AUTHORIZATION, self.0.clone());
        Ok(request)
    }
}

/// Trusts one certificate as a leaf. As a CA, it would also vouch for whatever its key had signed.
#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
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
            return Err(rustls::Error::General("the server's certificate is not the one in the access file".into()));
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
