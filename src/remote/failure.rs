//! Why a call failed, and whether it is worth making again.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Status};

#[derive(Debug)]
pub struct FailedCall(pub Status);

/// `google.rpc.RetryInfo`, which the protocol lets any error carry.
#[derive(Clone, Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

impl FailedCall {
    pub fn code(&self) -> Code {
        self.0.code()
    }

    pub fn is_denial(&self) -> bool {
        matches!(self.code(), Code::Unauthenticated | Code::PermissionDenied)
    }

    /// The server is there, and has turned the call away for now.
    pub fn is_busy(&self) -> bool {
        let says_so = matches!(self.code(), Code::ResourceExhausted | Code::Unavailable);
        (says_so || self.retry_delay().is_some()) && !self.is_broken()
    }

    /// A status with a source arose on this side, from a connection or a stream that failed.
    fn is_broken(&self) -> bool {
        self.0.source().is_some()
    }

    /// `Unknown` is also what a stream gives that a proxy cut before its trailers.
    pub fn is_transient(&self) -> bool {
        self.is_busy() || self.is_broken() || matches!(self.code(), Code::Aborted | Code::Unknown)
    }

    /// How long the server asks to be left alone.
    pub fn retry_delay(&self) -> Option<Duration> {
        let details = rpc::Status::decode(self.0.details()).ok()?.details;
        let detail = details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
        let delay = RetryInfo::decode(&*detail.value).ok()?.retry_delay?;
        Duration::try_from_secs_f64(delay.seconds as f64 + f64::from(delay.nanos) / 1e9).ok()
    }
}

/// In a few words: the deepest cause on this side, or else what the server said.
impl fmt::Display for FailedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match std::iter::successors(self.0.source(), |&error| error.source()).last() {
            Some(cause) => write!(f, "{cause}"),
            None => write!(f, "{:?}: {}", self.code(), self.0.message()),
        }
    }
}

impl Error for FailedCall {}

/// Judges the status that a reply gives for one of its parts.
pub fn check(status: Option<rpc::Status>) -> Result<(), FailedCall> {
    match status.filter(|status| status.code != Code::Ok as i32) {
        Some(status) => {
            Err(FailedCall(Status::with_details(status.code.into(), &status.message, status.encode_to_vec().into())))
        }
        None => Ok(()),
    }
}
