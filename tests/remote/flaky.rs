//! A farm that fails in passing: a front that passes calls on to a real server, but for those that it is told to spoil.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bazel_remote_apis::build::bazel::remote::execution::v2::execution_client::ExecutionClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::execution_server::{Execution, ExecutionServer};
use bazel_remote_apis::build::bazel::remote::execution::v2::{ExecuteRequest, ExecuteResponse, WaitExecutionRequest};
use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::{protobuf, rpc};
use futures_util::stream::{self, BoxStream, StreamExt};
use prost::Message;
use tonic::body::Body;
use tonic::codegen::{BoxFuture, Service, http};
use tonic::transport::Channel;
use tonic::transport::server::TcpIncoming;
use tonic::{Code, Request, Response, Status};

use crate::servers::Server;
use crate::{Checkout, MODULES, Run, WORDS};

const RETRY_DELAY: Duration = Duration::from_millis(400);

/// What the front does with one call of `Execute` or `WaitExecution`.
#[derive(Clone, Copy)]
enum Mishap {
    Refuse(Code),
    /// Refuses, and asks for a pause of `RETRY_DELAY`.
    Defer,
    /// Ends the stream with nothing in it.
    Hangup,
    /// Names the operation and ends the stream, with this error if any.
    Pending(Option<Code>),
    /// Completes the operation with this status in its response.
    Fail(Code),
    /// Has the real server lose the compiler and the command first.
    Evict,
}

#[derive(Default)]
struct Script {
    mishaps: VecDeque<Mishap>,
    /// `E` or `W` for each call, and when it came.
    calls: Vec<(char, Instant)>,
    last_request: ExecuteRequest,
}

#[derive(Clone)]
struct Front {
    script: Arc<Mutex<Script>>,
    server: Arc<Server>,
    real: Channel,
}

type Updates = BoxStream<'static, Result<Operation, Status>>;

impl Front {
    async fn answer(&self, call: char) -> Result<Response<Updates>, Status> {
        let (mishap, request) = {
            let mut script = self.script.lock().unwrap();
            script.calls.push((call, Instant::now()));
            (script.mishaps.pop_front(), script.last_request.clone())
        };
        let pending = Operation { name: "operation".to_owned(), ..Default::default() };
        if let Some(Mishap::Evict) = mishap {
            self.server.files_with(b"compile-unit").iter().for_each(|path| std::fs::remove_file(path).unwrap());
        }
        let updates = match mishap {
            None | Some(Mishap::Evict) => {
                return Ok(ExecutionClient::new(self.real.clone()).execute(request).await?.map(StreamExt::boxed));
            }
            Some(Mishap::Refuse(code)) => return Err(Status::new(code, "not now")),
            Some(Mishap::Defer) => {
                let mut value = Vec::new();
                let delay = protobuf::Duration { seconds: 0, nanos: RETRY_DELAY.subsec_nanos() as i32 };
                prost::encoding::message::encode(1, &delay, &mut value);
                let info = protobuf::Any { type_url: "type.googleapis.com/google.rpc.RetryInfo".to_owned(), value };
                let details = rpc::Status { details: vec![info], ..Default::default() }.encode_to_vec();
                return Err(Status::with_details(Code::ResourceExhausted, "later", details.into()));
            }
            Some(Mishap::Hangup) => Vec::new(),
            Some(Mishap::Pending(code)) => {
                [Ok(pending)].into_iter().chain(code.map(|code| Err(Status::new(code, "cut")))).collect()
            }
            Some(Mishap::Fail(code)) => {
                let status = Some(rpc::Status { code: code as i32, ..Default::default() });
                let value = ExecuteResponse { status, ..Default::default() }.encode_to_vec();
                let result = Some(operation::Result::Response(protobuf::Any { value, ..Default::default() }));
                vec![Ok(Operation { done: true, result, ..pending })]
            }
        };
        Ok(Response::new(stream::iter(updates).boxed()))
    }
}

