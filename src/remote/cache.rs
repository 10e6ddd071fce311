//! Objects in the server's action cache.
//!
//! An entry's action is only a wrapper around the object's key, and is never run. The farm's actions would not do:
//! they name the bytes of one pyxc binary, while teammates who each built pyxc share keys.

use std::collections::HashMap;
use std::pin::pin;

use anyhow::{Context, Result, ensure};
use bazel_remote_apis::build::bazel::remote::execution::v2::action_cache_client::ActionCacheClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::{self as api, Digest};
use futures_util::{StreamExt, TryStreamExt, stream};
use object::{Object, ObjectKind};
use tokio::sync::mpsc::UnboundedReceiver;

use super::blobs::{Blob, object_digest};
use super::objects::{OBJECT_FILE, WantedObject};
use super::server::{Connection, MOST_CALLS, Server};
use crate::cache::Key;

/// An object, after its key.
pub type CacheEntry = (Key, Vec<u8>);

/// What the server has for each job. After a failure, that is what arrived before it.
pub async fn fetch(server: &Server<'_>, jobs: &[WantedObject]) -> Vec<Option<Vec<u8>>> {
    let mut objects = vec![None; jobs.len()];
    if let Some(connection) = server.connection().await
        && let Err(error) = fetch_into(&mut objects, server, connection, jobs).await
    {
        server.give_up(&error);
    }
    objects
}

/// Sends entries as they come. Those that gather during one exchange share the next.
pub async fn upload(server: &Server<'_>, mut entries: UnboundedReceiver<CacheEntry>) {
    let mut gathered = Vec::new();
    while entries.recv_many(&mut gathered, usize::MAX).await > 0
        && let Some(connection) = server.connection().await
    {
        if let Err(error) = upload_to(connection, std::mem::take(&mut gathered)).await {
            return server.give_up(&error.context("cannot upload"));
        }
    }
}

/// A digest shows only that the bytes are those that somebody uploaded. Stored, junk would fail every later link.
pub fn check_object(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let is_object = object::File::parse(&*bytes).is_ok_and(|file| file.kind() == ObjectKind::Relocatable);
    ensure!(is_object, "it sent something other than an object file");
    Ok(bytes)
}

async fn fetch_into(
    objects: &mut [Option<Vec<u8>>],
    server: &Server<'_>,
    connection: &Connection,
    jobs: &[WantedObject],
) -> Result<()> {
    let command = command();
    let lookups = jobs
        .iter()
        .enumerate()
        .map(async |(index, job)| anyhow::Ok((index, look_up(connection, action(&command, job.key).digest).await?)));
    let mut lookups = stream::iter(lookups).buffer_unordered(MOST_CALLS);
    let mut wanted: HashMap<Digest, Vec<usize>> = HashMap::new();
    while let Some((index, result)) = lookups.try_next().await? {
        match result.map(object_digest) {
            Some(Ok(digest)) => wanted.entry(digest).or_default().push(index),
            Some(Err(error)) => server.warn(&error),
            None => {}
        }
    }

    let mut calls = pin!(connection.download(wanted.keys().cloned().collect()));
    while let Some(downloads) = calls.try_next().await? {
        for (digest, bytes) in downloads {
            match bytes.and_then(check_object) {
                Ok(bytes) => wanted[&digest].iter().for_each(|&index| objects[index] = Some(bytes.clone())),
                Err(error) => server.warn(&error),
            }
        }
    }
    Ok(())
}

async fn look_up(connection: &Connection, action: Digest) -> Result<Option<api::ActionResult>> {
    let request = api::GetActionResultRequest {
        instance_name: connection.instance.clone(),
        action_digest: Some(action),
        ..Default::default()
    };
    let get =
        async || ActionCacheClient::new(connection.channel()).get_action_result(connection.request(&request)).await;
    Ok(connection.find(0, get).await?.map(tonic::Response::into_inner))
}

async fn upload_to(connection: &Connection, entries: Vec<CacheEntry>) -> Result<()> {
    let cache = connection.capabilities.cache_capabilities.as_ref().context("it is not a cache")?;
    ensure!(cache.action_cache_update_capabilities.is_none_or(|updates| updates.update_enabled), "it is read-only");

    let command = command();
    let entries = entries.into_iter().filter(|(_, bytes)| connection.takes(bytes.len()));
    let entries: Vec<_> = entries.map(|(key, bytes)| [action(&command, key), Blob::new(bytes)]).collect();
    // An entry may name only what is there already, its own action and command included.
    connection.upload(entries.iter().flatten().cloned().chain([command])).await?;

    let updates = entries.into_iter().map(async |[action, object]| {
        let file = api::OutputFile { path: OBJECT_FILE.to_owned(), digest: Some(object.digest), ..Default::default() };
        let request = api::UpdateActionResultRequest {
            instance_name: connection.instance.clone(),
            action_digest: Some(action.digest),
            action_result: Some(api::ActionResult { output_files: vec![file], ..Default::default() }),
            ..Default::default()
        };
        let client = || ActionCacheClient::new(connection.channel());
        connection.call(0, async || client().update_action_result(connection.request(&request)).await).await.map(drop)
    });
    stream::iter(updates).buffer_unordered(MOST_CALLS).try_collect().await
}

fn command() -> Blob {
    Blob::of(&api::Command {
        arguments: vec!["pyxc-cache-entry".to_owned()],
        output_paths: vec![OBJECT_FILE.to_owned()],
        ..Default::default()
    })
}

fn action(command: &Blob, key: Key) -> Blob {
    Blob::of(&api::Action {
        command_digest: Some(command.digest.clone()),
        input_root_digest: Some(Blob::of(&api::Directory::default()).digest),
        salt: key.0.to_vec(),
        ..Default::default()
    })
}
