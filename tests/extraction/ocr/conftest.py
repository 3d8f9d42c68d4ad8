from tests.extraction.conftest import read, reader  # noqa: F401
