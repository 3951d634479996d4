"""Finds what is linked into a released file: crates, and the Rust standard library."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
# The toolchain has these for its test runner and for procedural macros.
NOT_IN_STD = {"getopts", "rustc-literal-escaper"}


@dataclass(frozen=True, order=True)
class Component:
    name: str
    version: str
    purl: str
    license: str
    # The name and text of each licence file.
    notices: tuple[tuple[str, str], ...]
    # Of the package on crates.io, if that is what was built.
    sha256: str | None = None
    is_ours: bool = False


# What each component depends on. The first is the root.
Graph = dict[Component, set[Component]]


def linked_into(package: str, target: str) -> Graph:
    """Leaves out what only runs during the build: macros, build scripts and tests."""
    tree = run(
        *("cargo", "tree", "--locked", "--package", package, "--target", target),
        *("--edges", "normal,no-proc-macro", "--prefix", "depth", "--color", "never"),
    )
    graph: Graph = {}
    path: list[Component] = []
    for depth, name, version in re.findall(r"^(\d+)(\S+) v(\S+)", tree, re.MULTILINE):
        crate = crates(ROOT)[name, version]
        graph.setdefault(crate, set())
        path[int(depth) :] = [crate]
        if len(path) > 1:
            graph[path[-2]].add(crate)

    graph[path[0]].add(standard_library())
    graph[standard_library()] = standard_library_crates(target)
    return graph | {crate: set() for crate in graph[standard_library()] - graph.keys()}


@cache
def standard_library() -> Component:
    version = run("rustc", "--version").split()[1]
    # Its intrinsics hold C from LLVM's compiler-rt and ports from musl, under terms of their own.
    builtins, libm = sorted(fetch({"compiler_builtins": "0.1", "libm": "0.2"}))
    notices = [(f"{c.name}/{name}", text) for c in (builtins, libm) for name, text in c.notices]
    own = "(Apache-2.0 OR MIT) AND Unicode-3.0"
    return Component(
        name="rust-std",
        version=version,
        purl=f"pkg:github/rust-lang/rust@{version}#library",
        license=f"{own} AND {builtins.license}",
        notices=(*standard_texts(own, "The Rust Project Developers"), *notices),
    )


@cache
def standard_library_crates(target: str) -> set[Component]:
    """Reads them from the compiled library, since the toolchain's own list lacks several."""
    versions: dict[str, str] = {}
    for library in Path(run("rustc", "--print", "target-libdir", "--target", target)).glob("*.r*"):
        found = re.findall(rb"/rust/deps/([\w-]+?)-(\d+\.\d+\.\d+)/", library.read_bytes())
        versions |= {name.decode(): f"={version.decode()}" for name, version in found}
    if not versions:
        raise SystemExit(f"found no crates in the standard library for {target}; use rustup's")
    return fetch({name: versions[name] for name in versions.keys() - NOT_IN_STD})


def fetch(versions: dict[str, str]) -> set[Component]:
    """Has cargo download crates that are not in the lock file."""
    lines = ["[package]", 'name = "fetch"', 'edition = "2024"', 'license = "MIT"']
    lines += ["[workspace]", "[lib]", 'path = "none.rs"', "[dependencies]"]
    lines += [f'{n} = {{ version = "{v}", default-features = false }}' for n, v in versions.items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Cargo.toml").write_text("\n".join(lines))
        return {crate for crate in crates(Path(folder)).values() if crate.name in versions}


@cache
def crates(workspace: Path) -> dict[tuple[str, str], Component]:
    """Every crate in a workspace's lock file, by name and version."""
    manifest = ("--manifest-path", str(workspace / "Cargo.toml"))
    metadata = json.loads(run("cargo", "metadata", "--quiet", "--format-version=1", *manifest))
    entry = r'name = "(.*)"\nversion = "(.*)"\nsource = .*\nchecksum = "(.*)"'
    lock = (workspace / "Cargo.lock").read_text()
    checksums = {(name, version): sha256 for name, version, sha256 in re.findall(entry, lock)}

    found = {}
    for package in metadata["packages"]:
        name, version = key = package["name"], package["version"]
        is_ours = package["source"] is None
        # Old manifests write `MIT/Apache-2.0`.
        license = re.sub(r"\s*/\s*", " OR ", package["license"])
        holders = ", ".join(package["authors"]) or f"the authors of {name}"
        notices = () if is_ours else own_texts(Path(package["manifest_path"]).parent)
        found[key] = Component(
            name=name,
            version=version,
            purl=f"pkg:cargo/{name}@{version.replace('+', '%2B')}",
            license=license,
            notices=notices or standard_texts(license, holders),
            sha256=checksums.get(key),
            is_ours=is_ours,
        )
    return found


def own_texts(crate: Path) -> tuple[tuple[str, str], ...]:
    """Looks in every folder, for the terms of any C or other code that the crate bundles."""
    files = [file for file in sorted(crate.rglob("*")) if NOTICE.match(file.name)]
    files = [file for file in files if file.is_file() and file.suffix != ".rs"]
    return tuple((str(file.relative_to(crate)), text_of(file)) for file in files)


def standard_texts(license: str, holders: str) -> tuple[tuple[str, str], ...]:
    """Stands in for a package's missing files. A licence with no text here gets an empty one."""
    texts = []
    for name in sorted(set(re.findall(r"[\w.-]+", license)) - {"AND", "OR", "WITH"}):
        file = toolchain_notices() / "licenses" / f"{name}.txt"
        text = text_of(file) if file.exists() else ""
        texts.append((name, text.replace("<year> <copyright holders>", holders)))
    return tuple(texts)


@cache
def toolchain_notices() -> Path:
    return Path(run("rustc", "--print", "sysroot"), "share/doc/rust")


def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace").strip("\n")


def run(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8").strip()
