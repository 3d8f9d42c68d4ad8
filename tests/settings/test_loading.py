from dataclasses import dataclass
from pathlib import Path

import pytest

from docmill import Action, Chain, ConfigError, DocumentWorker
from docmill.core.chain import actions_of
from docmill.settings.caf import read_caf_environment
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import load
from docmill.settings.workers import worker_settings
from tests.runtime.workers import Tag, TagSettings


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(content):
        (tmp_path / "config.properties").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(None)

    return save


@pytest.mark.parametrize(
    "content",
    [
        "input_queue=kö\nretry_limit=3\n",
        "\ufeffinput_queue=kö\r\nretry_limit=3",
        "  input_queue = kö \t\rretry_limit : 3\u00a0\r\routput_queue=\r",
        "! comment\ninput_queue k\\u00f6\nretry_limit=\\\n   3\n",
        "# Köer, in Latin-1\n".encode("latin-1") + "input_queue=kö\nretry_limit=3".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, content):
    config = saved(content)

    assert (config.values, config.warnings) == ({"input_queue": "kö", "retry_limit": "3"}, [])
    assert (config.settings.retry_limit, config.settings.dead_letter_queue) == (3, "kö.dead")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("input_queue=a".encode("utf-16"), "Save it as UTF-8"),
        ("input_queue=kö".encode("latin-1"), "'input_queue' is not UTF-8"),
        ("temp_dir=C:\\users", "escape"),
        ("retry_limit=3 # a few", "retry_limit"),
        ("retry_limit=-1", "retry_limit"),
        ("retry_limit=1.000", "retry_limit: write a whole number with no separator"),
        ("http_port=8.000", "http_port: write a whole number with no separator"),
        ("document_timeout_seconds=nan", "document_timeout_seconds"),
        ('input_queue="a"', "input_queue: write the queue's name alone"),
        ("input_queue=a\nerror_queue=a", "error_queue is the same as input_queue"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(saved, content, words):
    with pytest.raises(ConfigError, match=words) as refusal:
        saved(content)

    assert str(refusal.value).count("Setting ") <= 1


@dataclass
class ArchiveSettings:
    folder: Path | None = None
    limit: int = 0
    label: str = ""


class Archive(DocumentWorker):
    settings: ArchiveSettings

    def process_document(self, document):
        pass


def archive_settings(config):
    return worker_settings(Archive, config)(actions_of(Archive)[0])


def test_a_tilde_in_a_path_is_the_home_folder(saved, monkeypatch):
    monkeypatch.setenv("HOME", "/home/user")
    config = saved("data_dir=~/data\nlog_file=~/a.log\ntemp_dir=~\nworker.folder=~/w\nworker.label=~")

    assert (config.settings.data_dir, config.settings.log_file) == (Path("/home/user/data"), "/home/user/a.log")
    assert config.parse(ExtractorSettings).temp_dir == Path("/home/user")
    assert archive_settings(config) == ArchiveSettings(Path("/home/user/w"), label="~")


def test_a_point_that_may_group_thousands_never_passes_in_silence(saved):
    with pytest.raises(ConfigError, match=r"worker\.limit: write a whole number"):
        archive_settings(saved("worker.limit=10.000"))
    with pytest.raises(ConfigError, match="CAF_WORKER_MAX_BATCH_SIZE: write a whole number"):
        read_caf_environment({"CAF_WORKER_MAX_BATCH_SIZE": "1.000"})
    config = saved("document_timeout_seconds=1.200\nocr_timeout_seconds=0.500\nretry_limit=3.0")
    assert config.warnings == ["'document_timeout_seconds' is read as 1.2. Write thousands with no separator."]
    assert config.settings.retry_limit == 3


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(ConfigError, match="No such file"):
        load(tmp_path / "missing.properties")


def test_a_variable_wins_and_a_doubtful_key_gets_a_warning_without_its_value(saved, monkeypatch):
    monkeypatch.setenv("DOCMILL_RETRY_LIMIT", "5")
    monkeypatch.setenv("DOCMILL_BROKER", "amqp://user:s3cret@host")
    config = saved("retry_limit=3\nretry_limit=4\ns3_secretkey=s3cret\ns3cretTail\nlog_level=WARN")

    assert (config.settings.retry_limit, config.settings.log_level) == (5, "warning")
    assert config.embedded_queue
    said = " ".join(config.warnings)
    assert all(words in said for words in ("more than once", "is s3_secret_key", "is broker_url"))
    assert "s3cret" not in said


def test_a_workers_keys_reach_every_action_or_the_one_named(saved, monkeypatch):
    monkeypatch.setenv("DOCMILL_WORKER_SECOND_ONE_TAG", "named")
    config = saved('worker.tag=all\nworker.more=["x"]\nworker.tga=typo')
    chain = Chain(Tag, Action(Tag, name="second-one", settings={"tag": "declared"}))
    settings = worker_settings(chain, config)

    assert [settings(action) for action in actions_of(chain)] == [
        TagSettings("all", ["x"]),
        TagSettings("named", ["x"]),
    ]
    assert config.warnings == ["'worker.tga' is not a setting, and is ignored. The nearest known one is worker.tag."]
