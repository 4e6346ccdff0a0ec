import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# A background job ignores these, and so would the commands that the tests stop with them.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and clips."""
    if not os.environ.get("AAMTRACK_DATA"):
        pytest.skip("needs AAMTRACK_DATA")
    return Path(os.environ["AAMTRACK_DATA"]).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests on real data belong to the slow tier."""
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
