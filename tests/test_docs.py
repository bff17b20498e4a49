"""Every `python` and `sh` block of a page runs, in order, in an empty folder.

A block whose first line is a comment with a file name is written to that file instead.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```$", re.M | re.S)
FILE = re.compile(r"# (\w+\.(?:py|toml))\n")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    program = ["import subprocess as _subprocess"]
    for language, code in BLOCK.findall(page.read_text()):
        if named := FILE.match(code):
            (tmp_path / named[1]).write_text(code)
        elif language == "sh":
            program.append(f"_subprocess.run(['bash', '-ec', {code!r}], check=True)")
        elif language == "python":
            program.append(code)
    environment = {key: value for key, value in os.environ.items() if key != "POSEGP_DATA"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment["MINARI_DATASETS_PATH"] = str(tmp_path / "minari")
    line = [sys.executable, "-c", "\n".join(program)]
    done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page in [*PAGES, *ROOT.glob("results/**/*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
