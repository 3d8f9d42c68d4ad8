"""Compiles the C library that speeds up reading a text layer. With no compiler, the wheel is built without it."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = sorted(map(str, Path(__file__).parent.glob("src/**/*.c")))
FLAGS = ["-O2", "-ffp-contract=off", "-shared", "-fPIC"]  # Fused multiply-adds would round differently from NumPy.
LIBRARY = "src/docmill/extraction/libloops.so"


class CompileHook(BuildHookInterface):
    """Builds the C library into the package, before the wheel is assembled."""

    def initialize(self, version: str, build_data: dict) -> None:
        temporary = Path(self.root, f"{LIBRARY}.{os.getpid()}")  # A running process may have the old one mapped.
        command = [*shlex.split(os.environ.get("CC", "cc")), *FLAGS, "-o", str(temporary), *SOURCES, "-lm"]
        try:
            subprocess.run(command, cwd=self.root, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"No C library ({error}). Text layers read the same, a little slower.")
            return
        temporary.replace(Path(self.root, LIBRARY))
        # ctypes loads the library, so it suits every version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
        build_data["artifacts"].append(f"/{LIBRARY}")
