"""Runs the davit command in a folder of its own."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BUILD = Path(os.environ["DAVIT_TEST_BUILD"]).resolve()
DAVIT = str(BUILD / "bin/davit")
SUBJECT = str(BUILD / "tests/command-subject")
SAMPLES = Path(__file__).resolve().parent / "samples"


class CommandTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()

    def start(self, *words, env=None, before=(), **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("DAVIT_", "OMP_"))}
        environment |= {"TMPDIR": str(self.temporary), "SUBJECT": SUBJECT} | (env or {})
        streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process = subprocess.Popen(
            [*before, DAVIT, *words], cwd=self.folder, env=environment, **(streams | options)
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status, feed=None):
        """Returns its output and its errors, which must be UTF-8."""
        out, err = (text.decode() for text in process.communicate(feed, timeout=300))
        self.assertEqual(process.returncode, status, f"\n{out}\n{err}")
        return out, err

    def davit(self, *words, status=0, feed=None, **options):
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*words, **options), status, feed)

    def points(self, *words, **options):
        out, _ = self.davit(words[0], "--json", *words[1:], **options)
        return json.loads(out)["points"]

    def script(self, body, name="app"):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return f"./{name}"

    def shared_memory(self):
        """A folder of ordinary files that is under /dev."""
        return Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))

    def wait_for(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def assert_says(self, text, *phrases):
        """Wherever its lines are broken."""
        for phrase in phrases:
            self.assertIn(phrase, " ".join(text.split()))


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
