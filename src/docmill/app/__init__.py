"""Builds brokers, stores and services from the settings."""