#[tonic::async_trait]
impl Execution for Front {
    type ExecuteStream = Updates;
    type WaitExecutionStream = Updates;

    async fn execute(&self, request: Request<ExecuteRequest>) -> Result<Response<Updates>, Status> {
        self.script.lock().unwrap().last_request = request.into_inner();
        self.answer('E').await
    }

    async fn wait_execution(&self, _: Request<WaitExecutionRequest>) -> Result<Response<Updates>, Status> {
        self.answer('W').await
    }
}

impl Service<http::Request<Body>> for Front {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        if request.uri().path().contains(".Execution/") {
            return ExecutionServer::new(self.clone()).call(request);
        }
        let mut real = self.real.clone();
        Box::pin(async move {
            std::future::poll_fn(|context| real.poll_ready(context)).await.unwrap();
            Ok(real.call(request).await.unwrap_or_else(|_| Status::unavailable("no server").into_http()))
        })
    }
}

/// One server serves all steps, since sending it the compiler takes most of the time.
#[test]
fn the_farm_tries_again_as_the_protocol_says() {
    let (server, runtime) = (Server::farm(), tokio::runtime::Runtime::new().unwrap());
    let _entered = runtime.enter();
    let real = Channel::from_shared(server.url.replace("grpc", "http")).unwrap().connect_lazy();
    let (front, incoming) = (
        Front { script: Arc::default(), server: server.into(), real },
        TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap(),
    );
    let url = format!("grpc://{}", incoming.local_addr().unwrap());
    runtime.spawn(tonic::transport::Server::builder().serve_with_incoming(front.clone(), incoming));

    // With one lane, the mishaps all befall its first action.
    let build = |mishaps: &[Mishap], timeout: &str| -> (Run, String, Vec<Instant>) {
        *front.script.lock().unwrap() = Script { mishaps: mishaps.iter().copied().collect(), ..Script::default() };
        let checkout = Checkout::new();
        let variables = [("PYXC_REMOTE_EXECUTOR", &*url), ("PYXC_REMOTE_JOBS", "1"), ("PYXC_REMOTE_TIMEOUT", timeout)];
        let build = checkout.build(&variables, &["-j1"]).success();
        checkout.assert_prints(WORDS);
        let (calls, times) = front.script.lock().unwrap().calls.iter().copied().unzip();
        (build, calls, times)
    };

    let passing = [
        (Mishap::Defer, 'E'),
        (Mishap::Refuse(Code::Unavailable), 'E'),
        (Mishap::Fail(Code::Unavailable), 'E'),
        (Mishap::Fail(Code::FailedPrecondition), 'E'),
        (Mishap::Evict, 'E'),
        (Mishap::Hangup, 'E'),
        (Mishap::Pending(None), 'E'),
        (Mishap::Pending(Some(Code::Internal)), 'W'),
        (Mishap::Refuse(Code::Unavailable), 'W'),
        (Mishap::Refuse(Code::NotFound), 'W'),
    ];
    let (mishaps, expected): (Vec<_>, String) = passing.into_iter().unzip();
    let (result, calls, times) = build(&mishaps, "120");
    result.compiled(MODULES).warned(0);
    assert_eq!(calls, expected + "E");
    assert!(times[1] - times[0] >= RETRY_DELAY);

    for (mishap, tries, words) in
        [(Mishap::Hangup, 8, "no result"), (Mishap::Refuse(Code::InvalidArgument), 1, "not now")]
    {
        let (result, calls, _) = build(&[mishap; 100], "120");
        result.compiled(MODULES).warned(1).says(words);
        assert_eq!(calls.len(), tries);
    }

    // The local workers take over from an operation that is never done.
    let (result, calls, _) = build(&[Mishap::Pending(None); 1000], "5");
    result.compiled(MODULES);
    assert!(calls.len() < 50, "{calls}");
}
