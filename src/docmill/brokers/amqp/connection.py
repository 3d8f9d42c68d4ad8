"""One AMQP 1.0 connection: SASL, heartbeats, and the links on it."""

import time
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
from docmill.brokers.network.connection import Connection, OutgoingMessage
from docmill.brokers.network.delivery_stream import ConsumerState, DeliveryStream
from docmill.brokers.queue_options import QueueOptions
from docmill.core.errors import BrokerError, BrokerUnavailableError, ConfigError, DocmillError

log = structlog.get_logger()

_MAX_FRAME_BYTES = 128 * 1024
_MAX_IDLE_SENDERS = 32  # With a queue for each tenant, links would otherwise pile up.
_SENDERS_PER_SESSION = 128  # RabbitMQ allows 256 links.
# A busy broker also closes its session window, but only for moments. In an alarm RabbitMQ keeps it closed.
_BLOCKED_AFTER_SECONDS = 2
_SHORTEST_TICK_SECONDS = 0.01  # Proton counts in milliseconds, so its next deadline may already have passed.
_AMQP_091_HEADER = b"AMQP\x00\x00\x09\x01"
_LOGIN_REFUSALS = ("(amqp:unauthorized-access)", "(amqp:not-allowed)", "(amqp:not-found)")


class AmqpConnection(Connection):
    """Passes bytes between the socket and Proton's engine, and owns the sessions and links."""

    def __init__(self, endpoint: Endpoint, queue_options: QueueOptions) -> None:
        super().__init__(endpoint)
        self._queue_options = queue_options
        self._dialect = Dialect()
        self._management: RabbitManagement | ArtemisManagement | None = None
        self._sessions: list[Session] = []
        self._sender_sessions: list[Session] = []
        self._senders: dict[str, Sender] = {}  # The least recently used comes first.
        self._name = f"docmill-{uuid.uuid4()}"
        self._messages_sent = 0
        self._engine = proton.Connection()
        self._transport = proton.Transport()
        self._first_bytes = b""
        self._stalled_since: float | None = None  # Since when the broker has accepted none of our pending frames.

    @property
    def blocked_reason(self) -> str | None:
        since = self._stalled_since
        if since is None or time.monotonic() - since < _BLOCKED_AFTER_SECONDS:
            return None
        return f"{self.endpoint} has stopped taking messages. Check it for a memory or disk alarm."

    async def handshake(self) -> None:
        self.require_open()
        endpoint = self.endpoint
        engine = self._engine
        transport = self._transport
        engine.container = self._name
        engine.hostname = endpoint.vhost or endpoint.host
        engine.properties = {proton.symbol("product"): "docmill"}
        if endpoint.username:
            engine.user = endpoint.username
            engine.password = endpoint.password
            default_mechanisms = "PLAIN"
        else:
            default_mechanisms = "EXTERNAL ANONYMOUS" if endpoint.certificate_file else "ANONYMOUS"
        transport.sasl().allowed_mechs(endpoint.sasl_mechanisms or default_mechanisms)
        # Proton cannot see our TLS, and JMS clients allow PLAIN without it.
        transport.sasl().allow_insecure_mechs = True
        transport.max_frame_size = _MAX_FRAME_BYTES
        transport.idle_timeout = endpoint.idle_timeout_seconds
        transport.bind(engine)
        engine.open()
        await self.until(lambda: engine.state & pn.PN_REMOTE_ACTIVE)
        # Some brokers refuse a login by opening the connection and closing it at once.
        session = self._new_session()
        self._sender_sessions.append(session)
        await self.until(lambda: session.ended or pn.pn_session_state(session.handle) & pn.PN_REMOTE_ACTIVE)
        properties = engine.remote_properties or {}
        product = str(properties.get("product", "AMQP 1.0"))
        if product == "RabbitMQ":
            if str(properties.get("version")).startswith("3."):
                raise ConfigError(f"{endpoint} is RabbitMQ 3, and amqp:// needs RabbitMQ 4. Use rabbitmq:// instead.")
            if endpoint.vhost and not endpoint.vhost.startswith("vhost:"):
                log.warning("RabbitMQ ignores an amqp.vhost that is not written vhost:NAME", vhost=endpoint.vhost)
            self._dialect = RabbitDialect()
            self._management = RabbitManagement(self, self._new_session)
        elif "artemis" in product.lower():
            self._management = ArtemisManagement(self, self._new_session)
        self.product = product
        self._heartbeat()

    async def create_queue(self, queue: str) -> None:
        if isinstance(self._management, RabbitManagement):
            await self._management.create_queue(self._dialect.address(queue), self._queue_options.arguments(queue))
            return
        sender = self._sender(queue)
        await self.until(lambda: sender.attached or sender.close_reason or sender.closing)
        if sender.close_reason and not sender.closing:
            raise BrokerError(f"The broker refused the queue {queue!r}: {sender.close_reason}.")

    async def delete_queue(self, queue: str) -> None:
        if self._management:
            await self._management.delete_queue(self._dialect.address(queue))

    async def depth(self, queue: str) -> int | None:
        return await self._management.depth(self._dialect.address(queue)) if self._management else None

    async def subscribe(self, state: ConsumerState) -> DeliveryStream:
        if self._dialect.declares_queues:  # Elsewhere attaching creates the queue, with no right to send needed.
            await self.declare(state.queue)
        self.require_open()
        receiver = Receiver(self, self._new_session(), state, self._dialect)
        await self.until(lambda: receiver.attached or receiver.close_reason)
        if receiver.close_reason:
            raise BrokerError(f"The broker refused a consumer on {state.queue!r}: {receiver.close_reason}.")
        return receiver

    async def close(self) -> None:
        self._engine.close()
        await self.until(lambda: False)  # The broker's reply ends the connection.

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.product and self._transport.sasl().outcome == proton.SASL.OK:  # RabbitMQ gives no reason.
            advice = "Check that the virtual host exists, and that the user may use it."
            self.abort(BrokerUnavailableError(f"{self.endpoint} accepted the login, and then disconnected. {advice}"))
        super().connection_lost(exc)

    def _send(self, outgoing: OutgoingMessage) -> None:
        self._messages_sent += 1
        data = encode(outgoing.message, outgoing.queue, f"ID:{self._name}:{self._messages_sent}", self._dialect)
        self._sender(outgoing.queue).send(outgoing, data)

    def _read_input(self, data: bytes) -> None:
        if len(self._first_bytes) < len(_AMQP_091_HEADER):
            self._first_bytes += data[: len(_AMQP_091_HEADER)]
            if self._first_bytes.startswith(_AMQP_091_HEADER):
                raise ConfigError(
                    f"{self.endpoint} speaks only AMQP 0-9-1, as RabbitMQ 3 does without its AMQP 1.0 plugin, and "
                    "amqp:// is AMQP 1.0. Use rabbitmq:// instead, or upgrade to RabbitMQ 4."
                )
        at = 0
        while at < len(data) and (capacity := self._transport.capacity()) > 0:
            self._transport.push(data[at : at + capacity])
            at += capacity
        for session in list(self._sessions):
            session.process_input()
            if session.ended:
                self._sessions.remove(session)
        self._raise_if_ended()

    def _take_output(self) -> bytes:
        surplus = len(self._senders) - _MAX_IDLE_SENDERS
        for queue, sender in list(self._senders.items()):
            if sender.close_reason or (sender.idle and (surplus > 0 or is_reply(queue)) and sender.attached):
                sender.close()
                del self._senders[queue]
                surplus -= 1
            else:
                sender.flush()
        unsent_before = self._unsent_bytes()
        parts = []
        while (size := self._transport.pending()) > 0:
            parts.append(self._transport.peek(size) or b"")
            self._transport.pop(size)
        if size < 0:  # Some faults, a failed login among them, show only when Proton has no more output.
            self._raise_if_ended()
        if not unsent_before or self._unsent_bytes() < unsent_before:
            self._stalled_since = None
        if self._stalled_since is None and unsent_before and self._unsent_bytes():
            self._stalled_since = time.monotonic()
        return b"".join(parts)

    def _unsent_bytes(self) -> int:
        """Count the bytes that have link credit, and that Proton holds until the broker opens its session window."""
        return sum([pn.pn_session_outgoing_bytes(session.handle) for session in self._sessions])

    def _new_session(self) -> Session:
        self._sessions.append(Session(self._engine._impl))
        return self._sessions[-1]

    def _sender(self, queue: str) -> Sender:
        sender = self._senders.pop(queue, None)
        if sender is None or sender.close_reason:
            self._sender_sessions = [session for session in self._sender_sessions if not session.ended]
            if all(len(session.links) >= _SENDERS_PER_SESSION for session in self._sender_sessions):
                self._sender_sessions.append(self._new_session())
            session = min(self._sender_sessions, key=lambda each: len(each.links))
            sender = Sender(self, session, self._dialect.address(queue))
        self._senders[queue] = sender
        return sender

    def _heartbeat(self) -> None:
        """Let Proton send a heartbeat if one is due and check the idle timeout, and schedule the next call."""
        now = self._loop.time()
        due = self._transport.tick(now)
        self.flush_soon()
        try:
            self._raise_if_ended()
        except DocmillError as error:
            self.abort(error)
        else:
            self._timer = self._loop.call_at(max(due, now + _SHORTEST_TICK_SECONDS), self._heartbeat) if due else None

    def _raise_if_ended(self) -> None:
        reason = condition_text(pn.pn_transport_condition(self._transport._impl))
        if self._engine.state & pn.PN_REMOTE_CLOSED:
            reason = condition_text(pn.pn_connection_remote_condition(self._engine._impl)) or "no reason given"
        if not reason:
            return
        if self.product:
            raise BrokerUnavailableError(f"The connection to {self.endpoint} ended: {reason}.")
        if reason.endswith(_LOGIN_REFUSALS) and self._transport.sasl().outcome != proton.SASL.TEMP:
            raise ConfigError(
                f"{self.endpoint} refused the login: {reason}. Check the user, password and virtual host."
            )
        raise BrokerUnavailableError(
            f"No AMQP 1.0 connection to {self.endpoint}: {reason}. Check the port, and whether it has TLS."
        )
