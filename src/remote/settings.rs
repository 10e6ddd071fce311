//! Decides which servers a build uses, and what each may have.
//!
//! A manifest may be a stranger's. By itself it can name a cache to read, and nothing more. Secrets, sources and
//! objects go only to an address that the user has named, in the environment or in their own configuration.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};

use super::address::ServerAddress;
use crate::cache::{Inputs, Key};
use crate::diagnostic::Diagnostic;
use crate::project::document::{self, TomlTable, TomlValue};
use crate::project::{Located, RemoteSettings};

/// With the time to give up and warn, a dead server costs under two seconds.
const PATIENCE: Duration = Duration::from_millis(1500);
const FARM_JOBS: u16 = 64;

pub struct Remote {
    pub(super) cache: Option<ServerSettings>,
    pub(super) executor: Option<ServerSettings>,
    pub(super) upload: bool,
    /// Compile afresh and replace what the cache holds.
    pub(super) overwrite: bool,
    /// How long a build waits for a silent server.
    pub(super) patience: Duration,
    pub(super) notices: Vec<Diagnostic>,
}

pub struct ServerSettings {
    pub address: ServerAddress,
    pub instance: String,
    /// Whether the user named it, rather than the manifest alone.
    pub is_trusted: bool,
    pub access: ServerAccess,
}

/// What the user has set for one server. It holds secrets, so it is not `Debug`.
#[derive(Clone, Default)]
pub struct ServerAccess {
    instance: Option<String>,
    pub headers: Vec<CallHeader>,
    pub ca_certificate: Option<PathBuf>,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    /// The name to ask for and to check the certificate against, where that is not the host's.
    pub authority: Option<String>,
    pub platform: BTreeMap<String, String>,
    jobs: Option<u16>,
}

pub type CallHeader = (AsciiMetadataKey, AsciiMetadataValue);

impl ServerSettings {
    pub fn name(&self) -> String {
        format!("{}/{}", self.address, self.instance)
    }

    /// Where the local store keeps this server's object for `key`.
    pub fn scoped(&self, key: Key) -> Key {
        Key::of(&("remote object", self.name(), key))
    }
}

impl Remote {
    /// `None` if nothing names a server. It opens no socket, and records no secret in `inputs`.
    pub fn configure(manifest: &RemoteSettings, inputs: &mut Inputs) -> Result<Option<Self>, Vec<Diagnostic>> {
        let cache = Choice::of("PYXC_REMOTE_CACHE", manifest.cache.as_ref(), inputs)?;
        let executor = Choice::of("PYXC_REMOTE_EXECUTOR", manifest.executor.as_ref(), inputs)?;
        if cache.is_none() && executor.is_none() {
            return Ok(None);
        }
        let mut servers = read_configuration(inputs)?;
        for choice in cache.iter().chain(&executor).filter(|choice| choice.written.is_none()) {
            servers.entry(choice.address.to_string()).or_default().read_environment()?;
        }

        let mut notices = Vec::new();
        let mut allows = |choice: &Choice, setting: &str, variable: &str, at| {
            let is_named = servers.contains_key(&choice.address.to_string());
            notices.extend((!is_named).then(|| not_allowed(&choice.address, setting, variable).at(at)));
            is_named
        };
        let executor = executor.filter(|choice| {
            choice.written.is_none_or(|text| allows(choice, "executor", "PYXC_REMOTE_EXECUTOR", text.at.clone()))
        });
        let upload = match (switch("PYXC_REMOTE_UPLOAD", inputs)?, &manifest.upload, &cache) {
            (Some(upload), ..) => upload,
            (None, Some(Located { value: true, at }), Some(cache)) => {
                allows(cache, "upload", "PYXC_REMOTE_CACHE", at.clone())
            }
            _ => false,
        };

        let instance = text("PYXC_REMOTE_INSTANCE", inputs.variable("PYXC_REMOTE_INSTANCE"))?;
        let target = |Choice { address, .. }| {
            let access = servers.get(&address.to_string());
            let (is_trusted, access) = (access.is_some(), access.cloned().unwrap_or_default());
            let instance = instance.clone().or(access.instance.clone()).or(manifest.instance.clone());
            ServerSettings { address, instance: instance.unwrap_or_default(), is_trusted, access }
        };
        let seconds = |text: &str| Duration::try_from_secs_f32(text.parse().ok().filter(|&n| n <= 86_400.0)?).ok();
        Ok(Some(Self {
            cache: cache.map(target),
            executor: executor.map(target),
            upload,
            overwrite: switch("PYXC_REMOTE_OVERWRITE", inputs)?.unwrap_or_default(),
            patience: parsed("PYXC_REMOTE_TIMEOUT", "a number of seconds", seconds)?.unwrap_or(PATIENCE),
            notices,
        }))
    }
}

