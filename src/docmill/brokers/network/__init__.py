"""What AMQP 1.0 and 0-9-1 share: the thread, sockets, TLS, failover, and subscriptions that outlive connections.

`NetworkBroker` runs an event loop on its own thread. Each protocol supplies a `Connection` and a `DeliveryStream`,
and its client library only turns frames into bytes and back. So both get the same TLS checks and the same
reconnection, and all the frames from one pass of the event loop go out in one write.
"""
