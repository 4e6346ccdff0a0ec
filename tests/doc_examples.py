"""Runs the examples on a page of the manual."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
_BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_DRIVER = """
import json, subprocess, sys
namespace = {"__name__": "__main__"}
for language, code in json.loads(sys.argv.pop()):
    if language == "python":
        exec(compile(code, "<example>", "exec"), namespace)
        sys.stdout.flush()
    else:
        subprocess.run(["bash", "-e", "-c", code], check=True)
"""


def run_page(name, folder, replace=None, timeout=600):
    """Run the page's sh and python blocks in order, in `folder`, and return what they print.

    Python blocks share one namespace. A block under the line `<!-- not run -->` is passed over.
    """
    text = (DOCS / name).read_text(encoding="utf-8")
    for old, new in (replace or {}).items():
        assert old in text, f"{name} no longer holds {old!r}"
        text = text.replace(old, new)
    blocks = [(kind, code) for skip, kind, code in _BLOCK.findall(text) if kind in ("sh", "python") and not skip]
    assert blocks, f"{name} has no examples"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-c", _DRIVER, json.dumps(blocks)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, f"{name}:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout
