//! One server for the length of one build: the connection, how long to wait for it, and the one warning that it gets.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bazel_remote_apis::build::bazel::remote::execution::v2::capabilities_client::CapabilitiesClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::digest_function::Value::Sha256;
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    GetCapabilitiesRequest, RequestMetadata, ServerCapabilities, ToolDetails,
};
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::{OnceCell, Semaphore};
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Extensions, Request, Status};

use super::backoff::Backoff;
use super::failure::FailedCall;
use super::settings::{ServerAccess, ServerSettings};
use crate::diagnostic::Diagnostic;

/// HTTP/2's default of 64 kB would make a download wait for many round trips.
const WINDOW: u32 = 16 << 20;
/// The slowest link, in bytes a second, that is not mistaken for a dead server.
const SLOWEST_LINK: f64 = 1e6;

/// The protocol has no batch for cache entries, so many small calls at once stand in for one.
pub const MOST_CALLS: usize = 512;
/// For a call that the server was too busy for.
const WHEN_BUSY: Backoff = Backoff::new(Duration::from_millis(10), 6);

pub struct Server<'a> {
    pub target: &'a ServerSettings,
    patience: Duration,
    report: &'a (dyn Fn(Diagnostic) + Sync),
    connection: OnceCell<Option<Connection>>,
    warning: Once,
    is_down: AtomicBool,
}

impl<'a> Server<'a> {
    pub fn new(target: &'a ServerSettings, patience: Duration, report: &'a (dyn Fn(Diagnostic) + Sync)) -> Self {
        Self { target, patience, report, connection: OnceCell::new(), warning: Once::new(), is_down: false.into() }
    }

    /// Connects on first use. `None` once the server has been given up.
    pub async fn connection(&self) -> Option<&Connection> {
        let open =
            async || Connection::open(self.target, self.patience).await.map_err(|error| self.give_up(&error)).ok();
        self.connection.get_or_init(open).await.as_ref().filter(|_| self.is_up())
    }

    pub fn is_up(&self) -> bool {
        !self.is_down.load(Relaxed)
    }

    /// Warns, and asks nothing more of it in this build.
    pub fn give_up(&self, error: &anyhow::Error) {
        self.is_down.store(true, Relaxed);
        self.warn(error);
    }

    pub fn warn(&self, error: &anyhow::Error) {
        self.warning.call_once(|| {
            let message = format!("trouble with the server {}: {}", self.target.address, self.printable(error));
            let mut warning = Diagnostic::warning(message).note("the build goes on, and compiles here what it lacks");
            if !self.target.is_trusted && error.downcast_ref().is_some_and(FailedCall::is_denial) {
                let help =
                    format!("secrets go only to a server that you name: set PYXC_REMOTE_CACHE={}", self.target.address);
                warning = warning.help(help);
            }
            (self.report)(warning);
        });
    }

    /// A server's words may repeat a token, or hold escapes for the terminal.
    fn printable(&self, error: &anyhow::Error) -> String {
        const LONGEST: usize = 500;
        let mut text = format!("{error:#}");
        for (_, value) in &self.target.access.headers {
            // The last word, since the scheme before a token may not be repeated with it.
            if let Some(secret) = String::from_utf8_lossy(value.as_encoded_bytes()).split_whitespace().last() {
                text = text.replace(secret, "[hidden]");
            }
        }
        text.trim().chars().map(|letter| if letter.is_control() { ' ' } else { letter }).take(LONGEST).collect()
    }
}

pub struct Connection {
    pub instance: String,
    pub capabilities: ServerCapabilities,
    pub pulse: Pulse,
    channel: Channel,
    metadata: MetadataMap,
    patience: Duration,
    bytes_in_flight: AtomicU64,
    /// Capabilities do not say how many calls a server takes at once. Each that it turns away costs one permit.
    permits: Semaphore,
    permits_lost: AtomicUsize,
}

/// When the server last showed signs of life.
#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Instant>>);

impl Pulse {
    pub fn beat(&self) {
        *self.0.lock() = Instant::now();
    }

    fn last(&self) -> Instant {
        *self.0.lock()
    }
}

