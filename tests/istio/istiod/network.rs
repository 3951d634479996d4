//! Network namespaces for one node and its pods. None has a route out.

use std::fs;
use std::net::Ipv4Addr;
use std::process::Command;

use anyhow::{Context, Result};
use jwt_split_harness::{Process, wait_for};
use nix::sched::{CloneFlags, unshare};

use crate::tools::run;

/// Where pods, and the node itself, reach the servers on the node's loopback.
pub(super) const NODE: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);
/// The same, under an address that the API server's certificate names.
pub(super) const KUBERNETES: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);

/// Moves this thread, and whatever it starts from now on, into a new node's network.
pub(super) fn enter_node() -> Result<()> {
    unshare(CloneFlags::CLONE_NEWNET).context("network namespaces need root")?;
    run(Command::new("sh").arg("-ec").arg(format!(
        "ip link set lo up
         ip link add name pods type bridge
         ip address add {NODE}/24 dev pods
         ip link set pods up
         echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet
         iptables -t nat -A PREROUTING -p tcp -d {NODE},{KUBERNETES} -j DNAT --to 127.0.0.1
         iptables -t nat -A OUTPUT -p tcp -d {NODE} -j DNAT --to 127.0.0.1"
    )))?;
    Ok(())
}

/// A pod's network, which lasts as long as this does.
pub(super) struct Sandbox {
    pub(super) address: Ipv4Addr,
    holder: Process,
}

impl Sandbox {
    pub(super) async fn new(number: u8) -> Result<Self> {
        let mut command = Command::new("unshare");
        command.args(["--net", "sleep", "infinity"]);
        let holder = Process::spawn(command)?;
        let id = holder.id();
        let node = fs::read_link("/proc/thread-self/ns/net")?;
        let has_left =
            async || Ok((fs::read_link(format!("/proc/{id}/ns/net"))? != node).then_some(()));
        wait_for("a network namespace", has_left).await?;

        let address = Ipv4Addr::from_bits(NODE.to_bits() + 1 + u32::from(number));
        let sandbox = Self { address, holder };
        run(Command::new("sh").arg("-ec").arg(format!(
            "ip link add name pod{number} type veth peer name eth0 netns {id}
             ip link set pod{number} master pods up"
        )))?;
        run(sandbox.command("sh").arg("-ec").arg(format!(
            "ip link set lo up
             ip address add {address}/24 dev eth0
             ip link set eth0 up
             ip route add default via {NODE}
             echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start"
        )))?;
        Ok(sandbox)
    }

    /// Runs `program` in this network.
    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--net", "--target", &self.holder.id().to_string(), program]);
        command
    }
}
