import threading

from docmill.app.read_ahead import read_ahead


def test_items_are_read_one_at_a_time_at_first():
    started = []

    def read(item):
        started.append(item)
        return item

    results = read_ahead(read, range(5), threads=2, ahead=4, serial_seconds=600)

    assert [(result(), len(started)) for _, result in results] == [(item, item + 1) for item in range(5)]


def test_a_slow_first_item_holds_up_the_others_only_for_that_time():
    last_is_read = threading.Event()

    def read(item):
        if item == 2:
            last_is_read.set()
        return item == 1 or last_is_read.wait(60)

    results = read_ahead(read, range(3), threads=2, ahead=4, serial_seconds=0.01)

    assert [(item, result()) for item, result in results] == [(0, True), (1, True), (2, True)]
