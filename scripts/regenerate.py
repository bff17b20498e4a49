"""Regenerate results/: `python scripts/regenerate.py [STEP...]`. The same command resumes.

It needs the `dev` extra, and the public recordings (downloaded, or in POSEGP_DATA). The last two
steps measure time, so leave the machine alone.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from posegp.bench.provenance import digest

ROOT = Path(__file__).parents[1]
STEPS = {
    "success-rates": "scripts/success_rates.py",
    "curves": "scripts/curves.py",
    "held-out": "scripts/held_out.py",
    "paper": "-m posegp bench paper --out {work}/paper",
    "animation": "-m posegp bench --tasks open --policies pursuit:chordal --out {work}/gif",
    "forecasting": "scripts/forecasting.py",
    "demonstrations": "scripts/robot_demonstrations.py",
    "speed": "scripts/speed",
    "scale": "scripts/scale.py",
}


def python(arguments: str) -> None:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *arguments.split()], cwd=ROOT, env=environment, check=True)


def main() -> None:
    if unknown := set(sys.argv[1:]) - STEPS.keys():
        sys.exit(f"unknown step {unknown.pop()}; choose from {', '.join(STEPS)}")
    sources = sorted([*ROOT.glob("[a-z]*/*.py"), *ROOT.glob("scripts/speed/*.py")])
    work = Path("runs", "regenerate", digest([path.read_text("utf-8") for path in sources]))
    (ROOT / work).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or STEPS:
        done = ROOT / work / f"{name}.done"
        if done.exists():
            continue
        print(f"== {name}", flush=True)
        python(STEPS[name].format(work=work))
        if name == "paper":
            for part in ("insertion", "wrapped", "rotation"):
                shutil.copytree(
                    ROOT / work / "paper" / part, ROOT / "results" / part, dirs_exist_ok=True
                )
        if name == "animation":
            python(f"-m posegp replay {work}/gif --out results/insertion.gif")
        done.touch()


if __name__ == "__main__":
    main()