impl Connection {
    async fn open(target: &ServerSettings, patience: Duration) -> Result<Self> {
        let mut connection = Self {
            channel: endpoint(target)?.connect_lazy(),
            instance: target.instance.clone(),
            capabilities: ServerCapabilities::default(),
            pulse: Pulse(Arc::new(Mutex::new(Instant::now()))),
            metadata: metadata(&target.access),
            patience,
            bytes_in_flight: AtomicU64::new(0),
            permits: Semaphore::new(MOST_CALLS),
            permits_lost: AtomicUsize::new(0),
        };
        let request = GetCapabilitiesRequest { instance_name: target.instance.clone() };
        let ask =
            async || CapabilitiesClient::new(connection.channel()).get_capabilities(connection.request(&request)).await;
        connection.capabilities = connection.call(0, ask).await?.into_inner();
        let digests =
            connection.capabilities.cache_capabilities.as_ref().map_or(&[][..], |cache| &cache.digest_functions);
        ensure!(digests.is_empty() || digests.contains(&Sha256.into()), "it does not take SHA-256 digests");
        Ok(connection)
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub fn request<T: Clone>(&self, message: &T) -> Request<T> {
        self.stream(message.clone())
    }

    pub fn stream<T>(&self, messages: T) -> Request<T> {
        Request::from_parts(self.metadata.clone(), Extensions::new(), messages)
    }

    /// Makes a call that moves about `bytes` either way, and makes it again if the server was too busy.
    pub async fn call<T>(&self, bytes: usize, call: impl AsyncFn() -> Result<T, Status>) -> Result<T> {
        let (started, mut backoff) = (Instant::now(), WHEN_BUSY);
        loop {
            let permit = self.permits.acquire().await?;
            let failure = match self.wait(bytes, call()).await? {
                Ok(reply) => {
                    self.pulse.beat();
                    return Ok(reply);
                }
                Err(status) => FailedCall(status),
            };
            let serves_others = self.pulse.last().max(started).elapsed() < self.patience;
            let pause = backoff.after(&failure).filter(|pause| *pause <= self.patience);
            let Some(pause) = pause.filter(|_| failure.is_busy() && serves_others) else { bail!(failure) };
            if self.permits_lost.fetch_add(1, Relaxed) + 1 < MOST_CALLS {
                permit.forget();
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// A [`Self::call`] for something that the server may not have.
    pub async fn find<T>(&self, bytes: usize, call: impl AsyncFn() -> Result<T, Status>) -> Result<Option<T>> {
        self.call(bytes, async || match call().await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            reply => reply.map(Some),
        })
        .await
    }

    /// Fails when the whole server has gone silent. A deadline for each call would fail those that merely queue.
    async fn wait<T>(&self, bytes: usize, step: impl Future<Output = T>) -> Result<T> {
        let (started, mut step) = (Instant::now(), pin!(step));
        let limit =
            || self.patience + Duration::from_secs_f64(self.bytes_in_flight.load(Relaxed) as f64 / SLOWEST_LINK);
        let deadline = || self.pulse.last().max(started) + limit();
        self.bytes_in_flight.fetch_add(bytes as u64, Relaxed);
        let result = loop {
            match tokio::time::timeout_at(deadline().into(), &mut step).await {
                Ok(result) => break Ok(result),
                Err(_) if Instant::now() < deadline() => {}
                Err(_) => break Err(anyhow!("no answer in {:.1?} (PYXC_REMOTE_TIMEOUT sets the wait)", limit())),
            }
        };
        self.bytes_in_flight.fetch_sub(bytes as u64, Relaxed);
        result
    }
}

fn endpoint(ServerSettings { address, access, .. }: &ServerSettings) -> Result<Endpoint> {
    let mut endpoint = Endpoint::from_shared(address.http_url())?
        .user_agent(concat!("pyxc/", env!("CARGO_PKG_VERSION")))?
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW);
    if let Some(authority) = &access.authority {
        let origin = format!("{}://{authority}", endpoint.uri().scheme_str().unwrap_or_default());
        endpoint = endpoint.origin(origin.parse().context("`authority` is not the name of a host")?);
    }
    if address.is_secure {
        endpoint = endpoint.tls_config(tls(access)?).context("cannot set up TLS")?;
    }
    Ok(endpoint)
}

fn tls(access: &ServerAccess) -> Result<ClientTlsConfig> {
    let mut tls = match &access.ca_certificate {
        Some(path) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(fs_err::read(path)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some(authority) = &access.authority {
        tls = tls.domain_name(authority);
    }
    match (&access.client_certificate, &access.client_key) {
        (Some(certificate), Some(key)) => {
            Ok(tls.identity(Identity::from_pem(fs_err::read(certificate)?, fs_err::read(key)?)))
        }
        (None, None) => Ok(tls),
        _ => bail!("a client certificate and its key must be set together"),
    }
}

fn metadata(access: &ServerAccess) -> MetadataMap {
    let tool = ToolDetails { tool_name: "pyxc".to_owned(), tool_version: env!("CARGO_PKG_VERSION").to_owned() };
    let about = RequestMetadata {
        tool_details: Some(tool),
        tool_invocation_id: uuid::Uuid::new_v4().to_string(),
        ..Default::default()
    };
    let mut metadata = MetadataMap::new();
    let about = MetadataValue::from_bytes(&about.encode_to_vec());
    metadata.insert_bin("build.bazel.remote.execution.v2.requestmetadata-bin", about);
    for (name, value) in &access.headers {
        metadata.insert(name.clone(), value.clone());
    }
    metadata
}
