from docmill.runtime.action_queue import ActionQueue
from docmill.runtime.in_flight import InFlightMessage


def make_queue(slots, **options):
    return ActionQueue(slots, limit_tenants=True, now=lambda: 0, **options)


def put(queue, tenant, count=1):
    for _ in range(count):
        queue.put(InFlightMessage(None, "in", 0, tenant=tenant))


def take_all(queue):
    return [taken[0].tenant for taken in iter(lambda: queue.take(as_batch=False, block=False), None)]


def test_no_tenant_takes_every_slot():
    queue = make_queue(8)
    put(queue, "a", 20)
    assert take_all(queue) == ["a"] * 6
    put(queue, "b")
    assert take_all(queue) == ["b"]
    queue.release("a")
    queue.release("a")
    assert take_all(queue) == ["a", "a"]


def test_no_message_starts_while_the_next_action_has_no_room():
    second = make_queue(1)
    first = make_queue(8, next_queue=second)
    put(first, "")
    put(second, "", 3)
    assert take_all(first) == []
    second.take(as_batch=False, block=False)
    assert take_all(first) == []
    second.take(as_batch=False, block=False)
    assert take_all(first) == [""]


def test_a_tenant_that_fills_the_next_action_does_not_block_the_others():
    second = make_queue(4)
    first = make_queue(8, next_queue=second)
    put(second, "silent", 20)
    take_all(second)
    put(first, "silent")
    put(first, "healthy")
    assert take_all(first) == ["healthy"]
