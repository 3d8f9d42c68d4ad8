import pytest

from docmill import DocmillError
from docmill.testing import run
from docmill.testing.caf import caf_case
from tests.wire.caf.workers import FollowsOrders

CASE = """\
inputData:
  task:
    fields:
      DO: [{data: "set:ID:007"}, {data: "fail:ODD:no"}]
      DAY: [{data: 2020-01-01}, {data: null}]
    customData: {strict: no}
expectedOutputData:
  result:
    fieldChanges:
      ID: {action: replace, values: [{data: 007, encoding: utf8}]}
    failures: [{failureId: ODD, failureMessage: no, failureStack: Java's}]
"""


@pytest.mark.parametrize("saved", [CASE.encode(), CASE.replace("\n", "\r\n").encode("utf-8-sig")], ids=["clean", "bom"])
def test_a_test_case_is_read_as_jackson_reads_it(tmp_path, saved):
    (tmp_path / "a.testcase").write_bytes(saved)
    case = caf_case(tmp_path / "a.testcase")
    assert case.document.field("DAY").values == ["2020-01-01", ""]
    assert case.document.custom_data == {"strict": "no"}
    case.check(*run(FollowsOrders, case.document))


@pytest.mark.parametrize("order", ["add:ID:007", "set:ID:7", "child:c"])
def test_another_result_fails_the_check(tmp_path, order):
    (tmp_path / "a.testcase").write_text(CASE.replace("set:ID:007", order))
    case = caf_case(tmp_path / "a.testcase")
    (result,) = run(FollowsOrders, case.document)
    with pytest.raises(AssertionError, match=r"expects|cannot carry"):
        case.check(result)


def test_a_task_file_has_its_log_replayed_and_cannot_pass_a_check(tmp_path):
    (tmp_path / "a.json").write_text('{"changeLog": [{"changes": [{"setReference": {"value": "a"}}]}]}')
    case = caf_case(tmp_path / "a.json")
    assert case.document.reference == "a"
    with pytest.raises(DocmillError, match="expects no result"):
        case.check(*run(FollowsOrders, case.document))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: [", "line 1"),
        ("", "no document"),
        ("[{}, {}]", "several"),
        ("feilds: {}", "feilds"),
        ("scripts: [{script: x}]", "caf_scripts=run"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(DocmillError, match=rf"(?s)a\.yaml.*{cause}"):
        caf_case(tmp_path / "a.yaml")
