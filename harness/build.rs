//! Builds the two Wasm modules, so that the harness can embed them.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};

const TARGET: &str = "wasm32-unknown-unknown";
/// Each filter, with the callbacks that only the other one implements.
const FILTERS: [(&str, &[&str]); 2] = [("egress", &[]), ("ingress", &["response_trailers"])];
const UNUSED_BY_BOTH: [&str; 5] =
    ["done", "log", "request_body", "request_trailers", "response_body"];
const INPUTS: [&str; 4] = ["Cargo.lock", "Cargo.toml", "core", "filter-wasm"];

fn main() {
    let harness = path_from("CARGO_MANIFEST_DIR");
    let workspace = harness.parent().expect("the harness is inside the workspace");
    for input in INPUTS {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }

    require_wasm_target();
    let out = path_from("OUT_DIR");
    let built = build_filters(workspace, &nested_target_folder(&out));
    for (filter, unused) in FILTERS {
        let module = built.join(format!("jwt_split_{filter}.wasm"));
        let mut module = fs::read(module).expect("cargo wrote the module");
        unused.iter().chain(&UNUSED_BY_BOTH).for_each(|callback| unhook(&mut module, callback));
        fs::write(out.join(format!("{filter}.wasm")), module).expect("OUT_DIR is writable");
    }
}

/// The SDK exports every callback, and Envoy enters the VM for each that it finds, on every request.
/// A new name of the same length hides one and leaves the module's layout as it is.
fn unhook(module: &mut [u8], callback: &str) {
    let name = format!("proxy_on_{callback}");
    let export = [&[name.len() as u8], name.as_bytes()].concat();
    let found: Vec<_> = (0..module.len()).filter(|&at| module[at..].starts_with(&export)).collect();
    let [at] = found[..] else { panic!("expected one export of {name}") };
    module[at + 1..][..name.len()].copy_from_slice(format!("unhooked_{callback}").as_bytes());
}

fn require_wasm_target() {
    let rustc = Command::new(path_from("RUSTC"))
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()
        .expect("rustc runs");
    if !Path::new(String::from_utf8_lossy(&rustc.stdout).trim()).is_dir() {
        fail(&format!("The Wasm target is missing. Add it with: rustup target add {TARGET}"));
    }
}

/// The outer cargo holds the lock on its own folder. One beside it serves every outer profile.
fn nested_target_folder(out: &Path) -> PathBuf {
    let outer = out.ancestors().find(|folder| folder.join("CACHEDIR.TAG").is_file());
    outer.unwrap_or(out).join("filters")
}

/// Returns the folder that holds the modules.
fn build_filters(workspace: &Path, target_folder: &Path) -> PathBuf {
    let mut cargo = Command::new(path_from("CARGO"));
    cargo.current_dir(workspace).args(["build", "--profile", "wasm", "--target", TARGET]);
    cargo.arg("--target-dir").arg(target_folder);
    for (filter, _) in FILTERS {
        cargo.args(["--package", &format!("jwt-split-{filter}")]);
    }
    // Clippy's wrapper and the outer flags (coverage, target-cpu) are meant for the host's code.
    for outer in ["CARGO_BUILD_BUILD_DIR", "RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS"] {
        cargo.env_remove(outer);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", reproducible_flags(workspace).join("\x1f"));

    if !cargo.status().expect("cargo runs").success() {
        fail("The filters did not build; cargo's output says why.");
    }
    target_folder.join(TARGET).join("wasm")
}

/// Panic messages hold source paths, which would otherwise differ between machines.
fn reproducible_flags(workspace: &Path) -> Vec<String> {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).unwrap_or_default();
    let registries = fs::read_dir(cargo_home.join("registry/src")).into_iter().flatten().flatten();
    let mut folders: Vec<_> = registries.map(|entry| (entry.path(), "/crates")).collect();
    folders.sort();
    folders.push((workspace.to_owned(), "/jwt-split"));
    folders
        .iter()
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()))
        .collect()
}

fn path_from(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("cargo sets {variable}")).into()
}

fn fail(message: &str) -> ! {
    eprintln!("{message}");
    exit(1)
}
