"""Times written as text, such as 15min, T6 or day 3."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.cells import is_number, to_numbers
from sigssm.data.roles import words
from sigssm.errors import InputError

_UNITS = {  # seconds, and spellings
    "s": (1, "seconds?|secs?"),
    "min": (60, "minutes?|mins?|mpi|['\N{PRIME}\N{RIGHT SINGLE QUOTATION MARK}](?!\\w)"),
    "h": (3600, "hours?|hrs?|hp[ift]|h"),
    "d": (86400, "days?|dp[ift]"),
    "wk": (604800, "weeks?|wks?|wpi"),
    "mo": (2629800, "months?|mos?"),
    "yr": (31557600, "years?|yrs?"),
}
_LETTERS = {"s": "s", "m": "min", "d": "d", "w": "wk"}
_UNIT = "|".join(spellings for _, spellings in _UNITS.values())
_START, _END = r"(?<![^\W\d_])", r"(?![^\W\d_])"  # of a word
_WORD = rf"(?:{_START}(?:time[ _]?(?:point)?[ _=:.]?|tp?=?|[zc]t|e(?=\d+\.5)))"
# A hyphen after a word is a separator, and after a separator a minus.
NUMBER = r"(?P<number>(?:(?<![^\s_(=:])-)?(?<!\d)\d{1,9}(?:[.,p]\d+)?(?!\d))"
# Durations, as spreadsheets, plate readers and pandas write them.
CLOCK = re.compile(r"(?:(-?\d{1,9})(?: days?,? \+?|\.))?(\d{1,9}):(\d\d):(\d\d(?:\.\d+)?)")

# From the surest to the least sure: D3 may be a donor, and 3D a kind of culture.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_WORD}?{NUMBER}(?:[ _.-](?![a-z]+\d|(?:day|week)[ _]\d))?(?P<unit>{_UNIT})"
        rf"(?:[ _]?(?P<minutes>\d\d?) ?m(?:in)?)?(?:{_END}|(?-i:(?<=[a-z])(?=[A-Z])))",
        rf"{_START}(?P<unit>day|hour|hr|min|minute|week|wk|month|[hd]pi)s?[ _=:.]?{NUMBER}",
        rf"{_WORD}?(?:(?<![^\W_])|(?=\d+(?-i:m))){NUMBER} ?(?P<unit>[smdw]){_END}",
        rf"{_WORD}{NUMBER}(?P<unit>[smdw])?(?![^\W\d_]{{2}})",
        rf"{_START}(?P<unit>[hdw]){NUMBER}{_END}",
    )
]
SURE_FORMS = 2


class Time(NamedTuple):
    value: float
    unit: str | None = None


def unit_of(word: str | None) -> str | None:
    """The short name of a unit of time."""
    word = (word or "").lower()
    named = (unit for unit, (_, spellings) in _UNITS.items() if re.fullmatch(spellings, word))
    return next(named, _LETTERS.get(word))


def marked_times(text: str) -> list[list[re.Match[str]]]:
    """The numbers in a text that a unit or a word marks as times, in groups, the surest first."""
    found: list[list[re.Match[str]]] = []
    for form in _FORMS:
        found.append(list(form.finditer(text)))
        text = form.sub(lambda match: "\0" * len(match[0]), text)
    return [[match for group in found[:SURE_FORMS] for match in group], *found[SURE_FORMS:]]


def form_of(match: re.Match[str]) -> int:
    """How a time is marked: 0 as in 3 days, 1 as in day 3, and more for a mere letter."""
    return _FORMS.index(match.re)


def time_of(match: re.Match[str]) -> Time:
    """The time that `marked_times` or NUMBER found."""
    parts = match.groupdict()
    time = Time(float(re.sub("[,pP]", ".", parts["number"])), unit_of(parts.get("unit")))
    if time.unit and parts.get("minutes"):
        return Time(time.value * _UNITS[time.unit][0] / 60 + int(parts["minutes"]), "min")
    return time


def read_times(
    cells: Sequence[str], samples: Sequence[str], heading: str = ""
) -> tuple[Floats, str | None]:
    """A time for each cell of a column, and their unit, which `heading` may name."""
    usual = next(filter(None, map(unit_of, words(heading))), None)
    plain = pd.DataFrame([cell if is_number(cell) else "" for cell in cells])
    mark = "," if "," in "".join(plain[0]) else "."
    numbers = to_numbers(plain, [0], mark, lambda *_: "among the times")[:, 0]
    if grouped := [cell for cell in plain[0] if re.fullmatch(r"[1-9]\d?,\d{3}", cell)]:
        raise InputError(f"The comma in the time {grouped[0]} may set off thousands. Remove it.")
    times = []
    for cell, number, sample in zip(cells, numbers, samples, strict=True):
        marked = next(filter(None, marked_times(cell)), [])
        if is_number(cell):
            times.append(Time(number, usual))
        elif clock := CLOCK.fullmatch(cell):
            days, hours, minutes, seconds = map(float, clock.groups("0"))
            times.append(Time((days * 24 + hours) * 60 + minutes + seconds / 60, "min"))
        elif short := re.fullmatch(r"(\d{1,9}):([0-5]\d)", cell):  # in minutes or in seconds
            times.append(Time(int(short[1]) * 60 + int(short[2])))
        elif len(marked) == 1:
            time = time_of(marked[0])
            times.append(time._replace(unit=time.unit or usual))
        elif (numbered := re.fullmatch(rf"(\D*?){NUMBER}", cell)) and cells[0].startswith(
            numbered[1]
        ):
            times.append(Time(time_of(numbered).value, usual))  # E10.5, visit 2
        else:
            raise InputError(
                f"The time of sample {sample}, {cell[:40]!r}, is not like 15 or 15min."
            )
    return in_one_unit(times, samples)


def in_one_unit(times: Sequence[Time], samples: Sequence[str]) -> tuple[Floats, str | None]:
    """The times in the smallest of their units. Only zero needs none."""
    units = {time.unit for time in times if time.unit and time.value}
    unit = min(units, key=lambda unit: _UNITS[unit][0], default=None)
    values = []
    for (value, own), sample in zip(times, samples, strict=True):
        if value and own != unit:
            if own is None or unit is None:
                raise InputError(f"The time of sample {sample} has no unit, though others have.")
            value = round(value * _UNITS[own][0] / _UNITS[unit][0], 9)
        values.append(value)
    return np.array(values), unit
