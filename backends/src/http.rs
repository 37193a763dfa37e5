//! HTTP clients, and downloads.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;
use tokio::io::AsyncWriteExt;

use crate::Environment;

pub const LARGEST_BUILD: u64 = 2_000_000_000;
const CONNECTS_WITHIN: Duration = Duration::from_secs(15);

#[expect(deprecated, reason = "the other provider needs a C build that takes minutes")]
pub fn prepare_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn builder() -> reqwest::ClientBuilder {
    prepare_tls();
    reqwest::Client::builder().no_proxy().connect_timeout(CONNECTS_WITHIN)
}

/// For drivers and dev servers, which no proxy should see.
pub fn direct() -> &'static reqwest::Client {
    static CLIENT: LazyLock<reqwest::Client> =
        LazyLock::new(|| builder().build().unwrap_or_default());
    &CLIENT
}

/// What went wrong, without the URL, which may hold a password.
pub fn reason(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Saves a build as `path`, through the user's HTTPS proxy if they have one.
pub async fn download(url: &str, path: &Path, environment: &Environment) -> Result<()> {
    let failed = |why: String| {
        let place = url::Url::parse(url)
            .ok()
            .and_then(|url| url.host_str().map(String::from))
            .unwrap_or_default();
        Failure::failed(format!("The download from {place} failed: {why}."))
            .hint("Check the address and the network.")
    };
    let proxy = ["HTTPS_PROXY", "https_proxy"].into_iter().find_map(|name| environment.get(name));
    let client = proxy
        .into_iter()
        .flat_map(reqwest::Proxy::https)
        .fold(builder(), reqwest::ClientBuilder::proxy);
    let request = async {
        client
            .read_timeout(Duration::from_secs(60))
            .build()?
            .get(url)
            .send()
            .await?
            .error_for_status()
    };
    let mut response = request.await.map_err(|error| failed(reason(error)))?;
    let mut file =
        tokio::fs::File::create(path).await.map_err(|error| failed(error.to_string()))?;
    let mut size = 0;
    while let Some(chunk) = response.chunk().await.map_err(|error| failed(reason(error)))? {
        size += chunk.len() as u64;
        if size.max(response.content_length().unwrap_or(0)) > LARGEST_BUILD {
            return Err(failed(format!(
                "it is larger than the limit of {}",
                text::size(LARGEST_BUILD)
            )));
        }
        file.write_all(&chunk).await.map_err(|error| failed(error.to_string()))?;
    }
    file.flush().await.map_err(|error| failed(error.to_string()))
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
