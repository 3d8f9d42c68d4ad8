"""What AMQP 1.0 and 0-9-1 share: the thread, sockets, TLS, failover, and subscriptions that outlive connections.

Each protocol supplies a `Connection` and a `Feed`. Its client library only turns frames into bytes and back, so
both get the same TLS checks and the same reconnection, and everything that gathers in one turn is one write.
"""
