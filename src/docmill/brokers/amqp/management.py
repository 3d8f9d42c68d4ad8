"""Asking a broker about its queues, which AMQP 1.0 leaves to each vendor."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import cproton as pn
import proton
import structlog

from docmill.brokers.amqp.links import Handle, Link, Session
from docmill.brokers.network.connection import Connection
from docmill.core.errors import BrokerError

log = structlog.get_logger()

_NULL_BODY = b"\x00\x53\x77\x40"  # Proton omits an empty body, and RabbitMQ requires one.
_ARTEMIS_SECONDS = 10  # Artemis may leave a request that it does not allow without any reply.


class _ManagementLink(Link):
    """The link for requests, or the one for replies. When one closes, so does the other."""

    def __init__(self, session: Session, address: str, *, sends: bool, name: str | None = None) -> None:
        super().__init__(session, address, sends=sends, name=name)
        self.replies: list[bytes] = []
        self._unsettled: list[Handle] = []

    def request(self, data: bytes) -> None:
        if pn.pn_link_snd_settle_mode(self.handle) == pn.PN_SND_SETTLED:
            pn.pn_delivery_settle(self.transfer(data))
        else:
            self._unsettled.append(self.transfer(data))

    def process_input(self) -> None:
        while self._unsettled and pn.pn_delivery_settled(self._unsettled[0]):
            if pn.pn_delivery_remote_state(self._unsettled[0]) != pn.PN_ACCEPTED:
                self.session.close()  # No reply will come.
            pn.pn_delivery_settle(self._unsettled.pop(0))
        while not self._sends and (received := self.receive()):
            pn.pn_delivery_update(received[0], pn.PN_ACCEPTED)
            pn.pn_delivery_settle(received[0])
            self.replies.append(received[1])

    def on_closed(self) -> None:
        self.session.close()


class _Management(ABC):
    """Sends one request at a time over a pair of links, which it reopens when needed."""

    def __init__(self, connection: Connection, new_session: Callable[[], Session]) -> None:
        self._connection = connection
        self._new_session = new_session
        self._links: tuple[_ManagementLink, _ManagementLink] | None = None
        self._request_lock = asyncio.Lock()

    @abstractmethod
    def _open(self, session: Session) -> tuple[_ManagementLink, _ManagementLink]: ...

    async def _send_request(self, request: proton.Message) -> Any:
        """Return the reply. Raises BrokerError if the broker closes the links instead."""
        async with self._request_lock:
            self._connection.require_open()
            if self._links is None or any(link.close_reason for link in self._links):
                self._links = self._open(self._new_session())
            sender, receiver = self._links
            pn.pn_link_flow(receiver.handle, 1)
            await self._connection.until(
                lambda: (
                    sender.close_reason
                    or receiver.close_reason
                    or (receiver.attached and pn.pn_link_credit(sender.handle) > 0)
                )
            )
            if not (sender.close_reason or receiver.close_reason):
                reply_address = pn.pn_terminus_get_address(pn.pn_link_remote_source(receiver.handle))
                request.reply_to = request.reply_to or reply_address
                data = bytes(request.encode()) + (_NULL_BODY if request.body is None else b"")
                sender.request(data)
                await self._connection.until(lambda: sender.close_reason or receiver.close_reason or receiver.replies)
            if not receiver.replies:
                raise BrokerError(f"The broker refused: {sender.close_reason or receiver.close_reason}.")
            reply = proton.Message()
            reply.decode(receiver.replies.pop())
            return reply


class RabbitManagement(_Management):
    """RabbitMQ's HTTP-like requests, which are the only way to create a queue over AMQP 1.0."""

    async def depth(self, address: str) -> int:
        return await self._message_count(address) or 0

    async def create_queue(self, address: str, arguments: dict[str, object]) -> None:
        if await self._message_count(address) is None:
            # 409: another client has just created it, with other arguments.
            await self._request("PUT", address, {"durable": True, "arguments": arguments}, ("200", "201", "409"))

    async def delete_queue(self, address: str) -> None:
        await self._request("DELETE", address, None, ("200", "404"))

    def _open(self, session: Session) -> tuple[_ManagementLink, _ManagementLink]:
        sender = _ManagementLink(session, "/management", sends=True, name="management")
        receiver = _ManagementLink(session, "/management", sends=False, name="management")
        for link, our_end in ((sender, pn.pn_link_source), (receiver, pn.pn_link_target)):
            pn.pn_terminus_set_address(our_end(link.handle), "/management")
            proton.Data(pn.pn_link_properties(link.handle)).put_object({proton.symbol("paired"): True})
            pn.pn_link_set_snd_settle_mode(link.handle, pn.PN_SND_SETTLED)
            pn.pn_link_open(link.handle)
        return sender, receiver

    async def _message_count(self, address: str) -> int | None:
        """Return how many messages wait, or None if there is no such queue."""
        reply = await self._request("GET", address, None, ("200", "404"))
        return int(reply.body["message_count"]) if reply.subject == "200" else None

    async def _request(self, verb: str, address: str, body: Any, expected: tuple[str, ...]) -> Any:
        reply = await self._send_request(proton.Message(body, id=verb, address=address, subject=verb, reply_to="$me"))
        if reply.subject not in expected:
            raise BrokerError(f"RabbitMQ refused {verb} {address}: {reply.body} ({reply.subject}).")
        return reply


class ArtemisManagement(_Management):
    """Artemis's requests, which need the `manage` permission. They are optional, so they stop after one refusal."""

    _refused = False

    async def depth(self, address: str) -> int | None:
        counts = [
            await self._request(f"queue.{address}", {"_AMQ_Attribute": name}, [])
            for name in ("messageCount", "deliveringCount")
        ]
        return None if None in counts else max(int(counts[0] - counts[1]), 0)

    async def delete_queue(self, address: str) -> None:
        with_consumers = True
        with_address = True
        await self._request("broker", {"_AMQ_OperationName": "destroyQueue"}, [address, with_consumers, with_address])

    def _open(self, session: Session) -> tuple[_ManagementLink, _ManagementLink]:
        sender = _ManagementLink(session, "activemq.management", sends=True)
        receiver = _ManagementLink(session, "", sends=False)
        source = pn.pn_link_source(receiver.handle)
        pn.pn_terminus_set_address(source, None)
        pn.pn_terminus_set_dynamic(source, True)
        proton.Data(pn.pn_terminus_capabilities(source)).put_symbol("temporary-queue")
        pn.pn_link_open(sender.handle)
        pn.pn_link_open(receiver.handle)
        return sender, receiver

    async def _request(self, resource: str, properties: dict[str, str], arguments: list[object]) -> Any:
        if self._refused:
            return None
        request = proton.Message(json.dumps(arguments), properties={"_AMQ_ResourceName": resource, **properties})
        try:
            async with asyncio.timeout(_ARTEMIS_SECONDS):
                reply = await self._send_request(request)
        except (BrokerError, TimeoutError) as error:
            self._connection.require_open()
            self._refused = True
            log.debug("Artemis does not let this user ask about queues", cause=str(error))
            return None
        succeeded = reply.body and reply.properties.get("_AMQ_OperationSucceeded")
        return json.loads(reply.body)[0] if succeeded else None
