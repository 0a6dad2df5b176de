"""Runs clang-tidy once on each C and C++ source of a build's compilation database.

usage: tidy.py CLANG_TIDY BUILD_FOLDER [SOURCE...]
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# These name things that only a finished build has, and do not change what the source means.
BUILD_ONLY = re.compile(r"-fplugin=|-fpass-plugin=|-mllvm=|-Winvalid-pch")
PRECOMPILED = re.compile(r"-Xclang -include-pch -Xclang \S+")


def commands_by_source(build: Path) -> dict[str, dict[str, object]]:
    """A source that is compiled several ways is checked in the first."""
    commands: dict[str, dict[str, object]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if Path(entry["file"]).is_relative_to(build):
            continue
        words = shlex.split(PRECOMPILED.sub("", entry["command"]))
        arguments = [word for word in words if not BUILD_ONLY.match(word)]
        commands.setdefault(
            entry["file"],
            {"directory": entry["directory"], "file": entry["file"], "arguments": arguments},
        )
    return commands


def main(tidy: str, build_folder: str, *only: str) -> int:
    build = Path(build_folder).resolve()
    commands = commands_by_source(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    def passes(source: str) -> bool:
        result = subprocess.run(
            [tidy, "--quiet", "-p", str(database), source],
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    sources = [str(Path(source).resolve()) for source in only] or list(commands)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, sources)).count(False)
    print(f"clang-tidy: {len(sources)} sources, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
