"""Describes a call as it runs."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from lanewise import _native
from lanewise._fuse.source import name_of, user_line

_MOST_PLANS = 6
_MOST_LINES = 40


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count} {noun}{'' if count == 1 else plural}"


def _with_repeats(counts: Counter[str]) -> list[str]:
    return [text if count == 1 else f"{text}, {count} times" for text, count in counts.items()]


def _shortened(lines: list[str], most: int, noun: str = "more line") -> list[str]:
    return (
        lines if len(lines) <= most else [*lines[:most], f"... {_counted(len(lines) - most, noun)}"]
    )


class Log:
    """The extension calls the first four methods."""

    def __init__(self) -> None:
        #: The line of each call on the tape.
        self._lines: dict[int, str] = {}
        self._plans: Counter[str] = Counter()
        self._interruptions: Counter[str] = Counter()
        self._notes: Counter[str] = Counter()

    def called(self, count: int, notes: list[str]) -> None:
        """The tape has got its `count`-th call."""
        line = self._lines[count - 1] = user_line()
        self._notes.update(f"{note} at {line}" for note in notes)

    def sources(self, calls: list[int]) -> str:
        """Return the text for a pass that does these calls of the tape."""
        lines = dict.fromkeys(self._lines[call] for call in calls if call in self._lines)
        return "".join(f"\n  # {line}" for line in _shortened(list(lines), 8))

    def ran(self, plan: str) -> None:
        self._plans[plan] += 1

    def interrupted(self, cause: Any, reason: str | None) -> None:
        why = f", as {reason}" if reason else ""
        self._interruptions[f"not fused{why}: {name_of(cause)} at {user_line()}"] += 1

    def text(self, name: str) -> str:
        """Return what `explain` does."""
        interruptions = _shortened(_with_repeats(self._interruptions), _MOST_LINES)
        if not self._plans:
            why = (
                f"it has no operation on {_native.SMALLEST_FUSED_WORK} elements or more that fuses"
            )
            return "\n".join([f"{name} runs in plain NumPy: {why}", *interruptions])
        sections = []
        for number, (plan, count) in enumerate(self._plans.items(), 1):
            first, *rest = plan.splitlines()
            if self._plans.total() > 1:
                first = f"plan {number}, run {_counted(count, 'time')}: {first}"
            sections.append("\n".join([first, *_shortened(rest, _MOST_LINES)]))
        if self._plans.total() > 1:
            passes = sum(len(re.findall(r"(?m)^pass \d", plan)) for plan in self._plans.elements())
            sections.insert(0, f"{passes} passes in {_counted(len(self._plans), 'plan')}")
        sections = _shortened(sections, _MOST_PLANS + 1, "more plan")
        return "\n".join([*sections, *interruptions, *_shortened(list(self._notes), _MOST_LINES)])
