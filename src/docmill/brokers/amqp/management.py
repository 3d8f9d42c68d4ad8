"""RabbitMQ's /management links, which carry requests in the manner of HTTP. Only they can make a queue."""

import asyncio
from collections.abc import Callable
from typing import Any

import cproton as pn
import proton

from docmill.brokers.amqp.links import Link, Session
from docmill.brokers.network.connection import Connection
from docmill.errors import BrokerError


class _Half(Link):
    def __init__(self, session: Session, *, sends: bool) -> None:
        super().__init__(session, "/management", sends=sends, name="docmill-management")
        self.answers: list[bytes] = []
        pn.pn_terminus_set_address((pn.pn_link_source if sends else pn.pn_link_target)(self.handle), "/management")
        proton.Data(pn.pn_link_properties(self.handle)).put_object({proton.symbol("paired"): True})
        pn.pn_link_set_snd_settle_mode(self.handle, pn.PN_SND_SETTLED)
        pn.pn_link_open(self.handle)

    def review(self) -> None:
        while not self._sends and (received := self.receive()):
            pn.pn_delivery_settle(received[0])
            self.answers.append(received[1])

    def on_end(self) -> None:
        self.session.close()


class Management:
    def __init__(self, connection: Connection, new_session: Callable[[], Session]) -> None:
        self._connection = connection
        self._new_session = new_session
        self._pair: tuple[_Half, _Half] | None = None
        self._one_at_a_time = asyncio.Lock()

    async def depth(self, address: str) -> int | None:
        """Return how many messages wait, or None if there is no such queue."""
        status, body = await self._request("GET", address, None, expected=("200", "404"))
        return int(body["message_count"]) if status == "200" else None

    async def make_queue(self, address: str, arguments: dict[str, object]) -> None:
        if await self.depth(address) is None:
            # 409: someone else has just made it, in their own way.
            await self._request("PUT", address, {"durable": True, "arguments": arguments}, ("200", "201", "409"))

    async def delete_queue(self, address: str) -> None:
        await self._request("DELETE", address, None, expected=("200", "404"))

    async def _request(self, verb: str, address: str, body: Any, expected: tuple[str, ...]) -> tuple[str, Any]:
        async with self._one_at_a_time:
            self._connection.check()
            if self._pair is None or any(half.reason for half in self._pair):
                session = self._new_session()
                self._pair = _Half(session, sends=True), _Half(session, sends=False)
            out, back = self._pair
            pn.pn_link_flow(back.handle, 1)
            await self._connection.until(lambda: out.reason or back.reason or pn.pn_link_credit(out.handle) > 0)
            if not (out.reason or back.reason):
                request = bytes(proton.Message(body, id=verb, address=address, subject=verb, reply_to="$me").encode())
                pn.pn_delivery_settle(out.transfer(request + (_NULL_BODY if body is None else b"")))
                await self._connection.until(lambda: out.reason or back.reason or back.answers)
            if not back.answers:
                raise BrokerError(f"RabbitMQ refused {verb} {address}: {out.reason or back.reason}.")
            answer = proton.Message()
            answer.decode(back.answers.pop())
        if answer.subject not in expected:
            raise BrokerError(f"RabbitMQ refused {verb} {address}: {answer.body!s} ({answer.subject}).")
        return answer.subject, answer.body


_NULL_BODY = b"\x00\x53\x77\x40"  # Proton leaves it out, and RabbitMQ insists on it
