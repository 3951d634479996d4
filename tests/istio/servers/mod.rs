//! Real servers, each on loopback with a folder of its own. They stop when dropped.

mod api_server;
mod prometheus;
mod registry;

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, bail};
use jwt_split_harness::{Client, Process, Protocol, Request, wait_for};

pub(crate) use self::{api_server::ApiServer, prometheus::Prometheus, registry::Registry};

/// These servers cannot report a port that the kernel chose, so this picks one below the range
/// that the kernel hands to other tests.
fn free_address() -> SocketAddr {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    loop {
        let turn = std::process::id() * 61 + TRIED.fetch_add(1, Ordering::Relaxed);
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 20_000 + (turn % 12_000) as u16));
        if TcpListener::bind(address).is_ok() {
            return address;
        }
    }
}

/// Runs `program` in `folder`, and waits until it is ready. If it stops, the error holds its log.
async fn serve(
    folder: &Path,
    program: &str,
    arguments: &str,
    mut is_ready: impl AsyncFnMut() -> bool,
) -> Result<Process> {
    let log_path = folder.join(format!("{program}.log"));
    let log = File::create(&log_path)?;
    let mut command = Command::new(program);
    command.current_dir(folder).args(arguments.split_whitespace());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    let mut process = Process::spawn(command)?;
    wait_for(program, async || {
        if let Some(status) = process.exit_status()? {
            bail!("{program} stopped ({status}):\n{}", fs::read_to_string(&log_path)?);
        }
        Ok(is_ready().await.then_some(()))
    })
    .await?;
    Ok(process)
}

pub(crate) async fn answers(address: SocketAddr, path: &str) -> bool {
    let reply = Client::new(address).send(&Request::new(Protocol::Http1, path)).await;
    reply.is_ok_and(|reply| reply.is_ok())
}
