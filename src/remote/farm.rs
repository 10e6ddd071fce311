//! Compiles on the server's workers.
//!
//! An action brings this very pyxc with its loader and shared libraries. So a worker needs nothing installed, and
//! gives the bytes that a compile here would.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bazel_remote_apis::build::bazel::remote::execution::v2::{self as api, ActionResult, Digest, ExecuteResponse};
use futures_util::future::join_all;
use tokio::sync::{Mutex, Notify};
use tonic::Code;

use super::blobs::{Blob, object_digest};
use super::board::{Board, Loan};
use super::cache::check_object;
use super::execution::Persistence;
use super::failure::{FailedCall, check};
use super::objects::{OBJECT_FILE, Obtained, WantedObject};
use super::server::{Connection, Server};
use crate::cache::Store;

/// The running binary, even if its file has been replaced since.
const THIS_PROGRAM: &str = "/proc/self/exe";
const TOOLS_FOLDER: &str = "tools";
const LOADER: &str = "ld.so";
const COMPILER: &str = "pyxc";
const REQUEST_FILE: &str = "request";
/// How often an action's inputs are sent again, to a server that goes on losing them.
const RESENDS: usize = 3;

/// Works until no job is left for the farm, or until the build is `finished` without it.
pub async fn work(server: &Server<'_>, store: &Store, loans: Vec<Loan<'_>>, board: &Board<'_>, finished: &Notify) {
    let persistence = Persistence::default();
    let warn = |error: anyhow::Error| server.warn(&error.context("cannot compile there"));
    // Each loan starts a lane, which takes further jobs until none is left. A failure ends only its own lane.
    let run_lanes = async {
        let Some(connection) = server.connection().await else { return Ok(()) };
        let farm = Farm::prepare(server, connection, &persistence).await?;
        let lane = async |first| {
            let mut next: Option<Loan> = Some(first);
            while let Some(loan) = next {
                let object = farm.compile(loan.job()).await?;
                store.put(server.target.scoped(loan.job().key), &object.bytes);
                loan.settle(object);
                next = board.lend();
            }
            Ok(())
        };
        join_all(loans.into_iter().map(async |loan| lane(loan).await.unwrap_or_else(warn))).await;
        Ok(())
    };
    tokio::select! {
        result = run_lanes => result.unwrap_or_else(warn),
        () = finished.notified() => {}
    }
    persistence.trouble.into_inner().into_iter().for_each(warn);
}

/// A server that holds the compiler.
struct Farm<'a> {
    connection: &'a Connection,
    persistence: &'a Persistence,
    /// What all actions share. One lane at a time sends it, since it is large.
    shared_inputs: Mutex<Vec<Blob>>,
    tools: Digest,
    command: Digest,
    platform: Option<api::Platform>,
}

impl<'a> Farm<'a> {
    async fn prepare(server: &Server<'_>, connection: &'a Connection, persistence: &'a Persistence) -> Result<Self> {
        let execution = connection.capabilities.execution_capabilities.as_ref();
        ensure!(execution.is_some_and(|execution| execution.exec_enabled), "it does not execute actions");

        let (mut blobs, mut files) = (Vec::new(), Vec::new());
        for (name, path) in tool_files()? {
            let blob = Blob::new(fs_err::read(path)?);
            files.push(api::FileNode {
                name,
                digest: Some(blob.digest.clone()),
                is_executable: true,
                ..Default::default()
            });
            blobs.push(blob);
        }
        let tools = Blob::of(&api::Directory { files, ..Default::default() });

        let properties = server.target.access.platform.clone().into_iter();
        let properties: Vec<_> = properties.map(|(name, value)| api::platform::Property { name, value }).collect();
        let platform = (!properties.is_empty()).then_some(api::Platform { properties });
        let [loader, compiler] = [LOADER, COMPILER].map(|name| format!("{TOOLS_FOLDER}/{name}"));
        let arguments = [&loader, "--library-path", TOOLS_FOLDER, &compiler, "compile-unit", REQUEST_FILE, OBJECT_FILE];
        #[expect(deprecated, reason = "the protocol asks for the platform here as well as in the action")]
        let command = Blob::of(&api::Command {
            arguments: arguments.map(str::to_owned).into(),
            output_paths: vec![OBJECT_FILE.to_owned()],
            platform: platform.clone(),
            ..Default::default()
        });

        blobs.extend([tools.clone(), command.clone()]);
        persistence.retry(async || connection.upload_missing(&blobs).await).await?;
        let (tools, command) = (tools.digest, command.digest);
        Ok(Self { connection, persistence, shared_inputs: Mutex::new(blobs), tools, command, platform })
    }

