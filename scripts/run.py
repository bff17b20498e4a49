"""Set posegp up in .venv, then run it. This needs only Python and pip.

python3 scripts/run.py bench [OPTIONS]    or any other posegp command
python3 scripts/run.py test [OPTIONS]     the tests, with pytest's options
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / "bin" / "python"


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ROOT / ".venv" / f"installed{extras}-{wanted[:12]}"
    if stamp.exists():
        return
    print("Installing posegp into .venv ...", file=sys.stderr, flush=True)
    if not PYTHON.with_name("pip").exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=True)
    line = [PYTHON, "-m", "pip", "install", "--quiet", "-e", f"{ROOT}{extras}"]
    if subprocess.run(line).returncode:
        sys.exit("error: pip could not install posegp; docs/limits.md lists the platforms")
    stamp.touch()


def main() -> None:
    if sys.argv[1:2] == ["test"]:
        install("[test]")
        os.chdir(ROOT)
        arguments = ["pytest", "-n", "2", "--dist", "loadfile", *sys.argv[2:]]
    else:
        install("")
        arguments = ["posegp", *sys.argv[1:]]
    os.execv(PYTHON, [str(PYTHON), "-m", *arguments])


if __name__ == "__main__":
    main()
