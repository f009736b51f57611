"""Watching the desktop app in a browser."""

import re
import time

PATIENCE = 240  # seconds: enough to compile the kernels on a busy machine
ESCAPE = re.compile(r"\x1b\[[?\d;]*[$ ]?[a-zA-Z]")


class Window:
    """A page, and the text that it has been sent. Its terminal is a canvas, which holds no text."""

    def __init__(self, page):
        self.page, self.frames, self.requests, self.errors = page, [], [], []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("websocket", self.listen)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(error))

    def listen(self, socket):
        frames = self.frames = []
        socket.on("framereceived", lambda frame: frames.append(frame.decode()))

    def wait_for(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, text := ESCAPE.sub("", "".join(self.frames))):
            assert time.monotonic() < deadline, text[-3000:]
            self.page.wait_for_timeout(200)
