"""Throw-away ActiveMQ Artemis and ActiveMQ Classic brokers, from Maven Central, with AMQP 1.0 on loopback."""

from pathlib import Path

from tests.support.java import classpath, compile_java, java_command
from tests.support.servers import HOST, Server, speaks_amqp


class JavaBroker(Server):
    """A broker that a small Java program in jvm/ starts."""

    main_class: str
    jars: tuple[str, ...]
    login = "docmill:docmill-test-only"

    @property
    def url(self):
        return f"amqp://{self.login}@{HOST}:{self.port}"

    def _install(self):
        source = Path(__file__).with_name("jvm") / f"{self.main_class}.java"
        self._class_path = compile_java([source], classpath(*self.jars))

    def _launch(self):
        command = java_command(self._class_path, self.main_class, f"{HOST}:{self.port}", *self.login.split(":"))
        self._spawn(command, {})

    def _ready(self):
        return speaks_amqp(self.port)


class Artemis(JavaBroker):
    """ActiveMQ Artemis."""

    package = "artemis"
    main_class = "ArtemisServer"
    jars = ("org.apache.artemis:artemis-amqp-protocol:2.57.0", "org.apache.artemis:artemis-server:2.57.0")


class Classic(JavaBroker):
    """ActiveMQ Classic."""

    package = "activemq"
    main_class = "ClassicServer"
    jars = tuple(f"org.apache.activemq:activemq-{part}:6.2.10" for part in ("amqp", "kahadb-store"))
