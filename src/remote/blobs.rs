//! The server's content-addressed storage: small blobs travel in batches, and large ones as byte streams.
//!
//! Invariant: no byte leaves this module before it has been checked against its digest.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use bazel_remote_apis::build::bazel::remote::execution::v2::content_addressable_storage_client::ContentAddressableStorageClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    self as api, ActionResult, Digest, batch_update_blobs_request,
};
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, WriteRequest};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use sha2::{Digest as _, Sha256};
use tonic::codegen::Bytes;
use tonic::transport::Channel;

use super::failure::check;
use super::objects::OBJECT_FILE;
use super::server::Connection;

/// Well below gRPC's usual limit of 4 MB, so that replies come often enough to show that the server lives.
const LARGEST_MESSAGE: usize = 512 << 10;
/// What a blob's digest and status add to a batch.
const FRAMING: usize = 128;
const TRANSFERS: usize = 8;
/// A server cannot make pyxc hold more than this for one object.
const LARGEST_OBJECT: i64 = 1 << 30;

#[derive(Clone)]
pub struct Blob {
    pub digest: Digest,
    bytes: Bytes,
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { digest: digest_of(&bytes), bytes: bytes.into() }
    }

    pub fn of(message: &impl prost::Message) -> Self {
        Self::new(message.encode_to_vec())
    }
}

fn digest_of(bytes: &[u8]) -> Digest {
    Digest {
        hash: Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect(),
        size_bytes: bytes.len() as i64,
    }
}

fn size(digest: &Digest) -> usize {
    digest.size_bytes as usize
}

/// The digest of the object that a successful action made.
pub fn object_digest(result: ActionResult) -> Result<Digest> {
    let file = result.output_files.into_iter().find(|file| file.path == OBJECT_FILE);
    let digest = file.and_then(|file| file.digest).filter(|digest| (1..=LARGEST_OBJECT).contains(&digest.size_bytes));
    digest.filter(|_| result.exit_code == 0).context("it gave a result that holds no object")
}

/// What one call moves.
enum Transfer<T> {
    Batch(Vec<T>),
    Stream(T),
}

/// Each blob that a call asked for, or why it is of no use.
type Downloads = Vec<(Digest, Result<Vec<u8>>)>;

impl Connection {
    /// Whether the server stores a blob of this size.
    pub fn takes(&self, bytes: usize) -> bool {
        let limit = self.capabilities.cache_capabilities.as_ref().map_or(0, |cache| cache.max_cas_blob_size_bytes);
        limit <= 0 || bytes as i64 <= limit
    }

    /// The results of concurrent calls, as they end. An error is one of a whole call.
    pub fn download(&self, digests: HashSet<Digest>) -> impl Stream<Item = Result<Downloads>> {
        let calls = self.transfers(digests, size).into_iter().map(async |transfer| {
            let downloads = match transfer {
                Transfer::Batch(digests) => self.read_batch(digests).await?,
                Transfer::Stream(digest) => {
                    let bytes = self.read_stream(&digest).await?;
                    vec![(digest, bytes.context("it no longer has a file that it listed"))]
                }
            };
            let verify = |(digest, bytes): (Digest, Result<Vec<u8>>)| {
                let bytes = bytes.and_then(|bytes| {
                    ensure!(digest_of(&bytes) == digest, "it sent a file that does not match its digest");
                    Ok(bytes)
                });
                (digest, bytes)
            };
            Ok(downloads.into_iter().map(verify).collect())
        });
        stream::iter(calls).buffer_unordered(TRANSFERS)
    }

    pub async fn download_one(&self, digest: Digest) -> Result<Vec<u8>> {
        let downloads: Downloads = self.download([digest].into()).try_concat().await?;
        downloads.into_iter().next().expect("each digest has its result").1
    }

    /// Sends all of `blobs`, so one that the server holds in a damaged state is replaced.
    pub async fn upload(&self, blobs: impl IntoIterator<Item = Blob>) -> Result<()> {
        // The empty blob is always there.
        let blobs = blobs.into_iter().filter(|blob| !blob.bytes.is_empty());
        let unique: HashMap<_, _> = blobs.map(|blob| (blob.digest.clone(), blob)).collect();
        let calls = self.transfers(unique.into_values(), |blob| blob.bytes.len()).into_iter().map(async |transfer| {
            match transfer {
                Transfer::Batch(blobs) => self.write_batch(blobs).await,
                Transfer::Stream(blob) => self.write_stream(blob).await,
            }
        });
        stream::iter(calls).buffer_unordered(TRANSFERS).try_collect().await
    }

    /// Sends those of a few `blobs` that the server lacks, and says whether it lacked any.
    pub async fn upload_missing(&self, blobs: &[Blob]) -> Result<bool> {
        let request = api::FindMissingBlobsRequest {
            instance_name: self.instance.clone(),
            blob_digests: blobs.iter().map(|blob| blob.digest.clone()).collect(),
            ..Default::default()
        };
        let reply = self.call(0, async || self.storage().find_missing_blobs(self.request(&request)).await).await?;
        let missing = reply.into_inner().missing_blob_digests;
        self.upload(blobs.iter().filter(|blob| missing.contains(&blob.digest)).cloned()).await?;
        Ok(!missing.is_empty())
    }

