"""Dramatiq acknowledges after the actor returns. Each thread has a channel that waits for its confirm."""

import json
import os

import dramatiq
import pika
from dramatiq.brokers.rabbitmq import RabbitmqBroker
from dramatiq.middleware import Retries

_PERSISTENT = pika.BasicProperties(delivery_mode=2)
_OUTPUT = os.environ["DOCMILL_OUTPUT_QUEUE"]


class QuorumBroker(RabbitmqBroker):
    """Declares quorum queues, as the other contenders do."""

    def _build_queue_arguments(self, queue_name):
        return {"x-queue-type": "quorum"}


broker = QuorumBroker(url=os.environ["AMQP_URL"], confirm_delivery=True, middleware=[Retries()])
dramatiq.set_broker(broker)


@dramatiq.actor(queue_name=os.environ["DOCMILL_INPUT_QUEUE"])
def nothing(document):
    result = json.dumps({"reference": document["reference"], "changes": [], "failures": []})
    broker.channel.basic_publish("", _OUTPUT, result, _PERSISTENT)
