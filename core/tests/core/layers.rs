//! The core's modules import one way.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may name only those before it.
const LAYERS: &str = "error labelled time shared codec jws wire dictionary parts packed train config \
    metrics learn memory host report retry egress ingress";

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

/// The first word of each path from `crate::`. Comments may link anywhere.
fn named_in(source: &str) -> Vec<String> {
    let code = String::from_iter(source.lines().filter(|line| !line.trim().starts_with("//")));
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let group = rest.strip_prefix('{').map(|group| group.split(';').next().unwrap());
        for path in group.map_or(vec![rest], |group| group.split(',').collect()) {
            names
                .extend(path.trim().split(|c: char| !c.is_alphanumeric()).next().map(String::from));
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn no_module_imports_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = 0;
    for file in files(source.clone()).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let own = Path::new(file.strip_prefix(&source).unwrap().iter().next().unwrap());
        let rank = |name: &str| LAYERS.split(' ').position(|layer| layer == name);
        let own = rank(own.file_stem().unwrap().to_str().unwrap()).expect("add it to LAYERS");
        for name in named_in(&fs::read_to_string(&file).unwrap()) {
            assert!(rank(&name).is_some_and(|it| it <= own), "{} imports {name}", file.display());
            imports += 1;
        }
    }
    assert!(imports > 100, "{imports}");
}
