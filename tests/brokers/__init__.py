import pytest

pytest.register_assert_rewrite("tests.brokers.contract", "tests.brokers.network_contract", "tests.brokers.helpers")
