//! nginx with no sidecar, as a proxy between the filters.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{Process, Protocol, wait_for};
use tempfile::TempDir;

/// Dropping it stops it.
pub struct Nginx {
    address: SocketAddr,
    _process: Process,
    _folder: TempDir,
}

impl Nginx {
    /// Takes gRPC or HTTP/1.1, and spreads it over connections to `origins` that it keeps open.
    /// `directives` go in its `http` block.
    pub async fn start(
        protocol: Protocol,
        origins: &[SocketAddr],
        directives: &str,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path scratch;"))
            .concat();
        let origins: String = origins.iter().map(|origin| format!("server {origin};")).collect();
        let (version, pass) = match protocol {
            Protocol::Grpc => ("http2", "grpc_pass grpc://origins"),
            _ => ("", "proxy_pass http://origins"),
        };
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}}
            http {{
                access_log off; {scratch} {directives}
                keepalive_requests 1000000; proxy_http_version 1.1;
                proxy_set_header Connection ''; proxy_set_header Host $http_host;
                upstream origins {{ {origins} keepalive 64; }}
                server {{
                    listen {address} {version};
                    location / {{ {pass}; }}
                    location /error-page {{ return 200 'Sorry'; }}
                }}
            }}"
        );
        fs::write(folder.path().join("nginx.conf"), config)?;
        let mut nginx = Command::new("nginx");
        nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        let mut process = Process::spawn(nginx).context("this test needs nginx")?;
        wait_for("nginx", async || {
            ensure!(process.exit_status()?.is_none(), "nginx stopped");
            Ok(tokio::net::TcpStream::connect(address).await.ok())
        })
        .await?;
        Ok(Self { address, _process: process, _folder: folder })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
