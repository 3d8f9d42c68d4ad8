"""Makes imports cheaper at the start of a process."""

import gc


class CollectorPaused:
    """A context in which the garbage collector does not run. It never looks at the objects that exist at the end.

    Modules are never garbage, so the collector need not go through them, as they load or later. This is a class
    because `contextlib` is itself one of the modules to load.
    """

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        gc.freeze()
        if self._was_enabled:
            gc.enable()
