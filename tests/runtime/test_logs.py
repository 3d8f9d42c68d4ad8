import datetime
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from docmill.runtime.log_file import LogFile
from docmill.runtime.log_writer import MAX_BUFFER_BYTES, LogWriter


def start(folder, program, **options):
    """Run a program whose log is configured. Nothing reads its stdout until the test does."""
    options = {"json": True, "file": None, **options}
    prelude = f"""
        import logging, os, signal, sys, structlog
        from pathlib import PosixPath
        from docmill.runtime import logs
        logs.configure("info", **{options!r})
        log = structlog.get_logger()
    """
    command = [sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(program)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def events(process):
    return [json.loads(line) for line in process.communicate(timeout=60)[0].splitlines()]


def test_processes_that_share_a_file_rotate_it_once_a_day_and_keep_thirty(tmp_path):
    path = tmp_path / "a.log"
    today = datetime.date.today()
    days = {ago: tmp_path / f"a.{today - datetime.timedelta(days=ago)}.log" for ago in (1, 30, 31)}
    old_files = [days[30], days[31], tmp_path / "b.2001-01-01.log"]
    files = [LogFile(path, on_error=pytest.fail) for _ in range(2)]
    for file in files:
        os.write(file.descriptor(), b"yesterday\n")
    for old in old_files:
        old.touch()
    noon = time.mktime((today - datetime.timedelta(days=1)).timetuple()) + 12 * 3600
    os.utime(path, (noon, noon))
    for file in files:
        file._reopens_at = 0
        os.write(file.descriptor(), b"today\n")

    assert (days[1].read_text(), path.read_text()) == ("yesterday\n" * 2, "today\n" * 2)
    assert [old.exists() for old in old_files] == [True, False, True]


@pytest.mark.parametrize("main_process", [True, False])
def test_a_process_works_and_exits_while_nobody_reads_its_stdout(tmp_path, main_process):
    program = "for number in range(2000): log.info('Line', padding='x' * 200)"
    with start(tmp_path, program, file=tmp_path / "a.log", main_process=main_process) as process:
        assert process.wait(60) == 0
    assert len((tmp_path / "a.log").read_text().splitlines()) == 2000


@pytest.mark.parametrize("main_process", [True, False])
def test_a_log_file_that_blocks_stops_neither_the_work_nor_stdout(tmp_path, main_process):
    os.mkfifo(tmp_path / "a.log")  # Opening it blocks for ever, as on a network disk that is gone.
    program = "for number in range(500): log.info('Line')"
    assert len(events(start(tmp_path, program, file=tmp_path / "a.log", main_process=main_process))) == 500


def test_a_log_file_that_cannot_be_opened_gets_one_warning(tmp_path):
    program = "log.info('One'); logs.flush(30); log.info('Two')"
    one, warning, two = events(start(tmp_path, program, file=tmp_path, main_process=True))
    assert (one["event"], two["event"]) == ("One", "Two")
    assert "Set log_file" in warning["event"]


def test_lines_past_the_buffer_are_dropped_counted_and_reported(tmp_path):
    total = 2 * MAX_BUFFER_BYTES // 2000
    program = f"""
        from prometheus_client import REGISTRY
        for number in range({total}): log.info("Line", padding="x" * 2000)
        dropped = REGISTRY.get_sample_value("docmill_log_lines_dropped_total", dict(destination="stdout"))
        print(int(dropped), logs.flush(0.01), file=sys.stderr, flush=True)
        logs.flush(60)
    """
    process = start(tmp_path, program, main_process=True)
    dropped, flushed = process.stderr.readline().split()
    lines = events(process)

    assert flushed == "False"
    assert sum(line.get("lines", 0) for line in lines) == int(dropped) > total // 3
    assert sum(line["event"] == "Line" for line in lines) == total - int(dropped)


def test_lines_that_a_full_disk_refuses_are_reported_when_it_has_room(tmp_path):
    drops = []
    with Path(os.devnull).open() as unwritable, (tmp_path / "a.log").open("w") as file:
        destinations = [unwritable]
        writer = LogWriter(lambda: destinations[-1].fileno(), drops.append, lambda count: b"%d dropped\n" % count)
        writer.write(b"lost\n")
        assert writer.flush(30)
        destinations.append(file)
        writer.write(b"kept\n")
        assert writer.flush(30)
    assert (drops, (tmp_path / "a.log").read_text()) == ([1], "kept\n1 dropped\n")


def test_a_child_that_is_killed_keeps_its_last_line(tmp_path):
    process = start(tmp_path, "logging.info('Last words'); os.kill(os.getpid(), signal.SIGKILL)")
    assert [line["text"] for line in events(process)] == ["Last words"]
    assert process.returncode == -signal.SIGKILL


def test_a_forked_process_logs_its_own_lines_only(tmp_path):
    program = "log.info('Before'); log.info('Parent' if os.fork() else 'Fork')"
    lines = events(start(tmp_path, program, main_process=True))
    assert sorted(line["event"] for line in lines) == ["Before", "Fork", "Parent"]


def test_no_text_starts_a_line_or_controls_the_terminal_in_the_text_log(tmp_path):
    program = r"""
        text = "x\x1b[2J\nFORGED\rFORGED\u2028FORGED"
        log.info(text, value=text, **{text: 1})
        log.error("Document failed", exception=text, stack=text)
        logging.error(text, exc_info=ValueError(text))
        logging.error("%d", text)
    """
    output, errors = start(tmp_path, program, json=False).communicate(timeout=60)
    assert errors == ""
    assert all(line.isprintable() for line in output.split("\n"))
    assert sum(not line.startswith("  | ") for line in output.splitlines()) == 4
