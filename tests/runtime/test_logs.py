import datetime
import os
import time

from docmill.runtime.logs import _Sink


def test_processes_that_share_a_file_roll_it_once_a_day_and_keep_thirty(tmp_path):
    path, today = tmp_path / "a.log", datetime.date.today()
    day = lambda ago: tmp_path / f"a.{today - datetime.timedelta(days=ago)}.log"  # noqa: E731
    other = tmp_path / "b.2001-01-01.log"
    with (tmp_path / "stdout").open("w") as stream:
        sinks = [_Sink(stream.fileno(), path) for _ in range(2)]
        for old in (day(30), day(31), other):
            old.touch()
        sinks[0].msg("yesterday")
        noon = time.mktime((today - datetime.timedelta(days=1)).timetuple()) + 12 * 3600
        os.utime(path, (noon, noon))
        for sink in sinks:
            sink._rolls_at = 0
            sink.msg("today")

    assert (day(1).read_text(), path.read_text()) == ("yesterday\n", "today\ntoday\n")
    assert [old.exists() for old in (day(30), day(31), other)] == [True, False, True]
