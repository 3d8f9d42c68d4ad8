"""Compiles the loops that speed up reading a text layer. With no C compiler, the wheel is built without them."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = sorted(map(str, Path(__file__).parent.glob("src/**/*.c")))
FLAGS = ["-O2", "-ffp-contract=off", "-shared", "-fPIC"]  # fused multiply-adds would round otherwise than NumPy
LIBRARY = "src/docmill/extraction/libloops.so"


class LoopsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        fresh = Path(self.root, f"{LIBRARY}.{os.getpid()}")  # a running process may have the old one mapped
        command = [*shlex.split(os.environ.get("CC", "cc")), *FLAGS, "-o", str(fresh), *SOURCES, "-lm"]
        try:
            subprocess.run(command, cwd=self.root, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"No compiled loops ({error}). Text layers read the same, a little slower.")
            return
        fresh.replace(Path(self.root, LIBRARY))
        # ctypes loads the library, so it suits every version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
        build_data["artifacts"].append(f"/{LIBRARY}")
