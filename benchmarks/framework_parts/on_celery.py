"""Celery with late acknowledgements and confirms, and without the result backend, events and remote control."""

import os

from celery import Celery
from kombu import Queue

_OUTPUT = os.environ["DOCMILL_OUTPUT_QUEUE"]

app = Celery(broker=os.environ["AMQP_URL"])
app.conf.update(
    broker_transport_options={"confirm_publish": True},
    broker_pool_limit=100,
    task_queues=[Queue(os.environ["DOCMILL_INPUT_QUEUE"], queue_arguments={"x-queue-type": "quorum"})],
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    task_ignore_result=True,
    worker_enable_remote_control=False,
)


@app.task(name="nothing")
def nothing(document):
    result = {"reference": document["reference"], "changes": [], "failures": []}
    with app.producer_or_acquire() as producer:
        producer.publish(result, exchange="", routing_key=_OUTPUT, delivery_mode=2)
