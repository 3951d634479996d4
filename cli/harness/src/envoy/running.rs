use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use procfs_core::{FromRead, process::Schedstat};
use serde_json::Value;
use tempfile::TempDir;

use super::{Options, binary};
use crate::{Client, Process, Protocol, Request, modules, wait_for};

const BOOTSTRAP: &str = "bootstrap.json";
const ADMIN_ADDRESS: &str = "admin-address";
const LOG: &str = "envoy.log";

/// A running Envoy, from [`Sidecar::start`](super::Sidecar::start). Dropping it kills it.
pub struct Envoy {
    // Declared first, so that the process ends before its folder is removed.
    process: Process,
    folder: TempDir,
    admin: Client,
    address: SocketAddr,
}

impl Envoy {
    /// Waits until it serves. If Envoy refuses the configuration, the error holds its log.
    pub async fn start(bootstrap: &Value, options: &Options) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("jwt-split-").tempdir()?;
        let mut process = launch(bootstrap, options, folder.path())?;
        let admin = wait_for("Envoy to start", async || {
            if let Some(status) = process.exit_status()? {
                bail!("Envoy stopped ({status}):\n{}", read_log(folder.path()));
            }
            Ok(ready_admin(folder.path()).await)
        })
        .await?;

        let mut envoy = Self { process, folder, address: admin.address(), admin };
        envoy.address = envoy.listener(0).await?;
        Ok(envoy)
    }

    /// Where any of its listeners takes requests.
    pub async fn listener(&self, position: usize) -> Result<SocketAddr> {
        let listeners: Value = serde_json::from_str(&self.admin("/listeners?format=json").await?)?;
        let socket = &listeners["listener_statuses"][position]["local_address"]["socket_address"];
        let port = socket["port_value"].as_u64().context("Envoy has no listener")?;
        Ok((Ipv4Addr::LOCALHOST, u16::try_from(port)?).into())
    }

    /// Where its listener takes requests.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where its admin API listens.
    pub fn admin_address(&self) -> SocketAddr {
        self.admin.address()
    }

    /// The CPU time that its threads have used so far. Linux only.
    pub fn cpu_time(&self) -> Result<Duration> {
        // The scheduler counts in nanoseconds, where `stat` has only clock ticks.
        let mut nanoseconds = 0;
        for thread in fs::read_dir(self.proc_path("task"))? {
            nanoseconds += Schedstat::from_file(thread?.path().join("schedstat"))?.sum_exec_runtime;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// One of its files in `/proc`.
    pub fn proc_path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid()).into()
    }

    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What it has logged so far: warnings and worse, and from modules `info` too.
    pub fn log(&self) -> String {
        read_log(self.folder.path())
    }

    /// A page of the admin API, such as `/stats/prometheus`.
    pub async fn admin(&self, path: &str) -> Result<String> {
        get(&self.admin, path).await
    }
}

impl Drop for Envoy {
    /// Otherwise a crash would show only as a broken connection, and its log would be gone.
    fn drop(&mut self) {
        // Ctrl-C reaches Envoy too, and it then ends with success.
        if let Ok(Some(status)) = self.process.exit_status()
            && !status.success()
        {
            eprintln!("Envoy stopped by itself ({status}):\n{}", self.log());
        }
    }
}

fn launch(bootstrap: &Value, options: &Options, folder: &Path) -> Result<Process> {
    // The files in envoy/ name their modules as dist/*.wasm, relative to the working folder.
    modules::write_to(&folder.join("dist"))?;
    fs::write(folder.join(BOOTSTRAP), bootstrap.to_string())?;
    let log = File::create(folder.join(LOG))?;

    let binary = options.binary.clone().map_or_else(binary::find, Ok)?;
    let mut command = Command::new(path::absolute(binary)?);
    command
        .current_dir(folder)
        .args(["--config-path", BOOTSTRAP, "--admin-address-path", ADMIN_ADDRESS])
        .args(["--disable-hot-restart", "--concurrency", &options.workers.to_string()])
        .args(["--log-level", "warn", "--component-log-level", "wasm:info,dynamic_modules:info"])
        .args(["--file-flush-interval-msec", "100"])
        .envs(options.preload.iter().map(|library| ("LD_PRELOAD", library)))
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    Process::spawn(command)
}

async fn ready_admin(folder: &Path) -> Option<Client> {
    let address = fs::read_to_string(folder.join(ADMIN_ADDRESS)).ok()?;
    let admin = Client::new(address.trim().parse().ok()?);
    get(&admin, "/ready").await.is_ok().then_some(admin)
}

async fn get(admin: &Client, path: &str) -> Result<String> {
    let reply = admin.send(&Request::new(Protocol::Http1, path)).await?;
    ensure!(reply.is_ok(), "Envoy's admin API answered {path} with {:?}", reply.status);
    Ok(reply.text())
}

fn read_log(folder: &Path) -> String {
    String::from_utf8_lossy(&fs::read(folder.join(LOG)).unwrap_or_default()).into_owned()
}
