"""Asking a broker about its queues, which AMQP 1.0 leaves to each maker."""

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

_NULL_BODY = b"\x00\x53\x77\x40"  # Proton leaves it out, and RabbitMQ insists on it
_ARTEMIS_SECONDS = 10


class _Half(Link):
    """The link for requests, or the one for answers. Either's end is the other's too."""

    def __init__(self, session: Session, address: str, *, sends: bool, name: str | None = None) -> None:
        super().__init__(session, address, sends=sends, name=name)
        self.answers: list[bytes] = []
        self._unsettled: list[Handle] = []

    def request(self, data: bytes) -> None:
        if pn.pn_link_snd_settle_mode(self.handle) == pn.PN_SND_SETTLED:
            pn.pn_delivery_settle(self.transfer(data))
        else:
            self._unsettled.append(self.transfer(data))

    def review(self) -> None:
        while self._unsettled and pn.pn_delivery_settled(self._unsettled[0]):
            if pn.pn_delivery_remote_state(self._unsettled[0]) != pn.PN_ACCEPTED:
                self.session.close()  # no answer will come
            pn.pn_delivery_settle(self._unsettled.pop(0))
        while not self._sends and (received := self.receive()):
            pn.pn_delivery_update(received[0], pn.PN_ACCEPTED)
            pn.pn_delivery_settle(received[0])
            self.answers.append(received[1])

    def on_end(self) -> None:
        self.session.close()


class _Requests(ABC):
    def __init__(self, connection: Connection, new_session: Callable[[], Session]) -> None:
        self._connection = connection
        self._new_session = new_session
        self._pair: tuple[_Half, _Half] | None = None
        self._one_at_a_time = asyncio.Lock()

    @abstractmethod
    def _open(self, session: Session) -> tuple[_Half, _Half]: ...

    async def _ask(self, request: proton.Message) -> Any:
        """Return the answer. Raises BrokerError if the broker takes the links away instead."""
        async with self._one_at_a_time:
            self._connection.check()
            if self._pair is None or any(half.reason for half in self._pair):
                self._pair = self._open(self._new_session())
            out, back = self._pair
            pn.pn_link_flow(back.handle, 1)
            await self._connection.until(
                lambda: out.reason or back.reason or (back.attached and pn.pn_link_credit(out.handle) > 0)
            )
            if not (out.reason or back.reason):
                request.reply_to = request.reply_to or pn.pn_terminus_get_address(pn.pn_link_remote_source(back.handle))
                data = bytes(request.encode()) + (_NULL_BODY if request.body is None else b"")
                out.request(data)
                await self._connection.until(lambda: out.reason or back.reason or back.answers)
            if not back.answers:
                raise BrokerError(f"The broker refused: {out.reason or back.reason}.")
            answer = proton.Message()
            answer.decode(back.answers.pop())
            return answer


class RabbitManagement(_Requests):
    """Requests in the manner of HTTP. Only they can make a queue."""

    async def depth(self, address: str) -> int:
        return await self._look_up(address) or 0

    async def make_queue(self, address: str, arguments: dict[str, object]) -> None:
        if await self._look_up(address) is None:
            # 409: someone else has just made it, in their own way.
            await self._request("PUT", address, {"durable": True, "arguments": arguments}, ("200", "201", "409"))

    async def delete_queue(self, address: str) -> None:
        await self._request("DELETE", address, None, ("200", "404"))

    def _open(self, session: Session) -> tuple[_Half, _Half]:
        out, back = (_Half(session, "/management", sends=sends, name="management") for sends in (True, False))
        for half, our_end in ((out, pn.pn_link_source), (back, pn.pn_link_target)):
            pn.pn_terminus_set_address(our_end(half.handle), "/management")
            proton.Data(pn.pn_link_properties(half.handle)).put_object({proton.symbol("paired"): True})
            pn.pn_link_set_snd_settle_mode(half.handle, pn.PN_SND_SETTLED)
            pn.pn_link_open(half.handle)
        return out, back

    async def _look_up(self, address: str) -> int | None:
        """Return how many messages wait, or None if there is no such queue."""
        answer = await self._request("GET", address, None, ("200", "404"))
        return int(answer.body["message_count"]) if answer.subject == "200" else None

    async def _request(self, verb: str, address: str, body: Any, expected: tuple[str, ...]) -> Any:
        answer = await self._ask(proton.Message(body, id=verb, address=address, subject=verb, reply_to="$me"))
        if answer.subject not in expected:
            raise BrokerError(f"RabbitMQ refused {verb} {address}: {answer.body} ({answer.subject}).")
        return answer


class ArtemisManagement(_Requests):
    """It takes the right `manage`. Nothing depends on it, so after one refusal a connection does without."""

    _refused = False

    async def depth(self, address: str) -> int | None:
        counts = [
            await self._request(f"queue.{address}", {"_AMQ_Attribute": name}, [])
            for name in ("messageCount", "deliveringCount")
        ]
        return None if None in counts else max(int(counts[0] - counts[1]), 0)

    async def delete_queue(self, address: str) -> None:
        with_consumers = with_address = True
        await self._request("broker", {"_AMQ_OperationName": "destroyQueue"}, [address, with_consumers, with_address])

    def _open(self, session: Session) -> tuple[_Half, _Half]:
        out, back = _Half(session, "activemq.management", sends=True), _Half(session, "", sends=False)
        source = pn.pn_link_source(back.handle)
        pn.pn_terminus_set_address(source, None)
        pn.pn_terminus_set_dynamic(source, True)
        proton.Data(pn.pn_terminus_capabilities(source)).put_symbol("temporary-queue")
        pn.pn_link_open(out.handle)
        pn.pn_link_open(back.handle)
        return out, back

    async def _request(self, resource: str, properties: dict[str, str], arguments: list[object]) -> Any:
        if self._refused:
            return None
        request = proton.Message(json.dumps(arguments), properties={"_AMQ_ResourceName": resource, **properties})
        try:
            async with asyncio.timeout(_ARTEMIS_SECONDS):
                answer = await self._ask(request)
        except (BrokerError, TimeoutError) as error:
            self._connection.check()
            self._refused = True
            log.debug("Artemis does not let this user ask about queues", cause=str(error))
            return None
        return json.loads(answer.body)[0] if answer.body and answer.properties.get("_AMQ_OperationSucceeded") else None
