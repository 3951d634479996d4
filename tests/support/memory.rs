//! What a running Envoy holds in memory, as Linux reports it in `/proc`.

use std::fs;
use std::ops::RangeFrom;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use jwt_split_harness::Envoy;
use procfs_core::FromRead;
use procfs_core::process::{MMPermissions, MemoryMap, MemoryMaps, Status};

const WASM_GUARD: RangeFrom<u64> = 7 << 30..;

/// Looks into a process.
pub trait Memory {
    /// Resident memory in bytes, Wasm VMs included.
    fn resident_bytes(&self) -> Result<u64>;

    /// The linear memory of its largest Wasm VM, in bytes.
    fn wasm_bytes(&self) -> Result<u64>;

    /// Whether the linear memory of any of its Wasm VMs has these bytes in it.
    fn wasm_memory_holds(&self, bytes: &[u8]) -> Result<bool>;

    /// The same for all the memory that it can write to.
    fn memory_holds(&self, bytes: &[u8]) -> Result<bool>;
}

impl Memory for Envoy {
    fn resident_bytes(&self) -> Result<u64> {
        let kib = Status::from_file(self.proc_path("status"))?.vmrss;
        Ok(kib.context("Envoy has stopped")? * 1024)
    }

    fn wasm_bytes(&self) -> Result<u64> {
        wasm_memories(self)?.iter().map(size).max().context("this Envoy runs no Wasm module")
    }

    fn wasm_memory_holds(&self, bytes: &[u8]) -> Result<bool> {
        any_holds(self, wasm_memories(self)?, bytes)
    }

    fn memory_holds(&self, bytes: &[u8]) -> Result<bool> {
        let maps = MemoryMaps::from_file(self.proc_path("smaps"))?.into_iter();
        let is_used = |map: &MemoryMap| map.extension.map.get("Rss").is_some_and(|&rss| rss > 0);
        let maps = maps.filter(|map| map.perms.contains(MMPermissions::WRITE) && is_used(map));
        any_holds(self, maps.collect(), bytes)
    }
}

/// Envoy has no stat for these. V8 maps each just below gigabytes of guard pages.
fn wasm_memories(envoy: &Envoy) -> Result<Vec<MemoryMap>> {
    let maps = MemoryMaps::from_file(envoy.proc_path("maps"))?;
    let is_guard =
        |map: &MemoryMap| map.perms == MMPermissions::PRIVATE && WASM_GUARD.contains(&size(map));
    let memories = (maps.iter().zip(maps.iter().skip(1)))
        .filter(|(map, next)| map.perms.contains(MMPermissions::WRITE) && is_guard(next));
    Ok(memories.map(|(map, _)| map.clone()).collect())
}

fn any_holds(envoy: &Envoy, maps: Vec<MemoryMap>, bytes: &[u8]) -> Result<bool> {
    let memory = fs::File::open(envoy.proc_path("mem"))?;
    for map in maps {
        let mut contents = vec![0; size(&map) as usize];
        memory.read_exact_at(&mut contents, map.address.0)?;
        if memchr::memmem::find(&contents, bytes).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn size(map: &MemoryMap) -> u64 {
    map.address.1 - map.address.0
}
