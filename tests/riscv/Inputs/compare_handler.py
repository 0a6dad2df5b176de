"""Compares the instructions for each miss in two of the simulator's reports with the rig's output.

usage: run-riscv ... | compare_handler.py PER_CENT IDEAL_REPORT REPORT
"""

import json
import re
import sys
from pathlib import Path


def instructions(report):
    return sum(report["backends"]["pmca"]["instructions"].values())


ideal, real = (json.loads(Path(path).read_text()) for path in sys.argv[2:])
misses, handler = map(int, re.search(r"misses=(\d+) handler=(\d+)", sys.stdin.read()).groups())
model = (instructions(real) - instructions(ideal)) / real["totals"]["misses"]
executed = handler / misses
error = 100 * (model - executed) / executed
print(f"miss handler: model {model:.1f}  executed {executed:.1f}  {error:+.1f}%")
print(f"misses: model {real['totals']['misses']}  executed {misses}")
sys.exit(abs(error) > int(sys.argv[1]) or misses != real["totals"]["misses"])
