//! What a running Envoy takes of the machine, as Linux reports it in `/proc`.

use std::fs;
use std::ops::RangeFrom;
use std::os::unix::fs::FileExt;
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
    pub fn wasm_bytes(&self) -> Result<u64> {
        self.wasm_memories()?.iter().map(size).max().context("this Envoy runs no Wasm module")
    }

    /// Whether the linear memory of any of its Wasm VMs has these bytes in it. Linux only.
    pub fn wasm_memory_holds(&self, bytes: &[u8]) -> Result<bool> {
        self.any_holds(self.wasm_memories()?, bytes)
    }

    /// The same for all the memory that it can write to.
    pub fn memory_holds(&self, bytes: &[u8]) -> Result<bool> {
        let maps = MemoryMaps::from_file(self.proc_path("smaps"))?.into_iter();
        let is_used =
            |map: &MemoryMap| map.extension.map.get("Rss").is_some_and(|&bytes| bytes > 0);
        let maps = maps.filter(|map| map.perms.contains(MMPermissions::WRITE) && is_used(map));
        self.any_holds(maps.collect(), bytes)
    }

    /// Envoy has no stat for these. V8 maps each just below gigabytes of guard pages.
    fn wasm_memories(&self) -> Result<Vec<MemoryMap>> {
        let maps = MemoryMaps::from_file(self.proc_path("maps"))?;
        let is_guard = |map: &MemoryMap| {
            map.perms == MMPermissions::PRIVATE && WASM_GUARD.contains(&size(map))
        };
        let memories = (maps.iter().zip(maps.iter().skip(1)))
            .filter(|(map, next)| map.perms.contains(MMPermissions::WRITE) && is_guard(next));
        Ok(memories.map(|(map, _)| map.clone()).collect())
    }

    fn any_holds(&self, maps: Vec<MemoryMap>, bytes: &[u8]) -> Result<bool> {
        let memory = fs::File::open(self.proc_path("mem"))?;
        for map in maps {
            let mut contents = vec![0; size(&map) as usize];
            memory.read_exact_at(&mut contents, map.address.0)?;
            if memchr::memmem::find(&contents, bytes).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn proc_path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid()).into()
    }
}

fn size(map: &MemoryMap) -> u64 {
    map.address.1 - map.address.0
}
