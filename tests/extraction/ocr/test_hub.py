"""`docmill fetch-models`, against a mock of the model hub."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import onnx
import pytest
import yaml

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.engines import choose_engine
from docmill.extraction.ocr.model_files import original_models
from tests.support.files import image_file
from tests.support.running import docmill

REPOSITORY = "Maker/PP-OCRv6_small_rec_onnx"
COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves the files of one repository, and notes each request."""

    def do_GET(self):
        files = self.server.files
        path = self.path.partition("?")[0]
        self.server.requests.append(path)
        api = f"/api/models/{REPOSITORY}"
        name = path.removeprefix(f"/{REPOSITORY}/resolve/{COMMIT}/")
        if path in (f"{api}/revision/main", f"{api}/revision/v2"):
            siblings = [{"rfilename": name} for name in files]
            self.reply(200, json.dumps({"id": REPOSITORY, "sha": COMMIT, "siblings": siblings}).encode())
        elif path == f"{api}/tree/{COMMIT}":
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)} for name, data in files.items()
            ]
            self.reply(200, json.dumps(tree).encode())
        elif name in files:
            self.reply(200, files[name])
        else:
            self.reply(404, b"{}")

    do_HEAD = do_GET

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", f'"{digest(body)}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub():
    """The recognizer is laid out as PaddlePaddle exports one, with its characters in a file beside it."""
    model = onnx.load(original_models()[1])
    characters = next(entry.value for entry in model.metadata_props if entry.key == "character").splitlines()
    model.ClearField("metadata_props")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        server.files = {
            "inference.onnx": model.SerializeToString(),
            "inference.yml": yaml.dump({"PostProcess": {"character_dict": characters}}).encode(),
            "setup.py": b"raise SystemExit",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "client"))
    monkeypatch.delenv("HF_TOKEN", raising=False)

    def run(repository):
        config = tmp_path / "config.properties"
        config.write_text(f"ocr_model_repository={repository}\nocr_model_dir={tmp_path / 'models'}\n")
        return docmill("fetch-models", "--config", config)

    return run


def test_a_repository_is_fetched_by_the_command_and_then_read_from_disk(read, hub, fetch, tmp_path):
    repository = f"{REPOSITORY}@v2"
    with pytest.raises(ConfigError, match="Run: docmill fetch-models"):
        choose_engine(model_repository=repository, model_dir=tmp_path / "models")
    assert hub.requests == []

    done = fetch(repository)
    assert done.returncode == 0, done.stderr
    assert hub.requests[0].endswith("/revision/v2")
    assert not list(tmp_path.rglob("setup.py"))

    hub.requests.clear()
    result = read(image_file("Total due 13.45"), ocr_model_repository=repository, ocr_model_dir=tmp_path / "models")
    assert (result.text, hub.requests) == ("Total due 13.45\n", [])

    del hub.files["inference.onnx"]
    done = fetch(repository)
    assert done.returncode == 2
    assert "must hold one recognizer" in done.stderr
    assert len(list((tmp_path / "models").rglob("inference.onnx"))) == 1  # The earlier download is kept.


def test_a_repository_that_the_hub_lacks_is_named_and_leaves_nothing(fetch, tmp_path):
    done = fetch("Maker/missing_rec")
    assert done.returncode == 1
    assert "Maker/missing_rec could not be fetched" in done.stderr
    assert list((tmp_path / "models").iterdir()) == []
