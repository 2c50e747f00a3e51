"""Keys that arrive in a burst, as they do over a slow link, act as if they had been typed one by one."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.command import CommandPalette
from textual.widget import Widget
from textual.widgets import Input


class KeyOrderApp(App[None], inherit_bindings=False):
    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._handle_key_fully(event)
        else:
            await super().on_event(event)

    async def _handle_key_fully(self, key: events.Key) -> None:
        """Let a key have its whole effect before the next one is read.

        Textual queues each key to the focused widget, so the letters after a `/` would reach the pane as commands
        before the search dialog had opened.
        """
        self.app_focus = True
        if key.key in ("pageup", "pagedown") and isinstance(self.screen, CommandPalette):
            return  # Textual raises a KeyError if the palette's list has not been laid out
        active = self.screen.active_bindings.get(key.key)
        if not (active and await self.run_action(active.binding.action, active.node)):
            await super().on_event(key)
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                if not self.screen.is_mounted:
                    await _drain(self.screen)
                if isinstance(self.focused, Input):
                    await _drain(self.focused)

    def pop_screen(self) -> AwaitComplete:
        """The command palette closes itself twice if escape follows enter at once."""
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()


async def _drain(widget: Widget) -> None:
    """Wait until a widget has handled the messages that are in its queue."""
    if widget.call_later((done := asyncio.Event()).set):
        await done.wait()
