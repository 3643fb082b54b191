import pytest

from systems import crowd


@pytest.fixture
def no_pictures(monkeypatch):
    """They take most of a short run's time, and the tests with child processes compare them."""

    class Blank:
        def savefig(self, path, **_):
            path.write_bytes(b"")

    monkeypatch.setattr(crowd.Result, "figure", lambda _: Blank())
