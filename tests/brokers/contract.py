"""What every broker promises. An adapter inherits these tests and supplies the fixture `target`."""

import random
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError, BrokerUnavailableError, QueueGoneError
from docmill.core.queue_names import REPLY_PREFIX
from tests.brokers.helpers import TIMEOUT_SECONDS, BrokerFixtures, Collector, bodies, drain, numbered, send
from tests.support.running import wait_for

HOLD_ONE_MESSAGE = """
import sys
from docmill.brokers import open_broker
broker = open_broker(sys.argv[1])
broker.connect(30)
broker.consume(sys.argv[2], lambda delivery: print("held", flush=True), prefetch=1)
sys.stdin.read()
"""


class Contract(BrokerFixtures):
    """The tests that every adapter must pass."""

    def test_names_its_product(self, target, broker):
        assert broker.connected
        assert broker.problem is None
        assert target.product in broker.product

    def test_a_message_keeps_all_its_parts_when_published_again(self, broker, name):
        properties = {"tenantUUID": "Växjö ☃", "empty": "", "tries": 3, "big": -(2**40), "share": 0.25, "force": True}
        message = Message('{"ö": 1}'.encode(), properties, True, "id-å", "answers å/1", "application/json", 7)
        collector = Collector(broker, name)
        send(broker, name, message)
        received = collector.get()
        assert received.message == message
        assert not received.redelivered
        send(broker, name, replace(received.message, properties={**received.message.properties, "more": 1}))
        again = collector.get().message
        assert again == replace(message, properties={**properties, "more": 1})
        assert again.properties["force"] is True

    def test_any_bytes_arrive_exactly(self, broker, name):
        large = random.Random(1).randbytes(3_000_000)
        sent = [b"", b"\x00", b"\xff\xfe not UTF-8", large, "é".encode() * 200_000]
        for text in (True, False):
            for body in sent:
                send(broker, name, Message(body, text=text))
        assert drain(broker, name) == sent * 2

    def test_a_property_with_half_a_character_does_not_stop_a_message(self, broker, name):
        send(broker, name, Message(b"x", {"reason": "bad \ud83d name"}))
        assert Collector(broker, name).get().message.properties["reason"].endswith(" name")

    def test_a_message_that_cannot_be_sent_fails_alone(self, broker, name):
        futures = [publish_future(broker, name, Message(b"x", {"value": value})) for value in (1, object(), 2)]
        errors = [future.exception(TIMEOUT_SECONDS) for future in futures]
        assert [type(error) for error in errors] == [type(None), BrokerError, type(None)]

    def test_messages_keep_their_order(self, broker, name):
        send(broker, name, *numbered(250))
        assert drain(broker, name) == numbered(250)

    def test_a_queue_may_have_an_unusual_name(self, broker, name):
        send(broker, f"{name} å%2F+x", b"odd")
        assert drain(broker, f"{name} å%2F+x") == [b"odd"]

    @pytest.mark.parametrize("bad", ["", "a\nb", "x" * 256, "\ud800"], ids=["empty", "line break", "long", "surrogate"])
    def test_an_impossible_queue_name_is_refused(self, broker, bad):
        assert "No queue can be named" in str(publish_future(broker, bad, Message(b"")).exception(TIMEOUT_SECONDS))
        with pytest.raises(BrokerError):
            broker.consume(bad, print, prefetch=1)

    def test_an_ack_removes_its_message_and_no_other(self, broker, name):
        send(broker, name, *numbered(8))
        collector = Collector(broker, name)
        deliveries = collector.take(8)
        for index in (6, 1, 0, 3):
            deliveries[index].ack()
        collector.consumer.close()
        assert sorted(drain(broker, name)) == [b"2", b"4", b"5", b"7"]

    def test_only_the_first_acknowledgement_counts(self, broker, name):
        send(broker, name, b"acked", b"held", b"later")
        collector = Collector(broker, name, prefetch=2)
        acked, _ = collector.take(2)
        acked.ack()
        acked.ack()
        later = collector.get()
        acked.ack()
        later.ack()
        collector.consumer.close()
        assert drain(broker, name) == [b"held"]

    def test_a_prefetched_message_outlives_many_restarts(self, target, connect, broker, name):
        broker.declare(name)
        send(broker, name, b"patient")
        for _ in range(25):
            instance = connect(target.url())
            Collector(instance, name).get()
            instance.close()
        assert drain(broker, name) == [b"patient"]

    def test_closing_sends_the_acknowledgements_and_returns_the_rest(self, target, connect, broker, name):
        send(broker, name, *numbered(300))
        other = connect(target.url())
        deliveries = Collector(other, name, prefetch=300).take(300)
        for delivery in deliveries[1:]:
            delivery.ack()
        other.close()
        assert deliveries[0].lost
        assert not other.connected
        deliveries[0].ack()
        assert drain(broker, name) == [b"0"]

    def test_a_killed_consumers_message_comes_back_marked(self, target, broker, name):
        send(broker, name, b"held")
        command = [sys.executable, "-c", HOLD_ONE_MESSAGE, target.url(), name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline() == b"held\n"
            collector = Collector(broker, name)
            collector.assert_empty()
            holder.kill()
        delivery = collector.get()
        assert delivery.message.body == b"held"
        assert delivery.redelivered or not target.marks_every_redelivery

    def test_prefetch_limits_the_unacknowledged_messages(self, broker, name):
        send(broker, name, *numbered(6))
        collector = Collector(broker, name, prefetch=3)
        deliveries = collector.take(3)
        collector.assert_empty()
        deliveries[1].ack()
        assert collector.get().message.body == b"3"
        collector.assert_empty()

    @pytest.mark.parametrize("prefetch", [1, 7])
    def test_parked_messages_make_room_and_stay_ours(self, broker, name, prefetch):
        send(broker, name, *numbered(50))
        collector = Collector(broker, name, prefetch=prefetch)
        parked = []
        for _ in range(30):
            parked.append(collector.get())
            parked[-1].park()
            parked[-1].park()
        assert bodies(parked + collector.take(prefetch)) == numbered(30 + prefetch)
        for delivery in parked[1:]:
            delivery.ack()
        collector.assert_empty()
        collector.consumer.close()
        assert set(drain(broker, name)) == {b"0", *numbered(50)[30:]}

    def test_thousands_of_messages_can_be_parked(self, broker, name):
        """Some brokers stop at 2,000 unacknowledged messages, unless the client asks for more."""
        send(broker, name, *numbered(5000))
        collector = Collector(broker, name, prefetch=100, max_bytes=1 << 20)
        parked = []
        for _ in range(5000):
            parked.append(collector.get())
            parked[-1].park()
        assert bodies(parked) == numbered(5000)

    def test_max_bytes_limits_the_unacknowledged_bodies_parked_ones_included(self, broker, name):
        sent = [body * 1000 for body in numbered(6)]
        send(broker, name, *sent)
        collector = Collector(broker, name, max_bytes=2500)
        held = collector.take(3)
        held[0].park()
        collector.assert_empty()
        held[0].ack()
        held.append(collector.get())
        collector.assert_empty()
        for delivery in held:
            delivery.ack()
        assert bodies(held + collector.take(2)) == sent

    def test_messages_over_max_bytes_come_singly_and_leave_the_rest_to_others(self, target, connect, broker, name):
        sent = [body * 1000 for body in numbered(4)]
        send(broker, name, *sent)
        collector = Collector(broker, name, max_bytes=10)
        collector.get().ack()
        assert collector.get().message.body == sent[1]
        collector.assert_empty()
        assert drain(connect(target.url()), name) == sent[2:]

    def test_small_messages_fill_the_prefetch_despite_max_bytes(self, broker, name):
        send(broker, name, *numbered(201))
        collector = Collector(broker, name, prefetch=200, max_bytes=1 << 20)
        assert bodies(collector.take(200)) == numbered(200)
        collector.assert_empty()

    def test_large_messages_that_follow_small_ones_stay_out_of_memory(self, target, connect, broker, name):
        large = [random.Random(seed).randbytes(500_000) for seed in range(40)]
        collector = Collector(broker, name, prefetch=100, max_bytes=1_000_000)
        send(broker, name, *numbered(100))
        for delivery in collector.take(100):
            delivery.ack()
        publisher = connect(target.url())
        tracemalloc.start()
        try:
            for body in large:
                send(publisher, name, body)
            held = collector.take(3)
            collector.assert_empty()
            held_bytes, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert held_bytes < sum(map(len, large)) / 4
        for body in large:
            delivery = held.pop(0) if held else collector.get()
            assert (delivery.message.body == body, delivery.redelivered) == (True, False)
            delivery.ack()

    def test_a_paused_consumer_leaves_messages_to_others(self, target, connect, broker, name):
        collector = Collector(broker, name)
        send(broker, name, b"before")
        held = collector.get()
        collector.consumer.pause()
        collector.assert_empty()
        send(broker, name, *numbered(5))
        held.ack()
        assert drain(connect(target.url()), name) == numbered(5)
        send(broker, name, b"after")
        collector.assert_empty()
        collector.consumer.resume()
        assert collector.get().message.body == b"after"

    def test_quick_pauses_lose_and_double_nothing(self, broker, name):
        send(broker, name, *numbered(100))
        collector = Collector(broker, name, prefetch=5)
        seen = []
        for _ in range(100):
            collector.consumer.pause()
            collector.consumer.resume()
            seen.append(collector.get())
            collector.consumer.pause()
            seen[-1].ack()
            collector.consumer.resume()
        assert bodies(seen) == numbered(100)

    def test_competing_consumers_get_each_message_once(self, target, connect, broker, name):
        seen = []

        def keep(delivery):
            seen.append(delivery.message.body)
            delivery.ack()

        for _ in range(2):
            connect(target.url()).consume(name, keep, prefetch=20)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda body: send(broker, name, body), numbered(200)))
        wait_for(lambda: len(seen) >= 200)
        assert sorted(seen) == sorted(numbered(200))

    def test_callbacks_may_publish_and_acknowledge(self, broker, name):
        def forward(delivery):
            publish_future(broker, f"{name}.out", delivery.message).add_done_callback(lambda _: delivery.ack())

        send(broker, name, *numbered(300))
        broker.consume(name, forward, prefetch=20)
        assert bodies(Collector(broker, f"{name}.out", prefetch=300).take(300)) == numbered(300)

    def test_a_callback_that_raises_costs_nothing(self, broker, name):
        called = threading.Semaphore(0)

        def fail(_):
            called.release()
            raise RuntimeError("a fault in the caller")

        send(broker, name, b"1", b"2")
        consumer = broker.consume(name, fail, prefetch=2)
        assert called.acquire(timeout=TIMEOUT_SECONDS)
        assert called.acquire(timeout=TIMEOUT_SECONDS)
        consumer.close()
        assert sorted(drain(broker, name)) == [b"1", b"2"]

    def test_depth_counts_the_messages_that_wait(self, target, broker, name):
        assert broker.depth(name) == (None if target.creates_queues_on_use else 0)
        broker.declare(name)
        send(broker, name, *numbered(5))
        broker.declare(name)
        Collector(broker, name, prefetch=2).take(2)
        wait_for(lambda: broker.depth(name) == (3 if target.reports_depth else None))

    def test_a_reply_reaches_whoever_waits(self, target, connect, broker, name):
        client = connect(target.url())
        replies = Collector(client, REPLY_PREFIX + name)
        send(client, name, Message(b"question", reply_to=REPLY_PREFIX + name))
        send(broker, Collector(broker, name).get().message.reply_to, b"answer")
        assert replies.get().message.body == b"answer"

    def test_a_reply_queue_goes_with_its_consumer(self, target, connect, broker, name):
        client = connect(target.url())
        Collector(client, REPLY_PREFIX + name)
        send(broker, REPLY_PREFIX + name, b"in time")
        client.close()
        assert not broker.depth(REPLY_PREFIX + name)
        error = publish_future(broker, REPLY_PREFIX + name, Message(b"late")).exception(TIMEOUT_SECONDS)
        if target.creates_queues_on_use:  # and the reply expires in it
            assert error is None
        else:
            assert isinstance(error, QueueGoneError)
            assert broker.depth(REPLY_PREFIX + name) == 0
        send(broker, name, b"others still work")

    @pytest.mark.parametrize("suffix", ["x,{}", "x::{}", "x" * 300], ids=["composite", "qualified", "long"])
    def test_a_reply_address_cannot_name_another_queue(self, broker, name, suffix):
        future = publish_future(broker, REPLY_PREFIX + suffix.format(name), Message(b"stray"))
        assert isinstance(future.exception(TIMEOUT_SECONDS), QueueGoneError)

    def test_a_subscription_may_come_before_the_connection(self, target, broker, name):
        send(broker, name, b"early")
        with open_broker(target.url()) as other:
            collector = Collector(other, name)
            assert isinstance(publish_future(other, name, Message(b"")).exception(0), BrokerUnavailableError)
            other.connect(TIMEOUT_SECONDS)
            assert collector.get().message.body == b"early"

    def test_a_closed_broker_refuses_at_once_and_leaves_no_thread(self, target, connect, name):
        before = set(threading.enumerate())
        broker = connect(target.url())
        collector = Collector(broker, name)
        last = publish_future(broker, name, Message(b"last"))
        broker.close()
        broker.close()
        collector.consumer.close()
        assert last.done()
        assert set(threading.enumerate()) <= before
        assert isinstance(publish_future(broker, name, Message(b"")).exception(0), BrokerUnavailableError)
        for call in (broker.declare, broker.depth):
            with pytest.raises(BrokerError):
                call(name)
        with pytest.raises(BrokerError):
            broker.connect(1)
