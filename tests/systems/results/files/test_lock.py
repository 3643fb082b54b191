from concurrent.futures import ThreadPoolExecutor

from systems.results.files.lock import Lock


def test_a_lock_is_held_once_in_a_process_and_only_its_holder_frees_it(tmp_path):
    first, second, third = (Lock(tmp_path / ".lock", yields=False) for _ in range(3))
    assert first.acquire() and first.acquire()
    assert not second.acquire()
    second.release()
    assert not third.acquire()
    first.release()
    assert third.acquire()


def test_an_abandoned_run_gives_way_for_good_but_not_to_another_thread(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    abandoned, resumed = Lock(tmp_path / ".lock"), Lock(tmp_path / "link/.lock")
    assert abandoned.acquire()
    with ThreadPoolExecutor(1) as other:
        assert not other.submit(Lock(tmp_path / ".lock").acquire).result()
        assert resumed.acquire()
        abandoned.release()
        assert not other.submit(Lock(tmp_path / ".lock").acquire).result()
    resumed.release()
    assert not abandoned.acquire()
