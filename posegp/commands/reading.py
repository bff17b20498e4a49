"""The options of every command that reads pose files. Each defaults to None."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..geometry.errors import PosegpError

if TYPE_CHECKING:
    from ..trajectories import Recording


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


File = Annotated[Path, typer.Argument(help="A pose file, or a name from `posegp data`.")]
Format = Annotated[
    str | None,
    _option(
        "--format",
        "NAME",
        "tum, euroc, kitti, ompl, qualisys, motive, ros, table or numpy. Found if not given.",
    ),
]
Layout = Annotated[
    str | None,
    _option("--layout", "NAMES", "The columns in order, as 't x y z qx qy qz qw'; _ skips one."),
]
Units = Annotated[str | None, _option("--units", "UNIT", "Of the positions: m, cm, mm, in or ft.")]
TimeUnit = Annotated[str | None, _option("--time-unit", "UNIT", "Of the times: s, ms, us or ns.")]
QuaternionOrder = Annotated[
    str | None, _option("--quaternion-order", "ORDER", "wxyz or xyzw, from left to right.")
]
Body = Annotated[str | None, _option("--body", "NAME", "The body to read, if there are several.")]
SampleRate = Annotated[
    float | None, _option("--sample-rate", "HZ", "Frames per second of a file without times.")
]

OPTIONS = ("format", "layout", "units", "time_unit", "quaternion_order", "body", "sample_rate")


def read_all(file: Path, arguments: dict[str, Any]) -> list["Recording"]:
    """The recordings in a file or named data set. `arguments` is the command's `locals()`."""
    from ..trajectories import DATASETS, load_dataset, read_recordings

    options = {name: arguments.get(name) for name in OPTIONS}
    if str(file) in DATASETS and not file.is_file():
        return load_dataset(str(file), **options)
    return read_recordings(file, **options)


def read_one(file: Path, arguments: dict[str, Any]) -> "Recording":
    recordings = read_all(file, arguments)
    if len(recordings) > 1:
        raise PosegpError(f"{file} holds {len(recordings)} recordings; this command takes one")
    return recordings[0]
