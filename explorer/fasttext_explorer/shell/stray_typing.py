"""Detecting a sentence typed outside a text box, so that its letters do not run as commands."""

from textual.events import Key

MISSES = 2  # characters in a row that are no command
PAUSE_SECONDS = 0.7  # that ends a run of typing


class StrayTyping:
    def __init__(self) -> None:
        self._misses, self._last_time = 0, 0.0

    @property
    def is_active(self) -> bool:
        return self._misses >= MISSES

    def ignores(self, key: Key, is_command: bool) -> bool:
        """Follow each key, and say whether it is part of such a sentence."""
        is_text = key.is_printable or (self.is_active and key.key in ("enter", "backspace"))
        if not is_text or key.time > self._last_time + PAUSE_SECONDS:
            self._misses = 0
        self._last_time = key.time
        if key.is_printable and not self.is_active:
            self._misses = 0 if is_command else self._misses + 1
        return self.is_active
