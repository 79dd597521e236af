"""The display's refresh rate, through XR_FB_display_refresh_rate."""

from __future__ import annotations

import xr

from .results import OptionalFeature
from .runtime import REFRESH_RATE, Runtime


class RefreshRate:
    """The rates that a headset offers [Hz], which are none if its runtime has no such choice."""

    def __init__(self, runtime: Runtime) -> None:
        self._session, self._feature = runtime.session, OptionalFeature("a refresh rate")
        self.offered: tuple[float, ...] = ()
        self._asked_for = 0.0
        if REFRESH_RATE in runtime.extensions:
            with self._feature.attempt():
                self.offered = tuple(map(float, xr.enumerate_display_refresh_rates_fb(self._session)))

    def ask_for(self, rate: float) -> None:
        """Ask for a rate, unless it was the last one or this headset does not have it."""
        if rate != self._asked_for and rate in self.offered:
            self._asked_for = rate
            with self._feature.attempt():
                xr.request_display_refresh_rate_fb(self._session, rate)
