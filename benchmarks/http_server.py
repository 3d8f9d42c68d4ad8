"""One-page PDFs over HTTP from 16 clients: `docmill http` beside Tika's parsers in a minimal server, both warmed up."""

import http.client
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.choosing import rounds, scaled
from benchmarks.machine import processor
from tests.support.files import invoice_pdf
from tests.support.java import classpath, compile_java, java_command
from tests.support.running import DOCMILL, fetch, wait_for
from tests.support.servers import HOST, free_port, kill_group, spawn

TIKA = ("org.apache.tika:tika-core:3.3.3", "org.apache.tika:tika-parsers-standard-package:3.3.3")
CLIENTS = 16
REQUESTS = 1600
WARM_UP_REQUESTS = 8000  # Java's compiler needs thousands of requests to reach its full speed.
HEADERS = {"Accept": "text/plain"}


def commands(port):
    tika = compile_java([Path(__file__).with_name("peers") / "TikaHttp.java"], classpath(*TIKA))
    return {
        "docmill": [DOCMILL, "http", "--port", str(port)],
        "Tika": java_command(tika, "TikaHttp", port, options=()),
    }


def requests_per_second(port, count):
    pdfs = [invoice_pdf(str(number)) for number in range(CLIENTS)]

    def send(pdf):
        with closing(http.client.HTTPConnection(HOST, port, timeout=120)) as connection:
            for _ in range(count // CLIENTS):
                connection.request("PUT", "/tika", pdf, HEADERS)
                response = connection.getresponse()
                text = response.read()
                assert response.status == 200 and b"Total" in text, text

    started = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(send, pdfs))
    return count // CLIENTS * CLIENTS / (time.monotonic() - started)


def main():
    print(processor())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports = {"docmill": free_port(), "Tika": free_port()}
        for name, port in ports.items():
            stack.callback(kill_group, spawn(commands(port)[name], os.environ, folder / f"{name}.log", folder))
            wait_for(lambda port=port: fetch(port, "/tika")[0] == 200)
            requests_per_second(port, max(scaled(WARM_UP_REQUESTS), CLIENTS))
        rates = {name: [] for name in ports}
        for _ in range(rounds(5)):
            for name, port in ports.items():
                rates[name].append(requests_per_second(port, max(scaled(REQUESTS), CLIENTS)))
    print("| | Requests a second | Against Tika |\n|---|--:|--:|")
    for name, measured in rates.items():
        rate = statistics.median(measured)
        print(f"| {name} | {rate:.0f} | {rate / statistics.median(rates['Tika']):.2f}× |")


if __name__ == "__main__":
    main()
