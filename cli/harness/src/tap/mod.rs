//! A TCP relay that counts the bytes between two proxies.

mod meter;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};

use crate::listener::Listener;
use meter::HeaderMeter;

/// Bytes of TCP payload that have crossed a [`Tap`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::AddAssign)]
pub struct Traffic {
    /// Payloads of the requests' HEADERS and CONTINUATION frames, or HTTP/1.1 request heads.
    pub request_header_bytes: u64,
    /// Everything towards the server.
    pub request_bytes: u64,
    /// Everything towards the client.
    pub response_bytes: u64,
}

/// Relays HTTP/2 or HTTP/1.1 to one server, and counts it. Inside TLS it sees no headers.
pub struct Tap {
    listeners: Vec<Listener>,
    traffic: Arc<Mutex<Traffic>>,
}

impl Tap {
    /// Listens on `endpoints` ports, which a proxy takes for that many pods. Like NAT, it hides from
    /// the server which address was called.
    pub async fn start(server: SocketAddr, endpoints: usize) -> Result<Self> {
        Self::listen(server, endpoints, false).await
    }

    /// The same, but it tells a sidecar that [accepts taps](crate::Sidecar::accept_taps) which
    /// address was called, by the PROXY protocol. The two proxies then see each other as pods do.
    pub async fn transparent(sidecar: SocketAddr, endpoints: usize) -> Result<Self> {
        Self::listen(sidecar, endpoints, true).await
    }

    async fn listen(server: SocketAddr, endpoints: usize, is_transparent: bool) -> Result<Self> {
        let traffic = Arc::new(Mutex::default());
        let mut listeners = Vec::new();
        for _ in 0..endpoints {
            let traffic = Arc::clone(&traffic);
            let serve = move |client| {
                let traffic = Arc::clone(&traffic);
                // A failure closes both sockets, which is how the proxies learn of it.
                async move { drop(relay(client, server, is_transparent, &traffic).await) }
            };
            listeners.push(Listener::start(serve).await?);
        }
        Ok(Self { listeners, traffic })
    }

    /// Where it listens.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.listeners.iter().map(Listener::address).collect()
    }

    /// The traffic of all endpoints since the last call.
    pub fn take(&self) -> Traffic {
        std::mem::take(&mut lock(&self.traffic))
    }
}

async fn relay(
    mut client: TcpStream,
    server: SocketAddr,
    is_transparent: bool,
    traffic: &Mutex<Traffic>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    server.set_nodelay(true)?;
    if is_transparent {
        let (from, to) = (client.peer_addr()?, client.local_addr()?);
        let line =
            format!("PROXY TCP4 {} {} {} {}\r\n", from.ip(), to.ip(), from.port(), to.port());
        server.write_all(line.as_bytes()).await?;
    }
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();

    let mut meter = HeaderMeter::default();
    let requests = copy(from_client, to_server, |bytes| {
        let mut traffic = lock(traffic);
        traffic.request_header_bytes += meter.feed(bytes) as u64;
        traffic.request_bytes += bytes.len() as u64;
    });
    let responses =
        copy(from_server, to_client, |bytes| lock(traffic).response_bytes += bytes.len() as u64);
    tokio::try_join!(requests, responses).map(drop)
}

/// Counts before it forwards, so that whoever holds a reply finds all its bytes counted.
async fn copy(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut count: impl FnMut(&[u8]),
) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(64 * 1024);
    while from.read_buf(&mut buffer).await? > 0 {
        count(&buffer);
        to.write_all(&buffer).await?;
        buffer.clear();
    }
    to.shutdown().await
}

fn lock(traffic: &Mutex<Traffic>) -> MutexGuard<'_, Traffic> {
    traffic.lock().expect("nothing panics under this lock")
}
