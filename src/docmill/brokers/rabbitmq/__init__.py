"""RabbitMQ over AMQP 0-9-1, with pika as the codec. The four frames that every message causes are encoded here."""
