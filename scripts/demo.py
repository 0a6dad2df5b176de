"""Runs a program on the simulated PMCA under each miss handler, and prints a table.

usage: demo.py PROGRAM [ARGUMENT...]
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HANDLERS = {
    "ideal (never misses)": "rab.ideal=true",
    "self (the PE that missed)": "miss.handler=self",
    "thread (a PE of its own)": "miss.handler=thread",
    "host (the driver)": "miss.handler=host",
}


@dataclass
class Run:
    output: bytes
    cycles: int
    misses: int


def simulate(command: list[str], setting: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        settings = [os.environ.get("DAVIT_SET", ""), setting]
        environment = os.environ | {
            "DAVIT_BACKEND": "pmca",
            "DAVIT_FALLBACK": "never",
            "DAVIT_SET": ",".join(filter(None, settings)),
            "DAVIT_REPORT": str(report),
        }
        result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
        if result.returncode != 0 or not report.exists():
            sys.stdout.buffer.write(result.stdout)
            sys.exit(result.returncode)
        totals = json.loads(report.read_text())["totals"]
    return Run(result.stdout, totals["cycles"], totals["misses"])


def rereadable(argument: str, copy: Path) -> str:
    """A pipe can be read only once, and each run needs all of it."""
    if argument != "-" and not (os.path.exists(argument) and Path(argument).is_fifo()):
        return argument
    copy.write_bytes(sys.stdin.buffer.read() if argument == "-" else Path(argument).read_bytes())
    return str(copy)


def main(command: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        command = [rereadable(word, Path(folder, str(n))) for n, word in enumerate(command)]
        runs = {name: simulate(command, setting) for name, setting in HANDLERS.items()}
    ideal = next(iter(runs.values()))
    for name, run in runs.items():
        if run.output != ideal.output:
            print(f"davit: the output under {name} differs from the ideal run's", file=sys.stderr)
            return 1
    print(ideal.output.decode(errors="replace"))
    print("Simulated PMCA. Every handler gave the output above.\n")
    print(f"{'miss handler':<28}{'cycles':>16}{'misses':>12}{'of ideal':>10}")
    for name, run in runs.items():
        share = ideal.cycles / run.cycles if run.cycles else 1
        print(f"{name:<28}{run.cycles:>16,}{run.misses:>12,}{share:>10.1%}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
