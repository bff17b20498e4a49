"""After each kind of fault, a run must end with the outcomes of an unbroken one."""

import os
import resource
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

ARGUMENTS = shlex.split(
    "bench --tasks noisy --policies straight --demos 5 --episodes 40 --repeats 12"
)


def start(out, *extra):
    line = [sys.executable, "-m", "posegp", *ARGUMENTS, "--out", out, *map(str, extra)]
    return subprocess.Popen(
        line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def parts(out):
    return list(out.glob("parts/[!.]*.npz"))


def wait_for_a_part(process, out):
    deadline = time.monotonic() + 200
    while not parts(out):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def workers_of(process):
    return [
        c for c in psutil.Process(process.pid).children() if "spawn_main" in " ".join(c.cmdline())
    ]


@pytest.fixture(scope="module")
def unbroken(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    cli(*ARGUMENTS, "--out", out, "--workers", 1)
    return out


def same(out, unbroken):
    return (out / "episodes.csv").read_bytes() == (unbroken / "episodes.csv").read_bytes()


@pytest.mark.parametrize("fault", ["Ctrl-C", "kill -9"])
def test_a_stopped_run_resumes(fault, cli, tmp_path, unbroken):
    process = start(tmp_path, "--workers", 1)
    wait_for_a_part(process, tmp_path)
    workers = workers_of(process)
    os.killpg(process.pid, signal.SIGINT) if fault == "Ctrl-C" else process.kill()
    message = process.communicate(timeout=30)[1]
    assert "Traceback" not in message and (fault != "Ctrl-C" or "resumes" in message)
    psutil.wait_procs(workers, timeout=0.5)
    assert workers and all(not w.is_running() or w.status() == "zombie" for w in workers)
    kept = {part: part.stat().st_mtime_ns for part in parts(tmp_path)}
    assert 0 < len(kept) < 12
    kept.popitem()[0].write_bytes(b"damaged")
    cli(*ARGUMENTS, "--out", tmp_path, "--workers", 2)
    assert same(tmp_path, unbroken) and all(
        part.stat().st_mtime_ns == t for part, t in kept.items()
    )


def test_a_dead_worker_is_replaced_and_a_folder_in_use_is_refused(cli, tmp_path, unbroken):
    process = start(tmp_path, "--workers", 2)
    wait_for_a_part(process, tmp_path)
    process.send_signal(signal.SIGSTOP)
    workers_of(process)[0].kill()
    refusal = cli(*ARGUMENTS, "--out", tmp_path, code=1).stderr
    process.send_signal(signal.SIGCONT)
    message = process.communicate(timeout=100)[1]
    assert process.returncode == 0 and "Traceback" not in message and "in use" in refusal
    assert same(tmp_path, unbroken)


@pytest.mark.parametrize("limit", [4000, 30_000])
def test_a_full_disk_loses_nothing(limit, cli, tmp_path, unbroken):
    def small_disk():  # Writes then fail part of the way, as they do when a disk fills.
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert str(tmp_path) in cli(*ARGUMENTS, "--out", tmp_path, code=1, preexec_fn=small_disk).stderr
    cli(*ARGUMENTS, "--out", tmp_path)
    assert same(tmp_path, unbroken) and not list(tmp_path.rglob("*.partial*"))


def test_another_run_and_other_files_are_never_overwritten(cli, tmp_path, unbroken):
    before = (unbroken / "summary.csv").stat().st_mtime_ns
    assert "differs in seeds" in cli(*ARGUMENTS, "--seed", 1, "--out", unbroken, code=1).stderr
    assert "480/480" in cli(*ARGUMENTS, "--out", unbroken).stdout
    assert (unbroken / "summary.csv").stat().st_mtime_ns == before
    (tmp_path / "summary.csv").write_text("mine")
    assert "holds other files" in cli(*ARGUMENTS, "--out", tmp_path, code=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_dask_gives_the_same_outcomes_when_a_worker_is_killed(tmp_path, unbroken):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        pids = list(client.run(os.getpid).values())
        process = start(tmp_path, "--scheduler", cluster.scheduler_address)
        wait_for_a_part(process, tmp_path)
        os.kill(pids[0], signal.SIGKILL)
        assert len(parts(tmp_path)) < 12 and not workers_of(process)
        message = process.communicate(timeout=100)[1]
    assert process.returncode == 0, message
    assert same(tmp_path, unbroken)


def test_a_damaged_compile_cache_is_rebuilt(tmp_path):
    line = [
        sys.executable,
        "-c",
        "import posegp; print(posegp.Pose([0, 0, 0, 2, 0, 0, 0]).wxyz[0])",
    ]
    for _ in range(2):
        done = subprocess.run(
            line, env=os.environ | {"POSEGP_CACHE": str(tmp_path)}, capture_output=True
        )
        assert done.stdout == b"1.0\n" and (files := list(tmp_path.rglob("*.nb?")))
        for file in files:
            file.write_bytes(file.read_bytes()[:50])
