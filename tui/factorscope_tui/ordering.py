"""Keys that come in a burst, as they do over a slow link, act as if they had been typed one by one."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.widgets import Input


class OrderlyApp(App[None], inherit_bindings=False):
    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._press(event)
        else:
            await super().on_event(event)

    async def _press(self, key: events.Key) -> None:
        """Each key has had its whole effect before the next is looked at.

        Left to Textual, the keys after a `/` would reach the pane as commands.
        """
        self.app_focus = True
        if not (await self._check_bindings(key.key, priority=True) or await self._check_bindings(key.key)):
            await super().on_event(key)
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self.screen._mounted_event.wait()
                if isinstance(box := self.focused, Input) and box.call_later((typed := asyncio.Event()).set):
                    await typed.wait()

    def pop_screen(self) -> AwaitComplete:
        """The palette closes itself twice if escape comes hard on the heels of enter."""
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()
