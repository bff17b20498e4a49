"""The `posegp` command."""

import importlib
import sys

import typer

from . import __version__
from .geometry.errors import PosegpError

# Each name is a module under `commands` with a function `command`.
COMMANDS = (
    "bench",
    "plan",
    "replay",
    "export",
    "inspect",
    "data",
    "fit",
    "rollout",
    "forecast",
    "density",
)

# Plain help text: Rich's takes longer to import than everything else together.
app = typer.Typer(
    help=f"posegp {__version__}: Gaussian processes on 6D poses, and a benchmark for them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    app.command(name)(importlib.import_module(f".commands.{name}", __package__).command)


def main() -> None:
    try:
        app()
    except PosegpError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
