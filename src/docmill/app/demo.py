"""A throwaway extraction service on an embedded queue and store."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from docmill.app.boost import EXTRACTOR, boost_wire
from docmill.app.producer import Event, Producer
from docmill.app.service import connect, running
from docmill.runtime import logs
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import load
from docmill.settings.store import EMBEDDED

_TENANT = "demo"
_START_ALLOWANCE_SECONDS = 60  # The service's own time limit must expire before we stop waiting for its event.


class Demo:
    """The real service, with its data in a new temporary folder."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="docmill-demo-"))
        # No settings file is read and no environment variable can name a server, so no real queue or bucket is touched.
        overrides = {"broker_url": EMBEDDED, "s3_endpoint": EMBEDDED, "data_dir": self.folder, "all_file_types": True}
        self._config = load(Path(os.devnull), overrides=overrides)
        self._settings = self._config.parse(ExtractorSettings)
        self.producer = Producer(self._settings, self._config.settings.input_queue, _TENANT)

    def run(self, files: Sequence[Path], on_not_sent: Callable[[Path, str], None]) -> Iterator[Event]:
        """Start the service, send it the files, and yield their events."""
        timeout = self._settings.document_timeout_seconds + _START_ALLOWANCE_SECONDS
        with connect(self._config) as broker, running(self._config, EXTRACTOR, boost_wire(self._config)):
            logs.configure_for_command("error")  # A refused file is reported by its event.
            yield from self.producer.send(broker, files, timeout_seconds=timeout, on_not_sent=on_not_sent)