fn not_allowed(address: &ServerAddress, setting: &str, variable: &str) -> Diagnostic {
    let file = configuration_path().unwrap_or_else(|| "~/.config/pyxc/config.toml".into());
    Diagnostic::warning(format!(
        "`{setting}` is ignored, since it would send your code to a server that you have not named"
    ))
    .help(format!("set {variable}={address}, or add a `[[server]]` with that `url` to {}", file.display()))
}

/// The cache's or the executor's address.
struct Choice<'a> {
    address: ServerAddress,
    /// The manifest's words, or `None` if the environment chose.
    written: Option<&'a Located<String>>,
}

impl<'a> Choice<'a> {
    /// An empty variable turns the manifest's server off.
    fn of(
        name: &str,
        written: Option<&'a Located<String>>,
        inputs: &mut Inputs,
    ) -> Result<Option<Self>, Vec<Diagnostic>> {
        let choice = match (std::env::var_os(name), written) {
            (Some(url), _) if url.is_empty() => None,
            (Some(url), _) => {
                let address = ServerAddress::parse(&url.to_string_lossy());
                Some(Self {
                    address: address.map_err(|error| vec![error.note(format!("{name} gives it"))])?,
                    written: None,
                })
            }
            (None, Some(url)) => {
                let address = ServerAddress::parse(&url.value).map_err(|error| error.at(url.at.clone()));
                let discreetly =
                    |error| if ServerAddress::may_hold_secret(&url.value) { unquoted(error) } else { error };
                Some(Self { address: address.map_err(|error| vec![discreetly(error)])?, written })
            }
            (None, None) => None,
        };
        // Only now is the value known to hold no password.
        inputs.variable(name);
        Ok(choice)
    }
}

impl ServerAccess {
    /// How many actions may be at the farm at once.
    pub fn jobs(&self) -> usize {
        self.jobs.unwrap_or(FARM_JOBS).into()
    }

    fn read(table: &mut TomlTable, folder: &Path) -> Self {
        let mut text = |key| table.get(key).string().map(|text| text.value);
        let (instance, authority) = (text("instance"), text("authority"));
        let [ca_certificate, client_certificate, client_key] =
            ["ca-certificate", "client-certificate", "client-key"].map(|key| text(key).map(|path| folder.join(path)));
        let mut headers = Vec::new();
        for (name, value) in pairs(table.get("headers")) {
            match header(&name.value, &value) {
                Some(header) => headers.push(header),
                None => table.report(name.error("this cannot be sent as a header")),
            }
        }
        let platform = pairs(table.get("platform")).into_iter().map(|(name, value)| (name.value, value)).collect();
        let jobs = table.get("jobs").integer(1..=u16::MAX).map(|jobs| jobs.value);
        Self { instance, headers, ca_certificate, client_certificate, client_key, authority, platform, jobs }
    }

