//! What a running Envoy takes of the machine, as Linux reports it in `/proc`.

use std::fs;
use std::ops::RangeFrom;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use procfs_core::FromRead;
use procfs_core::process::{MMPermissions, MemoryMap, MemoryMaps, Schedstat, Status};

use super::Envoy;

const WASM_GUARD: RangeFrom<u64> = 7 << 30..;

impl Envoy {
    /// The CPU time that its threads have used so far. Linux only.
    pub fn cpu_time(&self) -> Result<Duration> {
        // The scheduler counts in nanoseconds, where `stat` has only clock ticks.
        let mut nanoseconds = 0;
        for thread in fs::read_dir(self.proc_path("task"))? {
            nanoseconds += Schedstat::from_file(thread?.path().join("schedstat"))?.sum_exec_runtime;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }

    /// Resident memory in bytes, Wasm VMs included. Linux only.
    pub fn resident_bytes(&self) -> Result<u64> {
        let kib = Status::from_file(self.proc_path("status"))?.vmrss;
        Ok(kib.context("Envoy has stopped")? * 1024)
    }

    /// The linear memory of its largest Wasm VM, in bytes. Linux only.
    ///
    /// Envoy has no stat for this. V8 maps each memory just below gigabytes of guard pages.
    pub fn wasm_bytes(&self) -> Result<u64> {
        let maps = MemoryMaps::from_file(self.proc_path("maps"))?;
        let size = |map: &MemoryMap| map.address.1 - map.address.0;
        let is_guard = |map: &MemoryMap| {
            map.perms == MMPermissions::PRIVATE && WASM_GUARD.contains(&size(map))
        };
        let memories = (maps.iter().zip(maps.iter().skip(1)))
            .filter(|(map, next)| map.perms.contains(MMPermissions::WRITE) && is_guard(next));
        memories.map(|(map, _)| size(map)).max().context("this Envoy runs no Wasm module")
    }

    fn proc_path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid()).into()
    }
}
