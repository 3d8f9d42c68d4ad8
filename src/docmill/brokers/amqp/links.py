"""Sessions and links: Proton's handles, and when they may be freed."""

import uuid
from typing import Any

import cproton as pn
import proton

Handle = Any


def condition_text(condition: Handle) -> str:
    if not pn.pn_condition_is_set(condition):
        return ""
    return f"{pn.pn_condition_get_description(condition) or 'no reason given'} ({pn.pn_condition_get_name(condition)})"


class Session:
    """A group of links. Some errors end a whole session, so links share one only if they may fail together."""

    def __init__(self, connection: Handle) -> None:
        self.handle = pn.pn_session(connection)
        self.links: list[Link] = []
        self.ended = False
        self.reason = ""
        pn.pn_session_open(self.handle)

    def process_input(self) -> None:
        """Act on the frames received. A link that has ended is told so once, and then freed."""
        if pn.pn_session_state(self.handle) & pn.PN_REMOTE_CLOSED:
            self.ended = True
            self.reason = condition_text(pn.pn_session_remote_condition(self.handle))
        for link in list(self.links):
            link.process_input()
            if self.ended or pn.pn_link_state(link.handle) & pn.PN_REMOTE_CLOSED:
                self.links.remove(link)
                link.close_reason = (
                    condition_text(pn.pn_link_remote_condition(link.handle)) or self.reason or "no reason given"
                )
                link.on_closed()
                pn.pn_link_close(link.handle)
                pn.pn_link_free(link.handle)
        if self.ended:
            pn.pn_session_close(self.handle)
            pn.pn_session_free(self.handle)

    def close(self) -> None:
        if not self.ended:
            pn.pn_session_close(self.handle)


class Link:
    """A one-way route for messages. Its handle must not be used once `close_reason` is set."""

    def __init__(self, session: Session, address: str, *, sends: bool, name: str | None = None) -> None:
        self.session = session
        self.close_reason = ""
        """Why the link has ended, once it has."""
        self.handle = (pn.pn_sender if sends else pn.pn_receiver)(session.handle, name or f"docmill-{uuid.uuid4()}")
        self._sends = sends
        self._terminus = (pn.pn_link_target if sends else pn.pn_link_source)(self.handle)
        self._tags = 0
        self._parts: list[bytearray] = []  # What has arrived of the current message.
        pn.pn_terminus_set_address(self._terminus, address)
        session.links.append(self)

    def open_to_queue(self) -> None:
        # Without this capability, Artemis creates a topic, which drops what nobody is subscribed to.
        proton.Data(pn.pn_terminus_capabilities(self._terminus)).put_symbol("queue")
        pn.pn_link_set_snd_settle_mode(self.handle, pn.PN_SND_UNSETTLED)
        pn.pn_link_open(self.handle)

    @property
    def attached(self) -> bool:
        """A broker refuses a link by attaching it to nothing, and then closing it."""
        if self.close_reason or not pn.pn_link_state(self.handle) & pn.PN_REMOTE_ACTIVE:
            return False
        remote = (pn.pn_link_remote_target if self._sends else pn.pn_link_remote_source)(self.handle)
        return bool(pn.pn_terminus_get_type(remote) != pn.PN_UNSPECIFIED)

    def transfer(self, data: bytes) -> Handle:
        self._tags += 1
        delivery = pn.pn_delivery(self.handle, self._tags.to_bytes(8))
        pn.pn_link_send(self.handle, data)
        pn.pn_link_advance(self.handle)
        return delivery

    def receive(self) -> tuple[Handle, bytes] | None:
        """Return the next whole message, and its delivery."""
        while not pn.isnull(delivery := pn.pn_link_current(self.handle)):
            if pn.pn_delivery_aborted(delivery):
                self._parts.clear()
                pn.pn_delivery_settle(delivery)
                continue
            # Proton never shrinks a delivery's buffer, so a large message is taken out as its frames arrive.
            if size := pn.pn_delivery_pending(delivery):
                self._parts.append(pn.pn_link_recv(self.handle, size)[1])
            if pn.pn_delivery_partial(delivery):
                break
            pn.pn_link_advance(self.handle)
            data = b"".join(self._parts)
            self._parts.clear()
            return delivery, data
        return None

    def process_input(self) -> None:
        """Act on the frames received."""

    def on_closed(self) -> None:
        """The broker has closed the link, or confirmed that we closed it."""
