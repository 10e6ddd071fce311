//! Compiles on the server's workers.
//!
//! An action brings this very pyxc with its loader and shared libraries. So a worker needs nothing installed, and
//! gives the bytes that a compile here would.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bazel_remote_apis::google::longrunning::operation;
use futures_util::future::join_all;
use prost::Message;

use super::api::execution_client::ExecutionClient;
use super::api::{self, ActionResult, Digest, ExecuteResponse};
use super::blobs::{Blob, object_digest};
use super::board::{Board, Loan};
use super::cache::check_object;
use super::server::{Connection, Server, check, describe};
use super::{Job, OBJECT_FILE, Obtained};
use crate::cache::Store;

/// The running binary, even if its file has been replaced since.
const THIS_PROGRAM: &str = "/proc/self/exe";
const TOOLS_FOLDER: &str = "tools";
const LOADER: &str = "ld.so";
const COMPILER: &str = "pyxc";
const REQUEST_FILE: &str = "request";

/// Runs a lane for each of `loans`, which takes further jobs until none is left. A failure ends only its own lane.
pub async fn work(server: &Server<'_>, store: &Store, loans: Vec<Loan<'_>>, board: &Board<'_>) {
    let Some(connection) = server.connection().await else { return };
    let warn = |error: anyhow::Error| server.warn(&error.context("cannot compile there"));
    let farm = match Farm::prepare(server, connection).await {
        Ok(farm) => farm,
        Err(error) => return warn(error),
    };
    let lane = async |first| {
        let mut next: Option<Loan> = Some(first);
        while let Some(loan) = next {
            let object = farm.compile(loan.job()).await?;
            store.put(server.target.scoped(loan.job().key), &object.bytes)?;
            loan.settle(object);
            next = board.lend();
        }
        Ok(())
    };
    join_all(loans.into_iter().map(async |loan| lane(loan).await.unwrap_or_else(warn))).await;
}

/// A server that holds the compiler.
struct Farm<'a> {
    connection: &'a Connection,
    tools: Digest,
    command: Digest,
    platform: Option<api::Platform>,
}

impl<'a> Farm<'a> {
    async fn prepare(server: &Server<'_>, connection: &'a Connection) -> Result<Self> {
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

        let farm = Self { connection, tools: tools.digest.clone(), command: command.digest.clone(), platform };
        blobs.extend([tools, command]);
        connection.upload_missing(blobs).await?;
        Ok(farm)
    }

    async fn compile(&self, job: &Job) -> Result<Obtained> {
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
        self.connection.upload([request, root, action]).await?;

        let response = self.execute(&digest, false).await?;
        let was_cached = response.cached_result;
        match self.object(response).await {
            // Servers remember failures too, and results whose files they have lost.
            Err(_) if was_cached => self.object(self.execute(&digest, true).await?).await,
            result => result,
        }
    }

    /// Has no deadline, since an action may queue for long: the local workers take over when they tire of waiting.
    async fn execute(&self, action: &Digest, skip_cache_lookup: bool) -> Result<ExecuteResponse> {
        let mut client = ExecutionClient::new(self.connection.channel());
        let request = api::ExecuteRequest {
            instance_name: self.connection.instance.clone(),
            action_digest: Some(action.clone()),
            skip_cache_lookup,
            ..Default::default()
        };
        let mut updates = client.execute(self.connection.request(&request)).await.map_err(describe)?.into_inner();
        loop {
            let mut name = None;
            while let Some(update) = updates.message().await.map_err(describe)? {
                match update.result.filter(|_| update.done) {
                    Some(operation::Result::Response(response)) => {
                        return Ok(ExecuteResponse::decode(&*response.value)?);
                    }
                    Some(operation::Result::Error(status)) => check(Some(status))?,
                    None => name = Some(update.name).filter(|_| !update.done),
                }
            }
            // A server may end the stream before the operation, and expects to be asked again.
            let request = api::WaitExecutionRequest { name: name.context("it gave no result for an action")? };
            updates = client.wait_execution(self.connection.request(&request)).await.map_err(describe)?.into_inner();
        }
    }

    async fn object(&self, response: ExecuteResponse) -> Result<Obtained> {
        check(response.status)?;
        let result = response.result.unwrap_or_default();
        if result.exit_code != 0 {
            bail!("pyxc ended with status {}: {}", result.exit_code, self.complaint(&result).await);
        }
        let bytes = check_object(self.connection.download_one(object_digest(result)?).await?)?;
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
