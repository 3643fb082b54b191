"""Firefox as Mozilla builds it, which Playwright cannot drive. With no screen it has no WebGL."""

import contextlib
import io
import socket

import numpy as np
from marionette_driver import By
from marionette_driver.errors import UnknownException
from marionette_driver.marionette import Marionette
from PIL import Image

from tests.systems.view.browsers import PATIENCE, installed, until


@contextlib.contextmanager
def firefox(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"workspace": str(folder), "gecko_log": str(folder / "firefox.log"), "startup_timeout": PATIENCE}
    driver = Marionette(port=port, bin=installed("firefox-esr", "firefox"), headless=True, **options)
    try:
        driver.start_session({"timeouts": {"script": 1000 * PATIENCE}})
        driver.set_window_rect(width=1100, height=1000)
        yield FirefoxPage(driver)
    finally:
        driver.cleanup()


class FirefoxPage:
    """What `Notebook` needs of a Playwright page, and a mouse."""

    def __init__(self, driver):
        self._driver = driver

    def goto(self, address):
        self._driver.navigate("about:blank")
        self._driver.navigate(address)

    def evaluate(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)

    def wait_for_function(self, expression):
        until(lambda: self.evaluate(f"() => {expression}"))

    def text(self, selector):
        """What can be seen of it."""
        return "".join(each.text for each in self._driver.find_elements(By.CSS_SELECTOR, selector))

    def press(self, selector):
        self._driver.find_element(By.CSS_SELECTOR, selector).click()

    def pixels(self):
        return np.asarray(Image.open(io.BytesIO(until(self._screenshot))).convert("RGB"))

    def _screenshot(self):
        """Firefox refuses while the stage has no size, as it may while the page is laid out again."""
        with contextlib.suppress(UnknownException):
            return self._driver.screenshot(self._driver.find_element(By.CSS_SELECTOR, ".jostle-stage"), format="binary")

    def _on_the_page(self, x, y):
        box = self.evaluate("() => document.querySelector('.jostle-stage').getBoundingClientRect().toJSON()")
        return round(box["x"] + x), round(box["y"] + y)

    def click(self, x, y):
        mouse = self._driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*self._on_the_page(x, y)).click().perform()

    def wheel(self, x, y, pixels):
        self._driver.actions.sequence("wheel", "wheel").scroll(*self._on_the_page(x, y), 0, pixels).perform()
