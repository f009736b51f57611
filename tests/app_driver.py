"""Driving the app in tests, as a person would: by keys, reading the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.events import Key
from textual.widgets import Input

from fasttext_explorer.cli.launching import make_app

QUICK = ("-dim", 16, "-epoch", 4, "-bucket", 5000, "-thread", 1)
PATIENCE = 300  # seconds; a first compile on a loaded machine is slow


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.state = pilot, pilot.app, pilot.app.state

    @property
    def screen(self):
        """The text that is on the screen."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def told(self):
        """The messages that are showing, which the screen wraps."""
        return " ".join(notification.message for notification in self.app._notifications)

    async def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition():
            assert not self.app.faults, self.app.faults
            assert time.monotonic() < deadline, f"Gave up waiting. The screen:\n{self.screen}"
            await asyncio.sleep(0.02)

    async def settle(self):
        """Wait until every question that a view has asked is answered and drawn."""
        while True:
            await self.pilot.pause(0)
            self.app.sync()
            if not self.app.jobs.running:
                return await self.pilot.pause(0)
            await self.until(lambda: not self.app.jobs.running)

    async def trained(self):
        await self.until(lambda: self.state.runs and not any(r.active for r in self.state.runs))
        await self.settle()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def tab(self, number):
        """Switch tabs. A text box would take the number, so leave it first."""
        if isinstance(self.app.focused, Input):
            await self.press("escape")
        await self.press(number)

    async def write(self, text):
        """Send the keys of `text` all at once, as a fast typist does."""
        await self.burst(*text)

    async def burst(self, *keys):
        for key in keys:
            self.app.post_message(
                Key("space" if key == " " else key, key if len(key) == 1 else None)
            )
        await self.pilot.pause()
        await self.settle()

    async def type(self, text):
        """Put `text` in place of what the focused box holds."""
        self.app.focused.value = text
        await self.settle()

    async def see(self, text):
        await self.settle()
        await self.until(lambda: text in self.screen, patience=20)


@asynccontextmanager
async def running(*argv, size=(120, 36), wait=True):
    """Run `fasttext-explore ARGV`. With `wait`, yield once its files are trained or opened."""
    app = make_app([str(word) for word in argv])
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await (driver.trained() if wait and argv else pilot.pause())
        yield driver
    if app.faults:
        raise app.faults[0]
