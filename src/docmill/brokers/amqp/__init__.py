"""AMQP 1.0, as JMS clients speak it, on Qpid Proton's protocol engine.

We call the engine's C functions. Proton's Python objects cost more CPU for each message (see
benchmarks/amqp_clients.py), and free their C objects on whichever thread drops them.
"""
