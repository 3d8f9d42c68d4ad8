"""One-page PDFs over HTTP from 16 clients: `docmill http` beside Tika's parsers in a minimal server, both warmed up."""

import http.client
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks import inputs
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
MIN_WORDS = 20
HEADERS = {"Accept": "text/plain", "X-Tika-OCRskipOcr": "true"}  # The peer has OCR off too.


def commands(port):
    tika = compile_java([Path(__file__).with_name("peers") / "TikaHttp.java"], classpath(*TIKA))
    return {
        "docmill": [DOCMILL, "http", "--port", str(port)],
        "Tika": java_command(tika, "TikaHttp", port, options=()),
    }


def file_sets(folder):
    """Real files have fonts and images to parse. The smallest PDF measures little but the cost of a request."""
    one_page = [path.read_bytes() for path in inputs.digital_pdfs(folder) if inputs.page_count(path) == 1]
    smallest = {"A generated invoice of 2 kB": [invoice_pdf(str(number)) for number in range(CLIENTS)]}
    return ({f"The corpus's {len(one_page)} one-page PDFs": one_page} if one_page else {}) | smallest


def requests_per_second(port, pdfs, count):
    def send(client):
        with closing(http.client.HTTPConnection(HOST, port, timeout=120)) as connection:
            for pdf in islice(cycle(pdfs), client, client + count // CLIENTS):
                connection.request("PUT", "/tika", pdf, HEADERS)
                response = connection.getresponse()
                text = response.read()
                assert response.status == 200 and len(text.split()) > MIN_WORDS, text

    started = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(send, range(CLIENTS)))
    return count // CLIENTS * CLIENTS / (time.monotonic() - started)


def median_rates(ports, pdfs):
    for port in ports:
        requests_per_second(port, pdfs, max(scaled(WARM_UP_REQUESTS), CLIENTS))
    rates = {port: [] for port in ports}
    for _ in range(rounds(5)):
        for port in ports:
            rates[port].append(requests_per_second(port, pdfs, max(scaled(REQUESTS), CLIENTS)))
    return map(statistics.median, rates.values())


def main():
    print(processor())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports = {"docmill": free_port(), "Tika": free_port()}
        for name, port in ports.items():
            stack.callback(kill_group, spawn(commands(port)[name], os.environ, folder / f"{name}.log", folder))
            wait_for(lambda port=port: fetch(port, "/tika")[0] == 200)
        print("| Requests a second | docmill | Tika | Ratio |\n|---|--:|--:|--:|")
        for title, pdfs in file_sets(folder).items():
            ours, theirs = median_rates(ports.values(), pdfs)
            print(f"| {title} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f}× |")


if __name__ == "__main__":
    main()
