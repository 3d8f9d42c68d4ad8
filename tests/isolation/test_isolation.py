import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import psutil
import pytest

from docmill.core.cores import usable_cores
from docmill.isolation import Child, JobCrashed, JobOutOfMemory, JobTimedOut, Pool, StartError
from tests.support import PROJECT
from tests.support.running import wait_for

JOBS = "tests.isolation.jobs"


@pytest.fixture
def child():
    with closing(Child(memory_limit_mb=150)) as child:
        yield child


def pid_of(child):
    return child.call("os:getpid", timeout_seconds=60)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_error_comes_back_and_the_process_lives_on(child):
    pid = pid_of(child)
    with pytest.raises(ValueError, match="invalid literal"):
        child.call("builtins:int", "x", timeout_seconds=60)
    with pytest.raises(RuntimeError, match="ValueError"):
        child.call(f"{JOBS}:raise_what_cannot_be_pickled", timeout_seconds=60)

    assert pid_of(child) == pid != os.getpid()


@pytest.mark.parametrize(
    ("job", "error", "words"),
    [
        (("os:_exit", 3), JobCrashed, "status 3"),
        (("signal:raise_signal", signal.SIGKILL), JobCrashed, "signal 9"),
        ((f"{JOBS}:grow",), JobOutOfMemory, "150 MB"),
    ],
)
def test_a_lost_process_costs_one_job(child, job, error, words):
    pid = pid_of(child)
    with pytest.raises(error, match=words):
        child.call(*job, timeout_seconds=60)

    assert pid_of(child) != pid


def test_a_hang_is_killed_with_its_descendants(child):
    pids = []
    with pytest.raises(JobTimedOut):
        child.call(f"{JOBS}:hang_with_a_grandchild", timeout_seconds=2, on_report=pids.extend)

    assert len(pids) == 2
    wait_for(lambda: all(map(gone, pids)))


def test_a_process_that_died_while_idle_costs_no_job(child):
    os.kill(pid := pid_of(child), signal.SIGKILL)
    wait_for(lambda: gone(pid))

    assert pid_of(child) != pid


def test_the_clock_stops_while_a_job_waits_for_its_parent(child):
    def slowly(number):
        time.sleep(0.6)
        return number * 10

    assert child.call(f"{JOBS}:ask_twice", timeout_seconds=1, on_ask=slowly) == 30


def test_a_process_has_only_the_environment_given_and_is_replaced_after_its_jobs(monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    with closing(Child(environment={"GIVEN": "1"}, max_jobs=3)) as child:
        pid = pid_of(child)

        assert [child.call("os:getenv", name, timeout_seconds=60) for name in ("GIVEN", "SECRET")] == ["1", None]
        assert pid_of(child) != pid


def test_children_die_with_their_parent():
    code = (
        "from docmill.isolation import Child\n"
        f"Child().call('{JOBS}:hang_with_a_grandchild', timeout_seconds=600, on_report=lambda p: print(*p, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=PROJECT, stdout=subprocess.PIPE) as parent:
        pids = [int(word) for word in parent.stdout.readline().split()]
        parent.kill()

    assert len(pids) == 2
    wait_for(lambda: all(map(gone, pids)))


def test_lower_priorities_go_first_and_groups_take_turns(tmp_path):
    order, busy = [], threading.Event()
    with closing(Pool(1)) as pool:
        pool.submit(f"{JOBS}:wait_for_file", tmp_path / "go", timeout_seconds=60, on_report=lambda _: busy.set())
        assert busy.wait(60)
        for name, priority in [("a1", 1), ("a2", 1), ("a3", 1), ("b1", 1), ("c0", 0)]:
            job = pool.submit("builtins:str", name, timeout_seconds=60, priority=priority, group=name[0])
            job.add_done_callback(lambda done: order.append(done.result()))
        (tmp_path / "go").touch()
        wait_for(lambda: len(order) == 5)

    assert order == ["c0", "a1", "b1", "a2", "a3"]
    with pytest.raises(StartError):
        pool.submit("os:getpid", timeout_seconds=1)


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_the_default_number_of_processes_follows_the_containers_limit(tmp_path, monkeypatch, files, limit):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    assert usable_cores(tmp_path) == limit
