"""An event loop whose threads cannot keep the process alive."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from typing import Any


class EventLoop(asyncio.SelectorEventLoop):
    """Resolves host names on daemon threads. At exit, Python would wait for asyncio's own, however slow DNS is."""

    async def getaddrinfo(self, *arguments: Any, **options: Any) -> Any:
        addresses: Future[Any] = Future()
        addresses.set_running_or_notify_cancel()

        def resolve() -> None:
            try:
                addresses.set_result(socket.getaddrinfo(*arguments, **options))
            except Exception as error:
                addresses.set_exception(error)

        threading.Thread(target=resolve, name="docmill-dns", daemon=True).start()
        return await asyncio.wrap_future(addresses)
