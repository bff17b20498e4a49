"""`posegp plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .bench import Workers

TaskName = Annotated[str, Argument(help="A built-in task or a TOML file.")]
Demos = Annotated[int, Option(help="The number of demonstrations.")]
Seed = Annotated[int, Option(help="Of the demonstrations and the scene.")]


def command(
    task: TaskName,
    demos: Demos = 500,
    seed: Seed = 0,
    workers: Workers = None,
    out: Annotated[Path, Option(help="The file to write.")] = Path("demos.npz"),
) -> None:
    """Plan demonstrations with OMPL."""
    from ..bench.demonstrations import plan_demonstrations

    found = plan_demonstrations(task, demos, seed, workers=workers, progress=True)
    found.save(out)
    print(f"{out}: {len(found)} demonstrations, {len(found.poses):,} poses")
