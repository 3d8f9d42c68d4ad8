import pytest

from docmill import Action, BulkDocumentWorker, Chain, ConfigError, DocumentWorker, TransientError
from docmill.runtime.loading import load_worker
from docmill.testing import document, run
from tests.runtime.workers import Tag


class Count(BulkDocumentWorker):
    def process_documents(self, batch):
        for each in list(batch):
            each.field("BATCH").set(str(batch.current_size))

    def process_document(self, document):
        raise AssertionError


class Refuse(DocumentWorker):
    def process_document(self, document):
        document.add_failure("REFUSED", "No.")


class Raise(DocumentWorker):
    def process_document(self, document):
        raise ValueError("No.")


def tag(text, **options):
    return Action(Tag, settings={"tag": text}, **options)


def test_each_action_sees_the_changes_before_it_and_chains_nest():
    chain = Chain(tag("a"), Chain(tag("b", when={"TAGS": "a"}), tag("c", when={"TAGS": ["x", "y"]})), tag("d"))
    direct = document()
    chain.process_document(direct)

    assert run(chain, document())[0].document.field("TAGS").values == ["a", "b", "d"]
    assert direct.field("TAGS").values == ["a", "b", "d"]
    assert isinstance(chain, DocumentWorker)


def test_a_bulk_action_keeps_its_batches_and_gets_only_the_documents_that_match():
    documents = [document({"WANTED": "yes"} if number % 2 else {}) for number in range(6)]
    results = run(Chain(Count, Action(Count, when=lambda each: each.field("WANTED"))), documents)

    assert [result.document.field("BATCH").values for result in results] == [["6"], ["3"]] * 3


def test_a_bulk_action_after_a_single_one_gets_whole_batches():
    results = run(Chain(tag("a"), Count), [document() for _ in range(50)])

    assert {result.document.field("BATCH").values[0] for result in results} == {"50"}


@pytest.mark.parametrize(("failing", "code"), [(Refuse, "REFUSED"), (Raise, "WORKER_ERROR")])
@pytest.mark.parametrize(("rule", "tags"), [("stop", ["a"]), ("continue", ["a", "b"])])
def test_the_rule_for_failures(failing, code, rule, tags):
    [result] = run(Chain(tag("a"), Action(failing, on_failure=rule), tag("b")), document())

    assert result.document.field("TAGS").values == tags
    assert [failure.id for failure in result.failures] == [code]


def test_a_retry_starts_the_chain_afresh():
    errors = [TransientError()]

    class Once(DocumentWorker):
        def process_document(self, document):
            if errors:
                raise errors.pop()

    [result] = run(Chain(tag("a"), Once), document())

    assert (result.tries, result.document.field("TAGS").values) == (2, ["a"])


def test_a_toml_file_declares_the_same_chain(tmp_path):
    path = tmp_path / "chain.toml"
    action = '[[action]]\r\nworker = "tests.runtime.workers:Tag"\r\n'
    text = f'{action}settings.tag = "å"\r\n{action}when = {{TAGS = false}}\r\n{action}when = {{TAGS = true}}\r\n'
    path.write_text(text, encoding="utf-8-sig", newline="")

    assert run(load_worker(str(path)), document())[0].document.field("TAGS").values == ["å", "tag"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[action]", "must be TOML"),
        ("[action]", r"one \[\[action\]\] table"),
        ("[[action]]", "action 1: An action needs either"),
        ('[[action]]\nqeue = "a"', "'qeue' is unknown"),
        ('[[action]]\nqueue = "a"\nwhen = "A"', "when must be a table"),
        ('[[action]]\nqueue = "a"\nwhen.A = 1', "condition on 'A'"),
        ('[[action]]\nqueue = "a"\non_failure = "skip"', "stop"),
        ('[[action]]\nworker = "no_such_module:A"', "no module 'no_such_module'"),
        ('[[action]]\nworker = "json:Nothing"', "has no 'Nothing'"),
        ('[[action]]\nworker = "json:JSONDecoder"', "is not a worker"),
    ],
)
def test_a_bad_toml_file_is_refused_with_the_cause(tmp_path, text, words):
    (tmp_path / "chain.toml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        load_worker(str(tmp_path / "chain.toml"))


class Reset(DocumentWorker):
    def process_document(self, document):
        document.field("DRAFT").set("yes")
        document.reset()


class EditFamily(DocumentWorker):
    process_subdocuments = False

    def process_document(self, document):
        for child in document.subdocuments[:1]:
            child.delete()
        document.add_subdocument("new").field("A").add(b"bytes")
        document.add_subdocument("newer").add_failure("ODD", "Odd.")
        document.response.custom_data["edited"] = "yes"


class Stamped(Chain):
    def process_document(self, document):
        super().process_document(document)
        document.field("STAMP").set("yes")


def calling(chain):
    class Caller(DocumentWorker):
        process_subdocuments = False

        def process_document(self, document):
            chain.process_document(document)

    return Caller


def described(each):
    fields = {field.name: field.raw_values for field in each.fields}
    return fields, [failure.id for failure in each.failures], [described(child) for child in each.subdocuments]


@pytest.mark.parametrize(
    "actions",
    [
        [Action(Raise, on_failure="continue"), tag("a")],
        [tag("a"), Raise, tag("b")],
        [tag("a"), Action(Raise, on_failure="continue")],
        [Refuse, tag("a")],
        [tag("a"), Reset],
        [Action(EditFamily, on_failure="continue"), tag("a"), EditFamily, tag("b")],
    ],
)
def test_a_chain_gives_the_same_result_served_and_called(actions):
    [served] = run(Chain(*actions), document({"TAGS": "old"}))
    [called] = run(calling(Chain(*actions)), document({"TAGS": "old"}))

    assert described(called.document) == described(served.document)
    assert called.document.response == served.document.response


def test_a_subclass_that_overrides_process_document_runs_as_one_worker_and_its_actions_get_their_settings():
    [result] = run(Chain(Stamped(Tag), Reset), document(), settings={"tag": "given"})

    assert described(result.document)[0] == {"TAGS": ["given"], "STAMP": ["yes"]}


class PassOn(DocumentWorker):
    def process_document(self, document):
        document.field("SEEN").add(" ".join(document.custom_data[key] for key in "abc"))
        document.response.custom_data |= {"b": "response", "c": "response"}


def test_an_action_sees_the_tasks_custom_data_then_the_responses_then_its_own():
    chain = Chain(PassOn, Action(PassOn, name="second", custom_data={"c": "own"}), Action(PassOn, name="third"))
    called = document(custom_data=dict.fromkeys("abc", "task"))
    [served] = run(chain, called)
    chain.process_document(called)
    expected = ["task task task", "task response own", "task response response"]
    assert served.document.field("SEEN").values == called.field("SEEN").values == expected
    with pytest.raises(ConfigError, match="in quotes"):
        Action(PassOn, custom_data={"a": 1})
