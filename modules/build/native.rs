//! Envoy's dynamic modules, for the platform that the command is built for.

use std::env::{self, consts};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use crate::cargo;

pub(crate) fn build(package: &str) -> Result<Vec<u8>> {
    let target = env::var("TARGET")?;
    let folder = cargo::build(package, &target, "native", &link_arguments(&target))?;
    let library = format!("lib{}{}", package.replace('-', "_"), consts::DLL_SUFFIX);
    Ok(fs::read(folder.join(library))?)
}

fn link_arguments(target: &str) -> Vec<String> {
    if target.ends_with("-apple-darwin") {
        // Envoy provides its callbacks when it loads the module.
        return vec!["-Wl,-undefined,dynamic_lookup".into()];
    }
    // Cargo links again when an argument changes, but not when a file that one names does.
    let mut source = DefaultHasher::new();
    include_str!("old_glibc.c").hash(&mut source);
    let version = format!("-DSOURCE_HASH={}", source.finish());

    let compile = ["-O2", "-fPIC", "-ffunction-sections", &version, "modules/build/old_glibc.c"];
    // An old glibc keeps these functions in libraries of their own.
    let libraries = ["-Wl,--no-as-needed", "-l:libdl.so.2", "-l:libpthread.so.0"];
    compile.into_iter().chain(libraries).map(String::from).collect()
}
