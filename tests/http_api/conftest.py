import json
import os
from contextlib import contextmanager
from typing import NamedTuple

import httpx
import pytest

from tests.support.running import DOCMILL, wait_for
from tests.support.servers import kill_group, spawn


class RunningServer(NamedTuple):
    process: object
    url: str
    client: httpx.Client
    log: object


@contextmanager
def running_server(folder, **settings):
    """`docmill http` on a port that the system picks."""
    environment = os.environ | {f"DOCMILL_{key.upper()}": str(value) for key, value in settings.items()}
    log = folder / "log"
    process = spawn([DOCMILL, "http", "--port", "0"], environment, log, folder)
    try:
        wait_for(lambda: '"Serving"' in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        serving = next(json.loads(line) for line in log.read_text().splitlines() if '"Serving"' in line)
        url = f"http://{serving['host']}:{serving['port']}"
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield RunningServer(process, url, client, log)
    finally:
        kill_group(process)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("http"), processes=1, max_file_bytes=1_000_000) as running:
        yield running
