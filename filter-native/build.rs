//! Links the module so that Envoy can load it, on an older system than this one too.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=old_glibc.c");
    let arguments: &[&str] = match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Envoy provides its callbacks when it loads the module.
        Ok("macos") => &["-Wl,-undefined,dynamic_lookup"],
        _ => &[
            // The janitor's thread runs the module's code, so that must stay in memory.
            "-Wl,-z,nodelete",
            // The linker runs in the workspace's folder.
            "-O2 -fPIC -ffunction-sections filter-native/old_glibc.c",
            // An old glibc keeps those functions in libraries of their own.
            "-Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0",
        ],
    };
    for argument in arguments.iter().flat_map(|group| group.split(' ')) {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
}
