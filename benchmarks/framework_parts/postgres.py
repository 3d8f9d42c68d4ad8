"""A throwaway PostgreSQL on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import HOST, free_port


@contextmanager
def postgres():
    """Yield its port. The user `bench` needs no password."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        raise SystemExit("PostgreSQL is missing. Install it (apt install postgresql), or put initdb on PATH.")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="docmill-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        where = {"user": user, "cwd": folder}
        subprocess.run(
            [initdb, "-D", folder, "-U", "bench", "-A", "trust", "-N"], stdout=subprocess.DEVNULL, check=True, **where
        )
        command = [Path(initdb).with_name("postgres"), "-D", folder, "-h", HOST, "-p", str(port), "-k", folder]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **where) as server:
            try:
                if not any("ready to accept" in line for line in server.stderr):
                    raise SystemExit("PostgreSQL did not start.")
                yield port
            finally:
                server.send_signal(signal.SIGINT)