    fn storage(&self) -> ContentAddressableStorageClient<Channel> {
        ContentAddressableStorageClient::new(self.channel())
    }

    fn transfers<T>(&self, items: impl IntoIterator<Item = T>, size: impl Fn(&T) -> usize) -> Vec<Transfer<T>> {
        let stated = self.capabilities.cache_capabilities.as_ref().map_or(0, |cache| cache.max_batch_total_size_bytes);
        let limit = if stated > 0 { LARGEST_MESSAGE.min(stated as usize) } else { LARGEST_MESSAGE };
        let (mut transfers, mut batch, mut filled) = (Vec::new(), Vec::new(), 0);
        for item in items {
            let needed = size(&item) + FRAMING;
            if needed > limit {
                transfers.push(Transfer::Stream(item));
                continue;
            }
            if filled + needed > limit {
                transfers.push(Transfer::Batch(std::mem::take(&mut batch)));
                filled = 0;
            }
            filled += needed;
            batch.push(item);
        }
        transfers.extend((!batch.is_empty()).then_some(Transfer::Batch(batch)));
        transfers
    }

    async fn read_batch(&self, digests: Vec<Digest>) -> Result<Downloads> {
        let request = api::BatchReadBlobsRequest {
            instance_name: self.instance.clone(),
            digests: digests.clone(),
            ..Default::default()
        };
        let read = async || self.storage().batch_read_blobs(self.request(&request)).await;
        let reply = self.call(digests.iter().map(size).sum(), read).await?.into_inner();
        let mut parts: HashMap<_, _> =
            reply.responses.into_iter().filter_map(|part| Some((part.digest?, (part.status, part.data)))).collect();
        let take = |digest| {
            let part = parts.remove(&digest).context("its reply left the file out");
            let bytes = part.and_then(|(status, bytes)| Ok(check(status).map(|()| bytes)?));
            (digest, bytes.context("it no longer has a file that it listed"))
        };
        Ok(digests.into_iter().map(take).collect())
    }

    /// `None` if the blob is gone.
    async fn read_stream(&self, digest: &Digest) -> Result<Option<Vec<u8>>> {
        let request = ReadRequest { resource_name: self.resource("", digest), ..Default::default() };
        let read = async || {
            let mut parts = ByteStreamClient::new(self.channel()).read(self.request(&request)).await?.into_inner();
            let mut bytes = Vec::new();
            // Reading stops one part after the stated size, and the digest then tells that there was too much.
            while bytes.len() <= size(digest)
                && let Some(part) = parts.message().await?
            {
                if !part.data.is_empty() {
                    self.pulse.beat();
                }
                bytes.extend(part.data);
            }
            Ok(bytes)
        };
        self.find(size(digest).min(2 * LARGEST_MESSAGE), read).await
    }

    async fn write_batch(&self, blobs: Vec<Blob>) -> Result<()> {
        let bytes = blobs.iter().map(|blob| blob.bytes.len()).sum();
        let part = |blob: Blob| batch_update_blobs_request::Request {
            digest: Some(blob.digest),
            data: blob.bytes.into(),
            ..Default::default()
        };
        let request = api::BatchUpdateBlobsRequest {
            instance_name: self.instance.clone(),
            requests: blobs.into_iter().map(part).collect(),
            ..Default::default()
        };
        let reply = self.call(bytes, async || self.storage().batch_update_blobs(self.request(&request)).await).await?;
        Ok(reply.into_inner().responses.into_iter().try_for_each(|part| check(part.status))?)
    }

    async fn write_stream(&self, Blob { digest, bytes }: Blob) -> Result<()> {
        /// What the buffers on the way may hold after the last sign of progress.
        const BUFFERED: usize = 8 * LARGEST_MESSAGE;
        let write = async || {
            let resource = self.resource(&format!("uploads/{}/", uuid::Uuid::new_v4()), &digest);
            let (pulse, bytes) = (self.pulse.clone(), bytes.clone());
            let parts = stream::iter((0..bytes.len()).step_by(LARGEST_MESSAGE)).map(move |start| {
                // Flow control asks for a part only when the server has taken earlier ones.
                pulse.beat();
                let end = bytes.len().min(start + LARGEST_MESSAGE);
                WriteRequest {
                    resource_name: resource.clone(),
                    write_offset: start as i64,
                    finish_write: end == bytes.len(),
                    data: bytes[start..end].to_vec(),
                }
            });
            ByteStreamClient::new(self.channel()).write(self.stream(parts)).await
        };
        let reply = self.call(size(&digest).min(BUFFERED), write).await?.into_inner();
        ensure!(reply.committed_size == digest.size_bytes, "it kept only part of a file");
        Ok(())
    }

    fn resource(&self, upload: &str, Digest { hash, size_bytes }: &Digest) -> String {
        let separator = if self.instance.is_empty() { "" } else { "/" };
        format!("{}{separator}{upload}blobs/{hash}/{size_bytes}", self.instance)
    }
}
