from docmill.core.fair_queue import FairQueue


def filled(*items):
    queue = FairQueue()
    for item in items:
        queue.put(item[0], item)
    return queue


def drained(queue):
    return [queue.pop() for _ in range(len(queue))]


def test_tenants_take_turns_and_each_keeps_its_order():
    assert drained(filled("a1", "a2", "a3", "b1", "c1", "b2")) == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_a_lower_rank_goes_first_within_its_tenant_only():
    queue = filled("a1", "b1")
    queue.put("b", "b0", rank=-1)
    queue.put_first("a", "a0")
    assert drained(queue) == ["a0", "b0", "a1", "b1"]


def test_a_limit_removes_the_last_matching_items():
    queue = filled("a1", "a2", "b1", "a3")
    assert queue.remove(lambda item: item.startswith("a"), 2) == ["a2", "a3"]
    assert queue.remove(lambda item: item == "b1") == ["b1"]
    assert list(queue.tenants()) == ["a"]
    assert drained(queue) == ["a1"]


def test_an_item_that_is_put_back_keeps_its_turn():
    queue = filled("a1", "a2", "b1")
    queue.pop()
    queue.put_first("b", queue.pop())
    assert drained(queue) == ["b1", "a2"]
