"""AMQP 1.0, as JMS clients speak it, on Qpid Proton's protocol engine.

We call the engine's C functions. Proton's Python objects cost several times the CPU for each message, and free
their C objects on whichever thread drops them.
"""
