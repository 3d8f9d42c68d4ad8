"""Envelope version 4, through the message class of the last framework that has it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.interop.caf.java_worker import FRAMEWORK
from tests.support.java import classpath, compile_java, java_command
from tests.wire.caf.in_process import changes, deliver
from tests.wire.caf.messages import orders, values

pytestmark = pytest.mark.interop


def test_java_sends_what_we_read_and_reads_what_we_send():
    jars = os.pathsep.join([classpath("com.github.workerframework:worker-api:6.0.0-1107"), classpath(*FRAMEWORK)])
    class_path = compile_java([Path(__file__).with_name("Version4.java")], jars)

    def java(mode, data):
        command = java_command(class_path, "Version4", mode)
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout

    request = java("send", json.dumps({"document": orders("add:F:é😀")}).encode())
    (reply,) = deliver(request)["w-out"]
    read = json.loads(java("read", reply.body))
    assert json.loads(request)["version"] == read["version"] == 4
    assert read == json.loads(reply.body)
    assert changes(read) == [{"addFields": {"F": values("é😀")}}]
