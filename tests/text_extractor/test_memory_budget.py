import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from docmill.stores.base import StoreTimeout
from docmill.stores.s3.slow_buckets import BucketBusy
from docmill.text_extractor.memory_budget import MemoryBudget

MB = 1 << 20


@pytest.fixture
def budget():
    return MemoryBudget(300 * MB)


@pytest.fixture
def enqueue(budget):
    """Reserves memory on another thread, and returns a future once that thread has to wait."""

    def reserve(owner, size):
        with budget.reserve(owner, size):
            return owner

    def enqueue(owner, size):
        waiting = len(budget._waiting)
        future = threads.submit(reserve, owner, size)
        while len(budget._waiting) == waiting:
            assert not future.done()
            time.sleep(0.001)
        return future

    with ThreadPoolExecutor(4) as threads:
        yield enqueue


def test_large_files_wait_for_the_budget_and_small_ones_do_not(budget, enqueue):
    with budget.reserve("a", 400 * MB):
        large = enqueue("b", 10 * MB)
        with budget.reserve("b", MB):
            assert not large.done()
    assert large.result() == "b"


def test_two_owners_that_hold_their_shares_do_not_block_a_third(budget, enqueue):
    with budget.reserve("a", 100 * MB), budget.reserve("b", 100 * MB):
        waiting = [enqueue("a", 100 * MB), enqueue("b", 10 * MB)]
        with budget.reserve("c", 100 * MB):
            assert not any(future.done() for future in waiting)
    assert [future.result() for future in waiting] == ["a", "b"]


def test_a_timeout_ends_the_wait_of_that_owners_files_only(budget, enqueue):
    with pytest.raises(StoreTimeout), budget.reserve("a", 300 * MB):
        same = enqueue("a", 10 * MB)
        other = enqueue("b", 10 * MB)
        raise StoreTimeout
    assert isinstance(same.exception(), StoreTimeout)
    assert other.result() == "b"


def test_a_request_that_was_only_held_back_ends_no_wait(budget, enqueue):
    with pytest.raises(BucketBusy), budget.reserve("a", 300 * MB):
        same = enqueue("a", 10 * MB)
        raise BucketBusy
    assert same.result() == "a"
