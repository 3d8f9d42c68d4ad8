"""The files in deploy/ agree with each other, and with the service that they start."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tomllib
import urllib.request
from unittest import mock

import pytest
import yaml

from docmill.app.boost import EXTRACTOR, load_settings
from docmill.core.queue_names import backlog_queue
from docmill.runtime.loading import load_worker
from docmill.runtime.plan import plan_actions, prefetch_for
from docmill.settings.workers import worker_settings
from tests.support import PROJECT
from tests.support.running import DOCMILL, wait_for
from tests.support.servers import PACKAGES, free_port, kill_group, spawn

DEPLOY = PROJECT / "deploy"
COMPOSE = yaml.safe_load(re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (DEPLOY / "compose.yaml").read_text()))["services"]
POD = yaml.safe_load((DEPLOY / "kubernetes/deployment.yaml").read_text())["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]
MAIN_PROCESS_MB = 1024


def megabytes(quantity):
    return 1024 * int(quantity.removesuffix("Gi"))


def instructions(name):
    return re.findall(rf"^{name} (.*)", (DEPLOY / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)


IMAGE = dict(word.split("=", 1) for word in shlex.split(*instructions("ENV")) if word.startswith("DOCMILL_"))


def settings_in(variables):
    with mock.patch.dict(os.environ, IMAGE | variables):
        config, extractor = load_settings(None)
    assert config.warnings == []
    return config, extractor


@pytest.fixture
def in_kubernetes():
    """With the Secret that the guide tells to make."""
    secret = re.findall(r"--from-literal=(DOCMILL_\w+)='(.*?)'", (PROJECT / "docs/how-to/deploying.md").read_text())
    settings = re.findall(r"^(\w+)=(.*)", (DEPLOY / "kubernetes/settings.env").read_text(), re.MULTILINE)
    return settings_in(dict(settings + secret))[0]


def test_the_build_gets_every_file_that_it_needs():
    copied = {name for line in instructions("COPY") if not line.startswith("--") for name in line.split()[:-1]}
    assert copied == set(re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE))
    assert [name for name in copied if not (PROJECT / name).exists()] == []
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    assert {project["readme"], *project["license-files"], *(path.name for path in PROJECT.glob("hatch_*.py"))} <= copied
    (image,) = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())["images"]
    assert COMPOSE["docmill"]["image"] == f"docmill:{image['newTag']}" == f"docmill:{project['version']}"


def test_nothing_runs_as_root():
    user = POD["securityContext"]
    assert instructions("USER") == [f"{user['runAsUser']}:{user['runAsGroup']}"]
    assert user["runAsUser"] > 0


def test_compose_gives_the_service_the_keys_of_its_servers_and_opens_only_loopback():
    config, extractor = settings_in(COMPOSE["docmill"]["environment"])
    broker, store = COMPOSE["rabbitmq"]["environment"], COMPOSE["minio"]["environment"]
    assert config.broker_url == "amqp://{RABBITMQ_DEFAULT_USER}:{RABBITMQ_DEFAULT_PASS}@rabbitmq:5672".format(**broker)
    keys = [key.get_secret_value() for key in (extractor.s3_access_key, extractor.s3_secret_key)]
    assert keys == [store["MINIO_ROOT_USER"], store["MINIO_ROOT_PASSWORD"]]
    assert {port.split(":")[0] for service in COMPOSE.values() for port in service["ports"]} == {"127.0.0.1"}
    assert int(COMPOSE["docmill"]["stop_grace_period"].removesuffix("s")) >= config.settings.stop_timeout_seconds + 10


def test_the_pods_limits_leave_room_for_the_settings(in_kubernetes):
    settings, limits = in_kubernetes.settings, CONTAINER["resources"]["limits"]
    assert CONTAINER["ports"] == [{"name": "http", "containerPort": settings.http_port}]
    assert POD["terminationGracePeriodSeconds"] >= settings.stop_timeout_seconds + 10
    children = 2 * int(limits["cpu"])  # One for parsing and one for OCR.
    assert megabytes(limits["memory"]) >= children * settings.memory_limit_mb + MAIN_PROCESS_MB


def test_the_pod_requests_the_memory_that_the_sizing_guide_asks_for():
    guide = " ".join((PROJECT / "docs/reference/operating.md").read_text().split())
    found = re.search(r"Allow ([\d.]+) GB of memory for each core that does OCR, and ([\d.]+) GB", guide)
    requests = CONTAINER["resources"]["requests"]
    assert megabytes(requests["memory"]) >= 1024 * (float(found[1]) * int(requests["cpu"]) + float(found[2]))


def test_the_manifests_and_the_docs_allow_the_same_time_for_a_stop():
    seconds = POD["terminationGracePeriodSeconds"]
    assert COMPOSE["docmill"]["stop_grace_period"] == f"{seconds}s"
    assert f"Allow {seconds} seconds for a stop" in (PROJECT / "docs/how-to/deploying.md").read_text()


def test_keda_has_no_option_that_only_counts_when_scaling_from_zero():
    _, scaled = yaml.safe_load_all((DEPLOY / "kubernetes/scaling.yaml").read_text())
    assert scaled["spec"]["minReplicaCount"] >= 1
    assert {"pollingInterval", "cooldownPeriod"}.isdisjoint(scaled["spec"])


def test_compose_runs_the_minio_package_that_the_tests_run():
    assert f" {PACKAGES['minio']} " in COMPOSE["minio"]["build"]["dockerfile_inline"]


def test_the_readme_the_makefile_and_the_image_agree_with_requires_python():
    allowed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["requires-python"]
    lowest, excluded = map(int, re.fullmatch(r">=3\.(\d+),<3\.(\d+)", allowed).groups())
    for name in ("README.md", "Makefile"):
        assert f"Python 3.{lowest} to 3.{excluded - 1}" in (PROJECT / name).read_text()
    for image in instructions("FROM"):
        assert lowest <= int(re.match(r"python:3\.(\d+)", image)[1]) < excluded


def test_keda_counts_both_queues_in_what_a_pod_holds(in_kubernetes):
    _, scaled = yaml.safe_load_all((DEPLOY / "kubernetes/scaling.yaml").read_text())
    targets = {each["metadata"]["queueName"]: int(each["metadata"]["value"]) for each in scaled["spec"]["triggers"]}
    queue = in_kubernetes.settings.input_queue
    worker, policy = load_worker(EXTRACTOR), in_kubernetes.settings
    window = prefetch_for(plan_actions(worker, policy, worker_settings(worker, in_kubernetes)), policy)
    assert targets == {queue: window, backlog_queue(queue): window // 2}


def test_the_probes_pass_and_sigterm_ends_the_images_command(tmp_path):
    port, log = free_port(), tmp_path / "log"
    here = {"DOCMILL_HTTP_HOST": "127.0.0.1", "DOCMILL_HTTP_PORT": str(port), "HOME": "/nonexistent"}
    environment = {**os.environ, **IMAGE, **here}
    assert json.loads(*instructions("CMD")) == CONTAINER["args"]
    _, *check = json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])

    def healthy():
        return subprocess.run([sys.executable, *check], env=environment, capture_output=True).returncode == 0

    assert not healthy()
    process = spawn([DOCMILL, *CONTAINER["args"]], environment, log, tmp_path)
    try:
        wait_for(lambda: process.poll() is not None or healthy())
        assert process.poll() is None, log.read_text()
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{CONTAINER[probe]['httpGet']['path']}") as response:
                assert response.status == 200
        process.send_signal(signal.SIGTERM)
        assert process.wait(POD["terminationGracePeriodSeconds"]) == 0
    finally:
        kill_group(process)
