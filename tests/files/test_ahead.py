import threading

import pytest

from aamtrack.batch.ahead import ahead


@pytest.mark.parametrize("depth", [1, 2, 6, 128])
def test_items_come_in_order_and_then_the_error(depth):
    made, taken = [], []

    def items():
        for number in range(500):
            made.append(number)
            yield number
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        for number in ahead(items(), depth, lambda: None):
            taken.append(number)
            assert len(made) - len(taken) <= depth
    assert taken == list(range(500))


def test_a_stop_does_not_wait_for_an_item():
    busy, release = threading.Event(), threading.Event()

    def items():
        busy.set()
        yield release.wait()

    def check():
        if busy.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        next(ahead(items(), 4, check))
    release.set()
