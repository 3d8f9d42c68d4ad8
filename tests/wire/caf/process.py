"""`docmill … --wire caf` as a process of its own."""

import os
import subprocess
from contextlib import contextmanager

from tests.support import PROJECT
from tests.support.running import DOCMILL, wait_for
from tests.support.servers import free_port, kill_group, spawn
from tests.wire.caf.peers import get


class Worker:
    """A docmill worker that is configured by `CAF_*` environment variables."""

    def __init__(self, folder, rabbitmq, name, **variables):
        self.folder = folder
        self.health_port = free_port()
        self.admin_port = free_port()
        self.environment = {
            **os.environ,
            "PYTHONPATH": str(PROJECT),
            "CAF_WORKER_NAME": name,
            "CAF_RABBITMQ_PORT": str(rabbitmq.port),
            "CAF_WORKER_DATASTORE_PATH": str(folder / "store"),
            "DOCMILL_CAF_HEALTH_PORT": str(self.health_port),
            "DOCMILL_CAF_ADMIN_PORT": str(self.admin_port),
            **variables,
        }

    @contextmanager
    def running(self, kind="FollowsOrders"):
        """`kind` is the name of a class in workers.py, or whatever `docmill run` takes."""
        log = self.folder / f"{self.environment['CAF_WORKER_NAME']}.log"
        command = [DOCMILL, "run", f"tests.wire.caf.workers:{kind}" if kind.isidentifier() else kind, "--wire", "caf"]
        process = spawn(command, self.environment, log, self.folder)
        try:
            wait_for(lambda: process.poll() is not None or self.status("READY") == 200)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            kill_group(process)

    def status(self, kind):
        return get(self.health_port, f"/health-check?name=all&type={kind}")[0]

    def command(self, *arguments):
        """What another command prints, with the same variables."""
        command = [DOCMILL, *arguments, "--wire", "caf"]
        done = subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout
