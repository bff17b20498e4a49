"""`posegp replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .bench import allow_plug_ins


def command(
    folder: Annotated[Path, Argument(help="The folder of a run.")],
    task: Annotated[str | None, Option(help="[default: the run's first]")] = None,
    policy: Annotated[str | None, Option(help="[default: the run's first]")] = None,
    demos: Annotated[int | None, Option(help="[default: the run's first]")] = None,
    seed: Annotated[int | None, Option(help="[default: the run's first]")] = None,
    episode: Annotated[int, Option(help="As numbered in episodes.csv.")] = 0,
    out: Annotated[Path, Option(help="The GIF to write.")] = Path("replay.gif"),
    window: Annotated[
        bool, Option("--window", help="Show it in PyBullet's window instead.")
    ] = False,
) -> None:
    """Run one episode again and draw it."""
    from ..bench import replay
    from ..bench.store import Run
    from ..geometry import Pose

    allow_plug_ins()
    run = Run(folder)
    cell = replay.find_cell(run, task, demos, policy)
    found = replay.replay_episode(run, cell, seed, episode)
    if window:
        replay.show_window(run.task(cell.task), Pose(found.path))
    else:
        replay.write_gif(run.task(cell.task), Pose(found.path), out)
    where = "" if window else f": {out}"
    print(f"{cell.key}, episode {episode}: {found.outcome} after {found.steps} steps{where}")
