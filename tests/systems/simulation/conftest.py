import pytest

from systems import crowd


class _Blank:
    def savefig(self, path, **_):
        path.write_bytes(b"")


def _without_pictures():
    """They take most of a short run's time, and the tests with child processes compare them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crowd.Result, "figure", lambda _: _Blank())
        yield


no_pictures = pytest.fixture(_without_pictures, name="no_pictures")
no_pictures_in_module = pytest.fixture(_without_pictures, scope="module", name="no_pictures_in_module")
