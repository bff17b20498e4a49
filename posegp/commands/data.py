"""`posegp data`"""

from typing import Annotated

import typer


def command(
    names: Annotated[
        list[str] | None, typer.Argument(help="Data sets to fetch. Without any, list them all.")
    ] = None,
) -> None:
    """List the public data sets, or fetch some and show their terms and citation."""
    from ..trajectories.datasets import DATASETS, dataset_path

    for name in names or ():
        print(f"{dataset_path(name)}\n{DATASETS[name].credit}\n")
    if not names:
        for name, dataset in DATASETS.items():
            print(f"{name}: {dataset.about}\n  Terms: {dataset.terms}. Cite: {dataset.citation}.")
