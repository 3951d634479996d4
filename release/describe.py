#!/usr/bin/env python3
"""Writes an SBOM of the command and of each module, and the licences of all that they hold.

Usage: describe.py FOLDER. It reads the command and the modules there, and writes sbom/ and licenses/.
"""

import hashlib
import json
import shutil
import sys
from collections import defaultdict
from pathlib import Path

from components import Component, Graph, linked_into, run, toolchain_notices

WASM = "wasm32-unknown-unknown"
COMMAND = "jwt-split"
RUST_NOTICES = "rust-std.html"
PREFACE = f"""\
Third-party software in jwt-split

The first part lists each component, its licence, the files that hold it, and its texts. The second
has those texts in full. A text that is named after a licence is the standard one, for a package that
comes with none. {RUST_NOTICES} has the standard library's copyright notices.
"""


def graphs(folder: Path) -> dict[str, Graph]:
    host = run("rustc", "--print", "host-tuple")
    modules = {
        "egress.wasm": linked_into("jwt-split-egress", WASM),
        "ingress.wasm": linked_into("jwt-split-ingress", WASM),
        "libjwt_split.so": linked_into("jwt-split-native", host),
    }
    # The command embeds the modules, for its demo.
    command = linked_into(COMMAND, host)
    for module in modules.values():
        command[root(command)].add(root(module))
        for component, needs in module.items():
            command[component] = command.get(component, set()) | needs
    for file in folder.glob("libjwt_split-*.so"):
        cpu = file.stem.removeprefix("libjwt_split-")
        modules[file.name] = linked_into("jwt-split-native", f"{cpu}-unknown-linux-gnu")
    return {COMMAND: command} | modules


def root(graph: Graph) -> Component:
    return next(iter(graph))


def sbom(file: Path, graph: Graph) -> dict[str, object]:
    """CycloneDX, with no time or serial number, so that the same build gives the same bytes."""

    def entry(component: Component, sha256: str | None) -> dict[str, object]:
        return {
            "type": "library",
            "bom-ref": component.purl,
            "name": component.name,
            "version": component.version,
            "purl": component.purl,
            "licenses": [{"expression": component.license}],
            "hashes": [{"alg": "SHA-256", "content": sha256}] if sha256 else [],
        }

    itself = entry(root(graph), hashlib.sha256(file.read_bytes()).hexdigest())
    kind = "application" if file.name == COMMAND else "library"
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": itself | {"type": kind, "name": file.name}},
        "components": [entry(one, one.sha256) for one in sorted(graph.keys() - {root(graph)})],
        "dependencies": [
            {"ref": component.purl, "dependsOn": sorted(need.purl for need in needs)}
            for component, needs in sorted(graph.items())
        ],
    }


def licenses(graphs: dict[str, Graph]) -> str:
    holders = defaultdict(list)
    for file, graph in graphs.items():
        for component in graph:
            if not component.is_ours:
                holders[component].append(file)

    entries = []
    numbers: dict[str, int] = {}
    for component, files in sorted(holders.items()):
        lines = [f"{component.name} {component.version}: {component.license}"]
        lines.append(f"In {', '.join(files)}")
        for name, text in component.notices:
            if not text:
                raise SystemExit(f"{component.name} ships, but there is no text of its {name}")
            lines.append(f"{name}: text {numbers.setdefault(text, len(numbers) + 1)}")
        entries.append("\n    ".join(lines) + "\n")
    texts = [f"{f' Text {number} ':=^100}\n\n{text}\n" for text, number in numbers.items()]
    return "\n".join([PREFACE, *entries, *texts])


def main(folder: Path) -> None:
    found = graphs(folder)
    outputs = {"licenses/third-party.txt": licenses(found)}
    for file, graph in found.items():
        outputs[f"sbom/{file}.cdx.json"] = json.dumps(sbom(folder / file, graph), indent=2) + "\n"
    for name, text in outputs.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    rust_notices = toolchain_notices() / "COPYRIGHT-library.html"
    shutil.copyfile(rust_notices, folder / "licenses" / RUST_NOTICES)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
