//! Follows one action from `Execute` to its response, through whatever the protocol says may pass.
//!
//! | What happens | What follows a pause |
//! |---|---|
//! | `UNAVAILABLE` and its like, for the call or in the response | `Execute` |
//! | The stream ends or breaks before the operation is done | `WaitExecution`, or `Execute` if it has no name yet |
//! | `NOT_FOUND` from `WaitExecution` | `Execute` |
//!
//! There is no deadline, since an action may queue for long: the local workers take over when they tire of waiting.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bazel_remote_apis::build::bazel::remote::execution::v2::execution_client::ExecutionClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::{self as api, Digest, ExecuteResponse};
use bazel_remote_apis::google::longrunning::operation;
use parking_lot::Mutex;
use prost::Message;
use tonic::{Code, Status};

use super::backoff::Backoff;
use super::failure::{FailedCall, check};
use super::server::Connection;

/// About three seconds in all, which outlasts the restart of a server.
const AFTER_TROUBLE: Backoff = Backoff::new(Duration::from_millis(25), 7);
/// A stream that breaks after this long met a proxy's time limit, and tells of no trouble with the server.
const LONG_LIVED: Duration = Duration::from_secs(5);

/// Repeats the steps of one farm that fail for a passing reason.
#[derive(Default)]
pub struct Persistence {
    /// The last such failure, unless its step has since succeeded.
    pub trouble: Mutex<Option<anyhow::Error>>,
}

impl Persistence {
    pub async fn retry<T>(&self, mut step: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let (mut backoff, mut has_failed) = (AFTER_TROUBLE, false);
        loop {
            let error = match step().await {
                Ok(value) => {
                    self.trouble.lock().take_if(|_| has_failed);
                    return Ok(value);
                }
                Err(error) => error,
            };
            let failure = error.downcast_ref().filter(|failure| FailedCall::is_transient(failure));
            let Some(pause) = failure.and_then(|failure| backoff.after(failure)) else { return Err(error) };
            (*self.trouble.lock(), has_failed) = (Some(error), true);
            tokio::time::sleep(pause).await;
        }
    }

    /// A response that the server remembered may hold a failure. Any other is of an action that ran.
    pub async fn execute(
        &self,
        connection: &Connection,
        action: &Digest,
        skip_cache_lookup: bool,
    ) -> Result<ExecuteResponse> {
        let request = api::ExecuteRequest {
            instance_name: connection.instance.clone(),
            action_digest: Some(action.clone()),
            skip_cache_lookup,
            ..Default::default()
        };
        let mut execution = Execution { connection, request, operation: None };
        self.retry(async || execution.follow().await).await
    }
}

struct Execution<'a> {
    connection: &'a Connection,
    request: api::ExecuteRequest,
    /// Its name, while the server is thought to be at work on it.
    operation: Option<String>,
}

/// How a stream of updates ended well.
enum StreamEnd {
    Done(operation::Result),
    Pending,
}

impl Execution<'_> {
    async fn follow(&mut self) -> Result<ExecuteResponse> {
        let mut polling = AFTER_TROUBLE;
        let result = loop {
            let started = Instant::now();
            match self.listen().await.map_err(FailedCall) {
                Ok(StreamEnd::Done(result)) => break result,
                // A server may end the stream before the operation, and expects to be asked again.
                Ok(StreamEnd::Pending) => {}
                Err(failure) if self.operation.is_none() => return Err(failure.into()),
                Err(failure) => match failure.code() {
                    Code::NotFound | Code::Unimplemented => {
                        self.operation = None;
                        bail!(FailedCall(Status::unavailable(format!("it lost an operation ({failure})"))));
                    }
                    _ if started.elapsed() < LONG_LIVED => return Err(failure.into()),
                    _ => {}
                },
            }
            tokio::time::sleep(polling.pause().saturating_sub(started.elapsed())).await;
        };
        self.operation = None;
        let response = match result {
            operation::Result::Response(response) => ExecuteResponse::decode(&*response.value)?,
            operation::Result::Error(status) => ExecuteResponse { status: Some(status), ..Default::default() },
        };
        check(response.status.clone().filter(|_| !response.cached_result))?;
        Ok(response)
    }

    /// Reads one stream to its end.
    async fn listen(&mut self) -> Result<StreamEnd, Status> {
        let mut client = ExecutionClient::new(self.connection.channel());
        let reply = match self.operation.clone() {
            Some(name) => client
                .wait_execution(self.connection.request(&api::WaitExecutionRequest { name }))
                .await
                .map_err(broken_off),
            None => client.execute(self.connection.request(&self.request)).await,
        };
        let (mut updates, mut has_news) = (reply?.into_inner(), false);
        while let Some(update) = updates.message().await.map_err(broken_off)? {
            if let Some(result) = update.result.filter(|_| update.done) {
                return Ok(StreamEnd::Done(result));
            }
            self.operation = Some(update.name).filter(|name| !update.done && !name.is_empty());
            has_news = self.operation.is_some();
        }
        if has_news { Ok(StreamEnd::Pending) } else { Err(Status::unavailable("it gave no result for an action")) }
    }
}

/// Proxies end a stream with these codes, too. The action may well run on, and asking again is harmless.
fn broken_off(status: Status) -> Status {
    match status.code() {
        Code::Internal | Code::Cancelled | Code::DeadlineExceeded => {
            Status::unavailable(format!("a stream broke off ({})", FailedCall(status)))
        }
        _ => status,
    }
}
