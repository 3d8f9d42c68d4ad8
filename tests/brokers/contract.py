"""What every broker promises. An adapter inherits these tests and supplies the fixture `site`."""

import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError, QueueGoneError
from docmill.core.queue_names import REPLY_PREFIX
from tests.brokers.rig import PATIENCE_SECONDS, Inbox, WithBrokers, bodies, numbered, remaining, send
from tests.support.running import wait_for

HOLDER = """
import sys
from docmill.brokers import open_broker
broker = open_broker(sys.argv[1])
broker.connect(30)
broker.consume(sys.argv[2], lambda delivery: print("held", flush=True), prefetch=1)
sys.stdin.read()
"""


class Contract(WithBrokers):
    def test_names_its_product(self, site, broker):
        assert broker.connected
        assert site.product in broker.product

    def test_a_message_keeps_all_its_parts_when_published_again(self, broker, name):
        properties = {"tenantUUID": "Växjö ☃", "empty": "", "tries": 3, "big": -(2**40), "share": 0.25, "force": True}
        message = Message('{"ö": 1}'.encode(), properties, True, "id-å", "answers å/1", "application/json", 7)
        inbox = Inbox(broker, name)
        send(broker, name, message)
        received = inbox.get()
        assert received.message == message
        assert not received.redelivered
        send(broker, name, replace(received.message, properties={**received.message.properties, "more": 1}))
        again = inbox.get().message
        assert again == replace(message, properties={**properties, "more": 1})
        assert again.properties["force"] is True

    def test_any_bytes_arrive_exactly(self, broker, name):
        large = random.Random(1).randbytes(3_000_000)
        sent = [b"", b"\x00", b"\xff\xfe not UTF-8", large, "é".encode() * 200_000]
        for text in (True, False):
            for body in sent:
                send(broker, name, Message(body, text=text))
        assert remaining(broker, name) == sent * 2

    def test_a_property_with_half_a_character_does_not_stop_a_message(self, broker, name):
        send(broker, name, Message(b"x", {"reason": "bad \ud83d name"}))
        assert Inbox(broker, name).get().message.properties["reason"].endswith(" name")

    def test_a_message_that_cannot_be_sent_fails_alone(self, broker, name):
        futures = [publish_future(broker, name, Message(b"x", {"value": value})) for value in (1, object(), 2)]
        errors = [future.exception(PATIENCE_SECONDS) for future in futures]
        assert [type(error) for error in errors] == [type(None), BrokerError, type(None)]

    def test_messages_keep_their_order(self, broker, name):
        send(broker, name, *numbered(250))
        assert remaining(broker, name) == numbered(250)

    def test_a_queue_may_have_an_unusual_name(self, broker, name):
        send(broker, f"{name} å%2F+x", b"odd")
        assert remaining(broker, f"{name} å%2F+x") == [b"odd"]

    @pytest.mark.parametrize("bad", ["", "a\nb", "x" * 256, "\ud800"], ids=["empty", "line break", "long", "surrogate"])
    def test_an_impossible_queue_name_is_refused(self, broker, bad):
        assert "No queue can be named" in str(publish_future(broker, bad, Message(b"")).exception(PATIENCE_SECONDS))
        with pytest.raises(BrokerError):
            broker.consume(bad, print, prefetch=1)

    def test_an_ack_removes_its_message_and_no_other(self, broker, name):
        send(broker, name, *numbered(8))
        inbox = Inbox(broker, name)
        deliveries = inbox.take(8)
        for index in (6, 1, 0, 3):
            deliveries[index].ack()
        inbox.consumer.close()
        assert sorted(remaining(broker, name)) == [b"2", b"4", b"5", b"7"]

    def test_only_the_first_settlement_counts(self, broker, name):
        send(broker, name, b"acked", b"released")
        inbox = Inbox(broker, name)
        acked, released = inbox.take(2)
        acked.ack(), acked.release(), acked.ack()
        released.release(), released.ack()
        assert inbox.get().message.body == b"released"
        released.ack()
        inbox.consumer.close()
        assert remaining(broker, name) == [b"released"]

    def test_a_message_outlives_many_releases(self, broker, name):
        send(broker, name, b"stubborn")
        inbox = Inbox(broker, name)
        for _ in range(25):
            inbox.get().release()
        assert inbox.get().message.body == b"stubborn"

    def test_a_prefetched_message_outlives_many_restarts(self, site, connect, broker, name):
        send(broker, name, b"patient")
        for _ in range(25):
            instance = connect(site.url())
            Inbox(instance, name).get()
            instance.close()
        assert remaining(broker, name) == [b"patient"]

    def test_closing_sends_the_settlements_and_returns_the_rest(self, site, connect, broker, name):
        send(broker, name, *numbered(300))
        other = connect(site.url())
        deliveries = Inbox(other, name, prefetch=300).take(300)
        for delivery in deliveries[1:]:
            delivery.ack()
        other.close()
        assert deliveries[0].lost
        assert not other.connected
        deliveries[0].ack()
        assert remaining(broker, name) == [b"0"]

    def test_a_killed_holders_message_comes_back_marked(self, site, broker, name):
        send(broker, name, b"held")
        command = [sys.executable, "-c", HOLDER, site.url(), name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline() == b"held\n"
            inbox = Inbox(broker, name)
            inbox.assert_quiet()
            holder.kill()
        delivery = inbox.get()
        assert delivery.message.body == b"held"
        assert delivery.redelivered or not site.marks_every_redelivery

    def test_prefetch_limits_the_messages_in_hand(self, broker, name):
        send(broker, name, *numbered(6))
        inbox = Inbox(broker, name, prefetch=3)
        deliveries = inbox.take(3)
        inbox.assert_quiet()
        deliveries[1].ack()
        assert inbox.get().message.body == b"3"
        inbox.assert_quiet()

    @pytest.mark.parametrize("prefetch", [1, 7])
    def test_parked_messages_make_room_and_stay_ours(self, broker, name, prefetch):
        send(broker, name, *numbered(50))
        inbox, parked = Inbox(broker, name, prefetch=prefetch), []
        for _ in range(30):
            parked.append(inbox.get())
            parked[-1].park(), parked[-1].park()
        assert bodies(parked + inbox.take(prefetch)) == numbered(30 + prefetch)
        for delivery in parked[1:]:
            delivery.ack()
        inbox.assert_quiet()
        inbox.consumer.close()
        assert set(remaining(broker, name)) == {b"0", *numbered(50)[30:]}

    def test_a_paused_consumer_leaves_messages_to_others(self, site, connect, broker, name):
        inbox = Inbox(broker, name)
        send(broker, name, b"before")
        held = inbox.get()
        inbox.consumer.pause()
        inbox.assert_quiet()
        send(broker, name, *numbered(5))
        held.ack()
        assert remaining(connect(site.url()), name) == numbered(5)
        send(broker, name, b"after")
        inbox.assert_quiet()
        inbox.consumer.resume()
        assert inbox.get().message.body == b"after"

    def test_quick_pauses_lose_and_double_nothing(self, broker, name):
        send(broker, name, *numbered(100))
        inbox, seen = Inbox(broker, name, prefetch=5), []
        for _ in range(100):
            inbox.consumer.pause()
            inbox.consumer.resume()
            seen.append(inbox.get())
            inbox.consumer.pause()
            seen[-1].ack()
            inbox.consumer.resume()
        assert bodies(seen) == numbered(100)

    def test_competing_consumers_get_each_message_once(self, site, connect, broker, name):
        seen = []

        def keep(delivery):
            seen.append(delivery.message.body)
            delivery.ack()

        for _ in range(2):
            connect(site.url()).consume(name, keep, prefetch=20)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda body: send(broker, name, body), numbered(200)))
        wait_for(lambda: len(seen) >= 200)
        assert sorted(seen) == sorted(numbered(200))

    def test_callbacks_may_publish_and_settle(self, broker, name):
        def forward(delivery):
            publish_future(broker, f"{name}.out", delivery.message).add_done_callback(lambda _: delivery.ack())

        send(broker, name, *numbered(300))
        broker.consume(name, forward, prefetch=20)
        assert bodies(Inbox(broker, f"{name}.out", prefetch=300).take(300)) == numbered(300)

    def test_a_callback_that_raises_costs_nothing(self, broker, name):
        called = threading.Semaphore(0)

        def fail(_):
            called.release()
            raise RuntimeError("a fault in the caller")

        send(broker, name, b"1", b"2")
        consumer = broker.consume(name, fail, prefetch=2)
        assert called.acquire(timeout=PATIENCE_SECONDS)
        assert called.acquire(timeout=PATIENCE_SECONDS)
        consumer.close()
        assert sorted(remaining(broker, name)) == [b"1", b"2"]

    def test_depth_counts_the_messages_that_wait(self, site, broker, name):
        assert broker.depth(name) == (None if site.makes_any_queue else 0)
        broker.declare(name)
        send(broker, name, *numbered(5))
        broker.declare(name)
        Inbox(broker, name, prefetch=2).take(2)
        wait_for(lambda: broker.depth(name) == (3 if site.tells_depth else None))

    def test_a_reply_reaches_whoever_waits(self, site, connect, broker, name):
        asker = connect(site.url())
        replies = Inbox(asker, REPLY_PREFIX + name)
        send(asker, name, Message(b"question", reply_to=REPLY_PREFIX + name))
        send(broker, Inbox(broker, name).get().message.reply_to, b"answer")
        assert replies.get().message.body == b"answer"

    def test_a_reply_queue_goes_with_its_consumer(self, site, connect, broker, name):
        asker = connect(site.url())
        Inbox(asker, REPLY_PREFIX + name)
        send(broker, REPLY_PREFIX + name, b"in time")
        asker.close()
        assert not broker.depth(REPLY_PREFIX + name)
        error = publish_future(broker, REPLY_PREFIX + name, Message(b"late")).exception(PATIENCE_SECONDS)
        if site.makes_any_queue:  # and the reply expires in it
            assert error is None
        else:
            assert isinstance(error, QueueGoneError)
            assert broker.depth(REPLY_PREFIX + name) == 0
        send(broker, name, b"others still work")

    @pytest.mark.parametrize("suffix", ["x,{}", "x::{}", "x" * 300], ids=["composite", "qualified", "long"])
    def test_a_reply_address_cannot_name_another_queue(self, broker, name, suffix):
        future = publish_future(broker, REPLY_PREFIX + suffix.format(name), Message(b"stray"))
        assert isinstance(future.exception(PATIENCE_SECONDS), QueueGoneError)

    def test_a_subscription_may_come_before_the_connection(self, site, broker, name):
        send(broker, name, b"early")
        with open_broker(site.url()) as other:
            inbox = Inbox(other, name)
            assert isinstance(publish_future(other, name, Message(b"")).exception(0), BrokerError)
            other.connect(PATIENCE_SECONDS)
            assert inbox.get().message.body == b"early"

    def test_a_closed_broker_refuses_at_once_and_leaves_no_thread(self, site, connect, name):
        before = set(threading.enumerate())
        broker = connect(site.url())
        inbox = Inbox(broker, name)
        last = publish_future(broker, name, Message(b"last"))
        broker.close(), broker.close(), inbox.consumer.close()
        assert last.done()
        assert set(threading.enumerate()) <= before
        assert isinstance(publish_future(broker, name, Message(b"")).exception(0), BrokerError)
        for call in (broker.declare, broker.depth):
            with pytest.raises(BrokerError):
                call(name)
        with pytest.raises(BrokerError):
            broker.connect(1)
