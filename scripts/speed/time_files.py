"""Reading, inspecting and writing pose files, beside evo and a reader made of pandas and SciPy."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from evo.tools import file_interface as evo
from scipy.spatial.transform import Rotation
from timing import Job, command

from posegp import Pose, read_poses
from posegp.trajectories import write_poses

EUROC = "#timestamp,p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []"


def by_hand(path: Path) -> object:
    table = pd.read_csv(path).dropna()
    rotations = Rotation.from_quat(table[["qx", "qy", "qz", "qw"]].to_numpy())
    return table["time_s"].to_numpy(), table[["x_m", "y_m", "z_m"]].to_numpy(), rotations


def evo_traj(scratch: Path, *arguments: object) -> None:
    line = [Path(sys.executable).with_name("evo_traj"), *arguments]
    subprocess.run(line, check=True, capture_output=True, env={**os.environ, "HOME": str(scratch)})


def jobs(scratch: Path) -> Iterator[Job]:
    tum, euroc, kitti, table = (scratch / name for name in ("t.txt", "e.csv", "k.txt", "t.csv"))
    for n in (20_000, 200_000, 1_000_000):
        size, rounds = f"{n:,} rows", 3 if n == 20_000 else 1
        job = partial(Job, size=size, rounds=rounds)
        times = np.arange(n) / 200
        poses = Pose.exp(np.sin(times[:, None] * (0.3, 0.5, 0.7, 0.2, 0.4, 0.6)))
        write_poses(tum, poses, 1.4e9 + times)
        reads = {"TUM": (tum, evo.read_tum_trajectory_file)}
        if n < 1_000_000:
            rows = np.column_stack([1e9 * (1.4e9 + times), poses, np.zeros((n, 9))])
            header = EUROC + ",other" * 9
            np.savetxt(euroc, rows, ["%d"] + ["%.6f"] * 16, ",", header=header, comments="")
            np.savetxt(kitti, poses.as_matrix()[:, :3].reshape(n, 12), "%.6e")
            reads["EuRoC"] = euroc, evo.read_euroc_csv_trajectory
            reads["KITTI"] = kitti, evo.read_kitti_poses_file
        for name, (path, read) in reads.items():
            yield job(
                f"Read {name}",
                ours=lambda path=path: read_poses(path).poses,
                peers={"evo": partial(read, path)},
            )
            if name == "TUM" or n == 20_000:
                yield job(
                    f"Inspect {name}",
                    ours=command("inspect", path),
                    peers={"evo_traj": partial(evo_traj, scratch, name.lower(), path)},
                    interface="command line",
                )
        if n < 1_000_000:
            write_poses(table, poses, times)
            peers = {"pandas and SciPy, unchecked": partial(by_hand, table)}
            yield job("Read named columns", ours=lambda: read_poses(table).poses, peers=peers)
            theirs = evo.read_tum_trajectory_file(tum)
            yield job(
                "Write TUM",
                ours=partial(write_poses, scratch / "ours.txt", read_poses(tum)),
                peers={"evo": partial(evo.write_tum_trajectory_file, scratch / "evo.txt", theirs)},
            )