    async fn compile(&self, job: &WantedObject) -> Result<Obtained> {
        let request = Blob::new(job.request.clone());
        let file =
            api::FileNode { name: REQUEST_FILE.to_owned(), digest: Some(request.digest.clone()), ..Default::default() };
        let tools = api::DirectoryNode { name: TOOLS_FOLDER.to_owned(), digest: Some(self.tools.clone()) };
        let root = Blob::of(&api::Directory { files: vec![file], directories: vec![tools], ..Default::default() });
        let action = Blob::of(&api::Action {
            command_digest: Some(self.command.clone()),
            input_root_digest: Some(root.digest.clone()),
            platform: self.platform.clone(),
            ..Default::default()
        });
        let digest = action.digest.clone();
        let inputs = [request, root, action];
        self.persistence.retry(async || self.connection.upload(inputs.clone()).await).await?;

        let response = self.execute(&digest, &inputs, false).await?;
        let was_cached = response.cached_result;
        match self.object(response).await {
            // Servers remember failures too, and results whose files they have lost.
            Err(_) if was_cached => self.object(self.execute(&digest, &inputs, true).await?).await,
            result => result,
        }
    }

    /// `FAILED_PRECONDITION` is what a server should say once it has evicted an input. BuildBox says `NOT_FOUND`.
    async fn execute(&self, action: &Digest, inputs: &[Blob], skip_cache_lookup: bool) -> Result<ExecuteResponse> {
        let may_lack_input = |failure: &FailedCall| matches!(failure.code(), Code::FailedPrecondition | Code::NotFound);
        let resend = async || {
            let lacked_shared = self.connection.upload_missing(&self.shared_inputs.lock().await).await?;
            Ok(self.connection.upload_missing(inputs).await? || lacked_shared)
        };
        let mut resends = 0;
        loop {
            match self.persistence.execute(self.connection, action, skip_cache_lookup).await {
                Err(error) if resends < RESENDS && error.downcast_ref().is_some_and(may_lack_input) => {
                    // The first time, another lane may have sent what was missing.
                    if !self.persistence.retry(&resend).await? && resends > 0 {
                        return Err(error);
                    }
                    resends += 1;
                }
                result => return result,
            }
        }
    }

    async fn object(&self, response: ExecuteResponse) -> Result<Obtained> {
        check(response.status)?;
        let result = response.result.unwrap_or_default();
        if result.exit_code != 0 {
            bail!("pyxc ended with status {}: {}", result.exit_code, self.complaint(&result).await);
        }
        let digest = object_digest(result)?;
        let bytes =
            check_object(self.persistence.retry(async || self.connection.download_one(digest.clone()).await).await?)?;
        Ok(Obtained { bytes, was_compiled: !response.cached_result })
    }

    async fn complaint(&self, result: &ActionResult) -> String {
        const LONGEST: i64 = 64 << 10;
        let bytes = match result.stderr_digest.clone().filter(|digest| (1..LONGEST).contains(&digest.size_bytes)) {
            Some(digest) => self.connection.download_one(digest).await.unwrap_or_default(),
            None => result.stderr_raw.clone(),
        };
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The files that pyxc needs to start, sorted by their names in the action as the protocol demands.
fn tool_files() -> Result<Vec<(String, PathBuf)>> {
    // The loader then lists `NAME => PATH (ADDRESS)` for each library and `PATH (ADDRESS)` for itself, as for `ldd`.
    let mut command = std::process::Command::new(THIS_PROGRAM);
    let listing = command.arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output();
    let listing = listing.context("cannot list pyxc's shared libraries")?.stdout;
    let mut files = vec![(COMPILER.to_owned(), PathBuf::from(THIS_PROGRAM))];
    for (line, _) in String::from_utf8_lossy(&listing).lines().filter_map(|line| line.trim().rsplit_once(" (")) {
        let file_name = Path::new(line).file_name().unwrap_or_default().to_string_lossy();
        match line.split_once(" => ") {
            _ if file_name.starts_with("ld-linux") => {
                files.push((LOADER.to_owned(), line.rsplit(" => ").next().unwrap_or(line).into()));
            }
            Some((name, path)) => files.push((name.to_owned(), path.into())),
            None => {}
        }
    }
    ensure!(files.iter().any(|(name, _)| name == LOADER), "cannot find the loader that started pyxc");
    files.sort();
    Ok(files)
}
