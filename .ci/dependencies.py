"""Reads `cargo metadata`, and fails on a dependency that is unused or whose licence is not accepted."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PERMISSIVE = {
    "Apache-2.0",
    "BSD-3-Clause",
    "BSL-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "NCSA",
    "Unicode-3.0",
    "Zlib",
}
# Its terms reach only its own files, which are used unchanged.
EXCEPTIONS = {("option-ext", "MPL-2.0")}


def is_permissive(expression: str) -> bool:
    """Whether an SPDX expression leaves a choice of licences that are all permissive."""
    while group := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(group[0], "MIT" if is_permissive(group[1]) else "other")
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in PERMISSIVE for name in choice.split(" AND ")) for choice in choices)


def unused(package: dict[str, Any]) -> Iterator[str]:
    root = Path(package["manifest_path"]).parent

    def source(*folders: str) -> str:
        return "\n".join(file.read_text() for folder in folders for file in (root / folder).rglob("*.rs"))

    sources = {None: source("src"), "dev": source("src", "tests", "benches")}
    for dependency in package["dependencies"]:
        name = dependency["name"].replace("-", "_")
        if not re.search(rf"\b{name}::", sources[dependency["kind"]]):
            yield dependency["name"]


def problems(metadata: dict[str, Any]) -> Iterator[str]:
    for package in metadata["packages"]:
        name, licence = package["name"], package["license"] or "no licence"
        if not is_permissive(licence) and (name, licence) not in EXCEPTIONS:
            yield f"{name} has {licence}"
        if package["id"] in metadata["workspace_members"]:
            yield from (f"{name} does not use {dependency}" for dependency in unused(package))


sys.exit("\n".join(problems(json.load(sys.stdin))) or 0)
