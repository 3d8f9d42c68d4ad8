"""The commands and events of the BOOST document extractor. docs/reference/messages.md has their format."""

from docmill.wire.boost.wire import TENANT, BoostWire

__all__ = ["TENANT", "BoostWire"]
