"""What a benchmark ran on."""

import platform
import re
from pathlib import Path

from docmill.core.machine import usable_cores


def processor():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.machine()}, {usable_cores()} cores, Python {platform.python_version()}"
