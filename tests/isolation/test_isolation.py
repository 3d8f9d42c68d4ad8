import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, nullcontext, suppress

import psutil
import pytest

from docmill.core.machine import usable_cores
from docmill.isolation import Child, Job, JobCrashed, JobOutOfMemory, JobTimedOut, Pool, StartError
from docmill.isolation.process import start_ahead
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


def test_a_process_that_was_started_ahead_is_used_once_and_only_for_its_environment():
    earlier = set(psutil.Process().children())
    start_ahead({"GIVEN": "1"})
    (ahead,) = set(psutil.Process().children()) - earlier
    children = [Child(environment={"GIVEN": value}) for value in ("2", "1", "1")]

    is_the_one = [pid_of(child) == ahead.pid for child in children]

    for child in children:
        child.close()
    assert is_the_one == [False, True, False]


@pytest.mark.parametrize("end", ["sys.exit()", "os._exit(0)"])
def test_a_process_that_was_started_ahead_for_nothing_ends_quietly(end):
    code = f"import os, sys; from docmill.isolation.process import start_ahead; start_ahead({{}}); {end}"

    # The child has these pipes too, so this waits for its end.
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60, check=True)

    assert result.stdout + result.stderr == b""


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


def test_a_forked_copy_does_not_keep_a_dead_parents_children_alive():
    code = (
        "import os, time\n"
        "from docmill.isolation import Child\n"
        "pid = Child().call('os:getpid', timeout_seconds=60)\n"
        "if copy := os.fork(): print(pid, copy, flush=True)\n"
        "time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        pid, copy = map(int, parent.stdout.readline().split())
        parent.kill()
    try:
        wait_for(lambda: gone(pid))
        assert not gone(copy)
    finally:
        os.kill(copy, signal.SIGKILL)


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_parent_with_closed_standard_streams_runs_jobs_that_print(closed):
    code = (
        "from docmill.isolation import Child\n"
        f"assert Child().call('{JOBS}:print_everywhere', timeout_seconds=60) == 'printed'"
    )
    done = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", sys.executable, "-c", code], cwd=PROJECT, check=False)

    assert done.returncode == 0


@pytest.mark.parametrize("talk", ["report", "ask"])
def test_memory_is_checked_while_a_job_keeps_talking(child, talk):
    with pytest.raises(JobOutOfMemory):
        child.call(f"{JOBS}:grow_while_talking", talk, timeout_seconds=60, on_ask=lambda _: None)


@pytest.mark.parametrize("then_die", [False, True])
@pytest.mark.parametrize("size", [0, 1000, 1 << 20])
def test_reports_that_are_not_urgent_all_arrive_in_order(child, size, then_die):
    reports = []
    with pytest.raises(JobCrashed) if then_die else nullcontext():
        child.call(f"{JOBS}:report_at_leisure", 100, size, then_die, timeout_seconds=60, on_report=reports.append)

    assert [number for number, _ in reports] == list(range(100))


def test_a_process_that_grows_through_quick_jobs_is_replaced_near_its_limit(child):
    """Each job adds 4 MB in 15 ms or more, and memory is checked ten times a second."""
    peak_mb = 0
    for _ in range(80):
        with suppress(JobOutOfMemory):  # On a busy machine a job can last until a check.
            peak_mb = max(peak_mb, child.call(f"{JOBS}:grow_a_little", timeout_seconds=60))

    assert 100 < peak_mb < 200


def test_a_job_that_does_not_read_its_reply_times_out(child):
    pid = pid_of(child)

    def stop_it_and_reply(_):
        os.kill(pid, signal.SIGSTOP)
        return bytes(1 << 20)

    with pytest.raises(JobTimedOut):
        child.call(f"{JOBS}:ask_twice", timeout_seconds=1, on_ask=stop_it_and_reply)


def test_closing_does_not_wait_for_a_process_that_never_exits(child, monkeypatch):
    """That is how a process looks while it is stuck in the kernel, as on a dead network drive."""
    pid = pid_of(child)
    with monkeypatch.context() as patch:
        patch.setattr(subprocess.Popen, "poll", lambda _: None)
        patch.setattr(subprocess.Popen, "wait", lambda *_, **__: time.sleep(600))
        child.close()

    assert pid_of(child) != pid


def test_abort_ends_a_call_even_if_the_kill_has_no_effect(child, monkeypatch):
    def abort(_):
        with monkeypatch.context() as patch:
            patch.setattr(os, "killpg", lambda *_: None)
            child.abort()

    with pytest.raises(JobCrashed):
        child.call(f"{JOBS}:wait_for_file", "never made", timeout_seconds=None, on_report=abort)
    with pytest.raises(StartError):
        pid_of(child)


def test_closing_a_pool_ends_every_job_though_a_callback_is_stuck():
    done = queue.SimpleQueue()
    asked = threading.Event()
    release = threading.Event()

    def stuck(_):
        asked.set()
        release.wait()

    running = Job(f"{JOBS}:ask_twice", timeout_seconds=60, on_done=done.put, on_ask=stuck)
    waiting = Job("os:getpid", timeout_seconds=60, on_done=done.put)
    pool = Pool(1)
    pool.submit(running)
    pool.submit(waiting)
    assert asked.wait(60)
    pool.close()
    try:
        assert {done.get_nowait(), done.get_nowait()} == {running, waiting}
        assert isinstance(running.error, JobCrashed)
        assert isinstance(waiting.error, StartError)
        with pytest.raises(StartError):
            pool.submit(waiting)
    finally:
        release.set()


def test_groups_take_turns_and_a_cancelled_job_is_dropped(tmp_path):
    done = []
    busy = threading.Event()
    with closing(Pool(1)) as pool:
        go = tmp_path / "go"
        pool.submit(Job(f"{JOBS}:wait_for_file", go, timeout_seconds=60, on_done=id, on_report=lambda _: busy.set()))
        assert busy.wait(60)
        for name, rank in [("a1", 1), ("a2", 1), ("a0", 0), ("b1", 1), ("c1", 1)]:
            job = Job("builtins:str", name, timeout_seconds=60, on_done=done.append)
            pool.submit(job, group=name[0], rank=rank)
        job.cancel()
        go.touch()
        wait_for(lambda: len(done) == 4)

    assert [job.result for job in done] == ["a0", "b1", "a1", "a2"]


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
