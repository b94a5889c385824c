"""One tab of Chromium, driven through the DevTools protocol on a pipe."""

import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    "--disable-features=BackForwardCache",  # which would restore a page that kept nothing itself
)
PATIENCE_SECONDS = 120


@contextmanager
def open_tab(profile):
    names = ("chromium", "chromium-browser", "google-chrome")
    browser = next(filter(None, map(shutil.which, names)), None)
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    sandbox = ["--no-sandbox"] * (os.geteuid() == 0)
    # Chromium reads descriptor 3 and writes descriptor 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 1>&2', "sh", browser, *FLAGS, *sandbox]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


class Tab:
    def __init__(self, process):
        self._process, self._unread, self._session, self._events = process, b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")

    def open(self, page, fragment="", width=1200, scheme="light"):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[preference])
        for url in ("about:blank", page.as_uri() + fragment):  # a new fragment alone loads nothing
            with self.loading():
                self.call("Page.navigate", url=url)

    def run(self, body):
        """What a function with this body returns."""
        answer = self.call(
            "Runtime.evaluate", expression=f"(() => {{{body}}})()", returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def point_at(self, selector, *then):
        place = self._place_of(selector)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for action in then:
            self.call("Input.dispatchMouseEvent", type=action, button="left", clickCount=1, **place)

    def tap(self, selector, beside=0):
        """With a finger, so many pixels below it."""
        place = self._place_of(selector)
        finger = {**place, "y": place["y"] + beside}
        for action, points in (("touchStart", [finger]), ("touchEnd", [])):
            self.call("Input.dispatchTouchEvent", type=action, touchPoints=points)

    def _place_of(self, selector):
        return self.run(f"""
          const element = document.querySelector({json.dumps(selector)});
          element.scrollIntoView({{block: "center"}});
          const box = element.getClientRects()[0];
          return {{x: box.x + box.width / 2, y: box.y + box.height / 2}};
        """)

    def follow(self, selector):
        with self.loading():
            self.point_at(selector, "mousePressed", "mouseReleased")

    @contextmanager
    def loading(self):
        self._events.clear()
        yield
        while "Page.loadEventFired" not in self._events:
            self._receive()

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self._receive()):
            pass
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        pipe = self._process.stdout
        while b"\0" not in self._unread:
            more = select.select([pipe], [], [], PATIENCE_SECONDS)[0] and pipe.read(2**16)
            assert more, "Chromium has ended, or does not answer"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        self._events.append(message.get("method"))
        return message
