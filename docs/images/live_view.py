"""Makes live-view.png in a real JupyterLab: `python -m docs.images.live_view`. It needs what the browser tests need."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.systems.view import browsers

ARENA = Path(__file__).parents[2] / "systems/demo/arena.toml"
SHOW = f"""\
import numpy as np
from systems import crowd, view
simulation = crowd.Simulation(crowd.Scenario.load({str(ARENA)!r}))
simulation.advance(14)
shown = view.live(simulation, playing=False)
shown"""
LOOK = """\
shown.camera = (-25, 8, 45, 44)
nearest = np.hypot(*(simulation.positions() - (9, 27)).T).argmin()
shown.selected = simulation.entities(simulation.ids()[nearest])[0]"""

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        browsers.jupyterlab(Path(folder)) as address,
        browsers.chromium() as browser,
    ):
        notebook = browsers.Notebook(browsers.new_page(browser, 1100, 1000), address("test.ipynb"))
        shown = notebook.show(SHOW)
        notebook.run(LOOK)
        expect(shown.locator(".jostle-inspector")).to_contain_text("Person")
        notebook.page.wait_for_timeout(1000)  # The camera glides.
        shown.screenshot(path=Path(__file__).with_name("live-view.png"))
