//! Where a server is, spelled one way, so that trust in one address cannot be claimed by another.

use std::fmt;

use tonic::transport::Uri;

use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerAddress {
    pub is_secure: bool,
    host: String,
    port: u16,
}

impl ServerAddress {
    /// An error never repeats `text`, in which someone may have put a password.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        if Self::may_hold_secret(text) {
            let error = Diagnostic::error("a server's address cannot hold a user, a password or a query");
            return Err(error.help("put a token in PYXC_REMOTE_TOKEN, or in `headers` in your own configuration"));
        }
        Self::from_url(text).ok_or_else(|| {
            Diagnostic::error("a server's address is `grpc://HOST:PORT`, or `grpcs://HOST:PORT` for TLS")
                .note("it has no path; `instance` names an instance")
        })
    }

    pub fn may_hold_secret(text: &str) -> bool {
        text.contains(['@', '?', '#'])
    }

    fn from_url(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let (is_secure, default_port) = match uri.scheme_str()? {
            "grpc" => (false, 80),
            "grpcs" => (true, 443),
            _ => return None,
        };
        let (authority, host) = (uri.authority()?, uri.host()?);
        let port = if authority.as_str() == host { default_port } else { authority.port_u16()? };
        (!host.is_empty() && uri.path() == "/").then(|| Self { is_secure, host: host.to_ascii_lowercase(), port })
    }

    /// The address as HTTP/2 knows it.
    pub fn http_url(&self) -> String {
        self.to_string().replacen("grpc", "http", 1)
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}:{}", if self.is_secure { "grpcs" } else { "grpc" }, self.host, self.port)
    }
}
