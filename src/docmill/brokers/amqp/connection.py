"""One AMQP 1.0 connection: SASL, heartbeats, and the links on it."""

import asyncio
import uuid

import cproton as pn
import proton
import structlog

from docmill.brokers.amqp.dialects import Dialect, RabbitDialect
from docmill.brokers.amqp.links import Session, condition_text
from docmill.brokers.amqp.management import ArtemisManagement, RabbitManagement
from docmill.brokers.amqp.messages import encode
from docmill.brokers.amqp.receiver import Receiver
from docmill.brokers.amqp.sender import Sender
from docmill.brokers.endpoints import Endpoint
from docmill.brokers.names import is_reply
from docmill.brokers.network.connection import Connection, Publication
from docmill.brokers.network.feed import Feed, Terms
from docmill.brokers.queue_style import QueueStyle
from docmill.core.errors import BrokerError, ConfigError, DocmillError

log = structlog.get_logger()

_FRAME_BYTES = 128 * 1024
_IDLE_SENDERS = 32  # with a queue for each tenant, links would otherwise pile up
_SENDERS_PER_SESSION = 128  # RabbitMQ allows 256 links
_REFUSALS = ("(amqp:unauthorized-access)", "(amqp:not-allowed)", "(amqp:not-found)")


class AmqpConnection(Connection):
    def __init__(self, endpoint: Endpoint, style: QueueStyle) -> None:
        super().__init__(endpoint)
        self._style = style
        self._dialect = Dialect()
        self._management: RabbitManagement | ArtemisManagement | None = None
        self._sessions: list[Session] = []
        self._sending: list[Session] = []
        self._senders: dict[str, Sender] = {}  # the least recently used first
        self._name = f"docmill-{uuid.uuid4()}"
        self._messages_sent = 0
        self._timer: asyncio.TimerHandle | None = None
        self._engine = proton.Connection()
        self._wire = proton.Transport()

    async def greet(self) -> None:
        self.check()
        endpoint, engine, wire = self.endpoint, self._engine, self._wire
        engine.container = self._name
        engine.hostname = endpoint.vhost or endpoint.host
        engine.properties = {proton.symbol("product"): "docmill"}
        if endpoint.username:
            engine.user, engine.password = endpoint.username, endpoint.password
        usual = "PLAIN" if endpoint.username else "EXTERNAL ANONYMOUS" if endpoint.certificate_file else "ANONYMOUS"
        wire.sasl().allowed_mechs(endpoint.sasl_mechanisms or usual)
        wire.sasl().allow_insecure_mechs = True  # Proton cannot see our TLS, and JMS clients allow PLAIN without it
        wire.max_frame_size = _FRAME_BYTES
        wire.idle_timeout = endpoint.silence_seconds
        wire.bind(engine)
        engine.open()
        await self.until(lambda: engine.state & pn.PN_REMOTE_ACTIVE)
        # Some brokers refuse a login by opening the connection and closing it at once.
        session = self._new_session()
        self._sending.append(session)
        await self.until(lambda: session.ended or pn.pn_session_state(session.handle) & pn.PN_REMOTE_ACTIVE)
        about = engine.remote_properties or {}
        product = str(about.get("product", "AMQP 1.0"))
        if product == "RabbitMQ":
            if str(about.get("version")).startswith("3."):
                raise ConfigError(f"{endpoint} is RabbitMQ 3, and amqp:// needs RabbitMQ 4. Use rabbitmq:// instead.")
            if endpoint.vhost and not endpoint.vhost.startswith("vhost:"):
                log.warning("RabbitMQ ignores an amqp.vhost that is not written vhost:NAME", vhost=endpoint.vhost)
            self._dialect, self._management = RabbitDialect(), RabbitManagement(self, self._new_session)
        elif "artemis" in product.lower():
            self._management = ArtemisManagement(self, self._new_session)
        self.product = product
        self._beat()

    async def make_queue(self, queue: str) -> None:
        if isinstance(self._management, RabbitManagement):
            await self._management.make_queue(self._dialect.address(queue), self._style.arguments(queue))
            return
        sender = self._sender(queue)
        await self.until(lambda: sender.attached or sender.reason or sender.closing)
        if sender.reason and not sender.closing:
            raise BrokerError(f"The broker refused the queue {queue!r}: {sender.reason}.")

    async def delete_queue(self, queue: str) -> None:
        if self._management:
            await self._management.delete_queue(self._dialect.address(queue))

    async def depth(self, queue: str) -> int | None:
        return await self._management.depth(self._dialect.address(queue)) if self._management else None

    async def attach(self, terms: Terms) -> Feed:
        if self._dialect.declares_queues:  # elsewhere attaching makes the queue, and needs no right to send to it
            await self.declare(terms.queue)
        self.check()
        receiver = Receiver(self, self._new_session(), terms, self._dialect)
        await self.until(lambda: receiver.attached or receiver.reason)
        if receiver.reason:
            raise BrokerError(f"The broker refused a consumer on {terms.queue!r}: {receiver.reason}.")
        return receiver

    async def say_goodbye(self) -> None:
        self._engine.close()
        await self.until(lambda: False)  # the broker's answer ends the connection

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.product and self._wire.sasl().outcome == proton.SASL.OK:  # RabbitMQ gives no reason for this
            mend = "Check that the virtual host exists, and that the user may use it."
            self.end(BrokerError(f"{self.endpoint} took the login, and then closed the connection. {mend}"))
        super().connection_lost(exc)

    def _send(self, publication: Publication) -> None:
        self._messages_sent += 1
        data = encode(publication.message, publication.queue, f"ID:{self._name}:{self._messages_sent}", self._dialect)
        self._sender(publication.queue).send(publication, data)

    def _take_in(self, data: bytes) -> None:
        at = 0
        while at < len(data) and (capacity := self._wire.capacity()) > 0:
            self._wire.push(data[at : at + capacity])
            at += capacity
        for session in list(self._sessions):
            session.review()
            if session.ended:
                self._sessions.remove(session)
        self._raise_if_ended()

    def _give_out(self) -> bytes:
        surplus = len(self._senders) - _IDLE_SENDERS
        for queue, sender in list(self._senders.items()):
            if sender.reason or (sender.idle and (surplus > 0 or is_reply(queue)) and sender.attached):
                sender.close()
                del self._senders[queue]
                surplus -= 1
            else:
                sender.flush()
        parts = []
        while (size := self._wire.pending()) > 0:
            parts.append(self._wire.peek(size) or b"")
            self._wire.pop(size)
        if size < 0:  # some faults, a failed login among them, show only when Proton has no more to say
            self._raise_if_ended()
        return b"".join(parts)

    def _clean_up(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _new_session(self) -> Session:
        self._sessions.append(Session(self._engine._impl))
        return self._sessions[-1]

    def _sender(self, queue: str) -> Sender:
        sender = self._senders.pop(queue, None)
        if sender is None or sender.reason:
            self._sending = [session for session in self._sending if not session.ended]
            if all(len(session.links) >= _SENDERS_PER_SESSION for session in self._sending):
                self._sending.append(self._new_session())
            session = min(self._sending, key=lambda each: len(each.links))
            sender = Sender(self, session, self._dialect.address(queue))
        self._senders[queue] = sender
        return sender

    def _beat(self) -> None:
        """Proton sends a heartbeat if one is due, notices silence, and says when to ask again."""
        now = self._loop.time()
        due = self._wire.tick(now)
        self.flush_soon()
        try:
            self._raise_if_ended()
        except DocmillError as error:
            self.end(error)
        else:
            self._timer = self._loop.call_at(max(due, now + 0.01), self._beat) if due else None

    def _raise_if_ended(self) -> None:
        reason = condition_text(pn.pn_transport_condition(self._wire._impl))
        if self._engine.state & pn.PN_REMOTE_CLOSED:
            reason = condition_text(pn.pn_connection_remote_condition(self._engine._impl)) or "no reason given"
        if not reason:
            return
        if self.product:
            raise BrokerError(f"The connection to {self.endpoint} ended: {reason}.")
        if reason.endswith(_REFUSALS) and self._wire.sasl().outcome != proton.SASL.TEMP:
            raise ConfigError(
                f"{self.endpoint} refused the login: {reason}. Check the user, password and virtual host."
            )
        raise BrokerError(
            f"No AMQP 1.0 connection to {self.endpoint}: {reason}. Check the port, and whether it has TLS."
        )
