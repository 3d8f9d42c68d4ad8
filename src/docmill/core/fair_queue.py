"""The queue in which tenants take turns, so that one tenant's bulk import cannot delay the others."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class FairQueue(Generic[Item]):
    """Holds items by tenant, and serves the tenants round-robin. It takes no lock, so its owner must.

    Within a tenant, the item with the lowest rank goes first, and then the oldest.
    """

    def __init__(self) -> None:
        # A dict keeps its order, so the first key is the tenant whose turn it is.
        self._by_tenant: dict[Hashable, list[tuple[float, int, Item]]] = {}
        self._sequence = itertools.count()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def put(self, tenant: Hashable, item: Item, *, rank: float = 0) -> None:
        """Add an item behind those of its tenant that have the same or a lower rank."""
        self._push(tenant, (rank, next(self._sequence), item))

    def put_first(self, tenant: Hashable, item: Item) -> None:
        """Add an item ahead of all others. It was taken and not used, so its tenant gets the turn back."""
        if next(self.tenants(), tenant) != tenant:
            self._by_tenant = {tenant: [], **self._by_tenant}
        self._push(tenant, (-math.inf, -next(self._sequence), item))

    def tenants(self) -> Iterator[Hashable]:
        """Iterate over the tenants that have items, beginning with the one whose turn it is."""
        return iter(self._by_tenant)

    def peek(self, tenant: Hashable) -> Item:
        """Return a tenant's next item without removing it."""
        return self._by_tenant[tenant][0][2]

    def pop(self) -> Item:
        """Remove and return the next item of the tenant whose turn it is. The queue must not be empty."""
        return self.pop_from(next(self.tenants()))

    def pop_from(self, tenant: Hashable) -> Item:
        """Remove and return a tenant's next item. That tenant is then last in turn."""
        entries = self._by_tenant.pop(tenant)
        item = heapq.heappop(entries)[2]
        if entries:
            self._by_tenant[tenant] = entries
        self._length -= 1
        return item

    def remove(self, matches: Callable[[Item], bool], limit: int | None = None) -> list[Item]:
        """Remove the matching items, and return them in their order. A `limit` takes the last ones."""
        found = [entry for entries in self._by_tenant.values() for entry in entries if matches(entry[2])]
        found.sort()
        if limit is not None:
            found = found[max(len(found) - limit, 0) :]
        if not found:
            return []
        removed = {entry[1] for entry in found}
        for tenant, entries in list(self._by_tenant.items()):
            entries[:] = sorted(entry for entry in entries if entry[1] not in removed)
            if not entries:
                del self._by_tenant[tenant]
        self._length -= len(found)
        return [entry[2] for entry in found]

    def _push(self, tenant: Hashable, entry: tuple[float, int, Item]) -> None:
        heapq.heappush(self._by_tenant.setdefault(tenant, []), entry)
        self._length += 1
