import json
import sys

import numpy as np
import pytest
from shapely import from_wkt

from systems import crowd
from tests.systems.venues import bottleneck, trajectories, two_rooms

parquet = pytest.importorskip("pyarrow.parquet")


def venue(kind):
    return bottleneck(1.2, 30, output={"format": kind, "report": False})


def test_parquet_holds_what_sqlite_holds(tmp_path, monkeypatch):
    monkeypatch.setattr("systems.results.files.parquet.ROWS_A_PART", 1000)
    simulation = crowd.Simulation(venue("parquet"), out=tmp_path)
    simulation.advance(5)
    assert parquet.read_table(tmp_path / "trajectories.parquet").num_rows >= 1000, "it is readable as the run goes"
    simulation.run()
    table = parquet.read_table(tmp_path / "trajectories.parquet")
    assert len(list((tmp_path / "trajectories.parquet").iterdir())) > 2
    assert table.column_names == ["frame", "id", "pos_x", "pos_y", "ori_x", "ori_y"]
    assert json.loads(table.schema.metadata[b"fps"]) == 10
    assert from_wkt(table.schema.metadata[b"wkt"].decode()).equals(two_rooms(1.2)[0])

    crowd.Simulation(venue("sqlite"), out=tmp_path, overwrite=True).run()
    assert not (tmp_path / "trajectories.parquet").exists()
    rows = trajectories(tmp_path)
    assert np.array_equal(np.column_stack(table.columns), rows[np.lexsort((rows[:, 1], rows[:, 0]))])


def test_without_pyarrow_the_extra_is_named_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(crowd.ScenarioError, match=r'output.format: Parquet needs pyarrow.*pip install "\.\[tables\]"'):
        crowd.Simulation(venue("parquet"), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
