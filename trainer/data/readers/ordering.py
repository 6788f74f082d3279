"""Puts the messages of a file's chats in order of time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trainer.data.readers import times
from trainer.data.readers.source import Source
from trainer.errors import InputError


class Timeline(NamedTuple):
    order: np.ndarray  # The messages' positions: chat by chat, oldest first.
    seconds: np.ndarray  # Their times, as they came. NaN where there is none.


@dataclass
class TimeColumn:
    """Where a file's times come from, and how far they can be trusted."""

    source: Source
    date_order: str
    name: str = "time"
    is_guess: bool = False  # Only its content says that it holds the messages' times.
    is_sorted: bool = False  # The format writes oldest first, so times serve only to find silences.

    def timeline(self, written: list[str], chats: np.ndarray) -> Timeline:
        """`chats` numbers each message's chat, and never decreases."""
        if self.date_order not in ("auto", *times.DATE_ORDERS):
            orders = ", ".join(times.DATE_ORDERS)
            raise InputError(f"{self.source.key('date_order')} must be auto, {orders}.")
        readings = self._readings(written)
        if self.is_sorted:
            return Timeline(np.arange(len(written)), readings[0])
        order, *others = (self._order(seconds, chats) for seconds in readings)
        for other in others:
            if (differences := np.flatnonzero(order != other)).size:
                raise self.source.error(
                    f"{self.name!r} has dates such as {written[order[differences[0]]]!r}, and the "
                    "order of the messages depends on which number is the day. Add "
                    f"{self.source.override(date_order='dmy')} if the day comes first, or "
                    f"{self.source.override(date_order='mdy')} if the month does."
                )
        return Timeline(order, readings[0])

    def _readings(self, written: list[str]) -> list[np.ndarray]:
        """The times under each date order that fits best, the most closely spaced first."""
        orders = [self.date_order]
        if self.date_order == "auto":
            orders = list(times.DATE_ORDERS[: 3 if self.is_sorted else 2])
            if not any(map(times.has_numeric_date, written)):
                orders = orders[:1]
        filled = np.array(list(map(bool, written)), bool)
        readings = [
            np.fromiter((times.seconds(time, order) if time else np.nan for time in written), float)
            for order in orders
        ]
        faults = [np.flatnonzero(filled & np.isnan(seconds)) for seconds in readings]
        fewest = min(faults, key=len)
        if fewest.size and not self.is_sorted:
            raise self._refusal(f"holds {written[fewest[0]][:60]!r}, which is not read as a time")
        best = [r for r, fault in zip(readings, faults, strict=True) if len(fault) == len(fewest)]
        return sorted(best, key=lambda seconds: np.nansum(np.abs(np.diff(seconds))))

    def _order(self, seconds: np.ndarray, chats: np.ndarray) -> np.ndarray:
        positions = np.arange(len(seconds))
        starts = np.diff(chats, prepend=-1) > 0
        # A message with no time stays behind the one before it.
        latest = np.maximum.accumulate(np.where(starts | ~np.isnan(seconds), positions, 0))
        keys = np.nan_to_num(seconds[latest], nan=-np.inf, neginf=-np.inf)
        vague = np.bincount(chats, ~(seconds > times.EARLIEST_WITH_YEAR))[chats] > 0
        # In a newest-first chat, messages of the same minute are newest first too. A chat whose
        # own times do not tell runs as the rest of the file does.
        steps = np.where(starts | vague, 0, np.sign(np.diff(seconds, prepend=0)))
        trends = np.bincount(chats, steps)
        backwards = (np.where(trends == 0, trends.sum(), trends)[chats] < 0) & ~vague
        order = np.lexsort([np.where(backwards, -positions, positions), keys, chats])
        if self.is_guess and (order != positions).any():
            raise self.source.error(
                f"{self.name!r} holds times that are not in the order of the rows. Add "
                f"{self.source.override(time_column=self.name)} if they are when the messages "
                f"were sent. {self._keep_order()}"
            )
        if (vague & (order != positions)).any():
            raise self._refusal("is out of order, and some of its times are empty or have no year")
        return order

    def _refusal(self, problem: str) -> InputError:
        return self.source.error(
            f"{self.name!r} {problem}. Write every time in one way, as in 2024-03-01 09:00. "
            + self._keep_order()
        )

    def _keep_order(self) -> str:
        flag = self.source.override(time_column="none")
        return f"Only if the messages are already oldest first, {flag} leaves them as they are."