    /// None of these decides what a build produces, so none is an input.
    fn read_environment(&mut self) -> Result<(), Vec<Diagnostic>> {
        let list = "a list of the form `NAME=VALUE,NAME=VALUE`";
        let headers = |text: &str| split_pairs(text).map(|pair| header(pair?.0, pair?.1)).collect::<Option<Vec<_>>>();
        let token = |token: &str| header("authorization", &format!("Bearer {token}"));
        let headers = parsed("PYXC_REMOTE_HEADERS", list, headers)?.into_iter().flatten();
        for (name, value) in headers.chain(parsed("PYXC_REMOTE_TOKEN", "one line of text", token)?) {
            self.headers.retain(|(other, _)| *other != name);
            self.headers.push((name, value));
        }
        for (name, path) in [
            ("PYXC_REMOTE_CA_CERTIFICATE", &mut self.ca_certificate),
            ("PYXC_REMOTE_CLIENT_CERTIFICATE", &mut self.client_certificate),
            ("PYXC_REMOTE_CLIENT_KEY", &mut self.client_key),
        ] {
            *path = std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from).or(path.take());
        }
        let platform = |text: &str| {
            split_pairs(text).map(|pair| Some((pair?.0.to_owned(), pair?.1.to_owned()))).collect::<Option<Vec<_>>>()
        };
        self.platform.extend(parsed("PYXC_REMOTE_PLATFORM", list, platform)?.into_iter().flatten());
        let jobs = |text: &str| text.parse().ok().filter(|&jobs| jobs > 0);
        self.jobs = parsed("PYXC_REMOTE_JOBS", "a number from 1 to 65535", jobs)?.or(self.jobs);
        self.authority =
            parsed("PYXC_REMOTE_AUTHORITY", "a name", |name| Some(name.to_owned()))?.or(self.authority.take());
        Ok(())
    }
}

fn configuration_path() -> Option<PathBuf> {
    Some(directories::BaseDirs::new()?.config_dir().join("pyxc/config.toml"))
}

/// The user's servers by address.
fn read_configuration(inputs: &mut Inputs) -> Result<BTreeMap<String, ServerAccess>, Vec<Diagnostic>> {
    inputs.variable("HOME");
    inputs.variable("XDG_CONFIG_HOME");
    let Some(path) = configuration_path() else { return Ok(BTreeMap::new()) };
    inputs.path(&path);
    if !path.exists() {
        return Ok(BTreeMap::new());
    }
    let servers = document::read(&document::open(&path)?, |file| {
        file.get("server").tables(|server| {
            let url = server.required("url").checked(|url| ServerAddress::parse(url).map(drop));
            let access = ServerAccess::read(server, &path.with_file_name(""));
            Some((ServerAddress::parse(&url?.value).ok()?.to_string(), access))
        })
    });
    servers.map(BTreeMap::from_iter).map_err(|errors| errors.into_iter().map(unquoted).collect())
}

/// Gives the place of an error without quoting its line, which may hold a secret.
fn unquoted(mut error: Diagnostic) -> Diagnostic {
    match error.primary.take().map(|label| label.excerpt) {
        Some(place) => error.note(format!("at {}:{}:{}", place.path.display(), place.line, place.column)),
        None => error,
    }
}

fn pairs(table: TomlValue) -> Vec<(Located<String>, String)> {
    table.table(|table| {
        table.entries().into_iter().filter_map(|(key, value)| Some((key, value.string()?.value))).collect()
    })
}

fn split_pairs(text: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    text.split(',').map(|pair| pair.split_once('=').map(|(name, value)| (name.trim(), value.trim())))
}

fn header(name: &str, value: &str) -> Option<CallHeader> {
    let mut value: AsciiMetadataValue = value.parse().ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}

/// An empty variable counts as unset, as it is in a CI job that was not given a secret.
fn text(name: &str, value: Option<OsString>) -> Result<Option<String>, Vec<Diagnostic>> {
    let text = value.unwrap_or_default().into_string().map_err(|_| must_be(name, "valid UTF-8"))?;
    Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
}

fn parsed<T>(name: &str, wanted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>, Vec<Diagnostic>> {
    text(name, std::env::var_os(name))?.map(|text| parse(&text).ok_or_else(|| must_be(name, wanted))).transpose()
}

fn switch(name: &str, inputs: &mut Inputs) -> Result<Option<bool>, Vec<Diagnostic>> {
    inputs.variable(name);
    parsed(name, "1 or 0", |text| match text {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    })
}

fn must_be(name: &str, wanted: &str) -> Vec<Diagnostic> {
    vec![Diagnostic::error(format!("{name} must be {wanted}"))]
}
