//! A SOCKS proxy through which leased browsers reach everything but this machine.
//! It looks names up itself, so a name that points here is caught too.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;

use tapdeck_core::failure::{Failure, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const SOCKS: u8 = 5;
const GRANTED: u8 = 0;
const NOT_ALLOWED: u8 = 2;
const UNREACHABLE: u8 = 4;

#[derive(Clone)]
pub struct Fence {
    pub port: u16,
    /// The hosts and ports of `--allow-origin`.
    allowed: Arc<Vec<(String, u16)>>,
}

/// The names of loopback count as one.
fn plain(host: &str) -> String {
    let host = host.trim_matches(['[', ']']).to_lowercase();
    if matches!(&*host, "127.0.0.1" | "::1") { "localhost".into() } else { host }
}

/// Only an address of one of our own interfaces can be bound. Link-local ones hold a cloud
/// machine's credentials.
fn is_this_machine(ip: IpAddr) -> bool {
    let ip = ip.to_canonical();
    let is_near = match ip {
        IpAddr::V4(ip) => ip.is_link_local() || ip.octets()[0] == 0,
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    is_near
        || ip.is_loopback()
        || ip.is_unspecified()
        || !UdpSocket::bind((ip, 0))
            .is_err_and(|error| error.kind() == std::io::ErrorKind::AddrNotAvailable)
}

impl Fence {
    pub async fn raise(origins: &[String]) -> Result<Self> {
        let read = |origin: &String| {
            let url = url::Url::parse(&tapdeck_backends::web::address(origin)).ok();
            let place =
                url.and_then(|url| Some((plain(url.host_str()?), url.port_or_known_default()?)));
            place.ok_or_else(|| {
                Failure::invalid(format!("{origin} is not an origin."))
                    .hint("For example: --allow-origin http://localhost:3000")
            })
        };
        let allowed = Arc::new(origins.iter().map(read).collect::<Result<_>>()?);
        let no_port = |error: std::io::Error| {
            Failure::failed(format!("Cannot listen on loopback: {error}."))
                .hint("Close some programs, then try again.")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(no_port)?;
        let fence = Self { port: listener.local_addr().map_err(no_port)?.port(), allowed };
        let own = fence.clone();
        tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((browser, _)) => {
                        tokio::spawn(own.clone().carry(browser));
                    }
                    Err(_) => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
                }
            }
        });
        Ok(fence)
    }

    pub fn allows(&self, host: &str, port: u16) -> bool {
        self.allowed.contains(&(plain(host), port))
    }

    async fn carry(self, mut browser: TcpStream) -> std::io::Result<()> {
        let (host, port) = read_wish(&mut browser).await?;
        let found: Vec<SocketAddr> = tokio::net::lookup_host((host.as_str(), port))
            .await
            .map(Iterator::collect)
            .unwrap_or_default();
        let open: Vec<SocketAddr> = found
            .iter()
            .copied()
            .filter(|address| self.allows(&host, port) || !is_this_machine(address.ip()))
            .collect();
        let site = TcpStream::connect(&open[..]).await;
        let verdict = if site.is_ok() {
            GRANTED
        } else if open.len() < found.len() {
            NOT_ALLOWED
        } else {
            UNREACHABLE
        };
        browser.write_all(&[SOCKS, verdict, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        let mut site = site?;
        site.set_nodelay(true).and(browser.set_nodelay(true))?;
        tokio::io::copy_bidirectional(&mut browser, &mut site).await.map(drop)
    }
}

/// RFC 1928, with no authentication.
async fn read_wish(browser: &mut TcpStream) -> std::io::Result<(String, u16)> {
    let [_, methods] = browser.read_u16().await?.to_be_bytes();
    browser.read_exact(&mut vec![0; methods.into()]).await?;
    browser.write_all(&[SOCKS, 0]).await?;
    let host = match browser.read_u32().await?.to_be_bytes() {
        [SOCKS, 1, _, 1] => Ipv4Addr::from(browser.read_u32().await?).to_string(),
        [SOCKS, 1, _, 4] => Ipv6Addr::from(browser.read_u128().await?).to_string(),
        [SOCKS, 1, _, 3] => {
            let mut name = vec![0; browser.read_u8().await?.into()];
            browser.read_exact(&mut name).await?;
            String::from_utf8_lossy(&name).into()
        }
        _ => return Err(std::io::ErrorKind::Unsupported.into()),
    };
    Ok((host, browser.read_u16().await?))
}
