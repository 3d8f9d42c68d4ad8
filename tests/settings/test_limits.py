import pytest

from docmill.core.machine import container_memory_bytes
from docmill.settings import limits


@pytest.mark.parametrize(
    ("name", "text", "megabytes"),
    [
        ("memory.max", f"{3 << 30}\n", 2048),
        ("memory.max", "max\n", 4096),
        ("memory/memory.limit_in_bytes", f"{3 << 29}\n", 1024),
        ("memory/memory.limit_in_bytes", "9223372036854771712\n", 4096),
    ],
)
def test_the_default_memory_limit_fits_the_container(tmp_path, monkeypatch, name, text, megabytes):
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "container_memory_bytes", lambda: container_memory_bytes(tmp_path))

    assert limits.default_memory_limit_mb() == megabytes
