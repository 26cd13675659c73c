"""From what is known of each sample, a name and a row of facts, to the design."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.cells import is_number, spelling
from sigssm.data.hints import Hints, listed
from sigssm.data.names import Design, from_names, from_pattern, groups_of
from sigssm.data.roles import role
from sigssm.data.times import marked_times, read_times
from sigssm.errors import InputError, some_of

_NAMES = "the samples' names"  # as a source beside the sheet's columns
_REMEDY = (
    "Give a sample sheet (--samples), the names' form (--name-pattern, as in "
    "'{condition}_{time}_{replicate}') or every time (--sample-times), or --ignore a column "
    "that is no sample. If the genes are in columns, give the rows a column named time."
)


def design_of(names: list[str], sheet: pd.DataFrame, hints: Hints) -> tuple[Design, list[str]]:
    """The design of the named samples, and notes on where it came from.

    `sheet` is the file's own. The user's takes its place, or adds to it if it has no times.
    """
    notes: list[str] = []
    if hints.samples is not None:
        own = sheet
        sheet, notes = _matched(hints.samples, [names, *_columns(own, "sample")], hints)
        if not hints.named(sheet, "time", "age"):
            sheet = sheet.join(own[own.columns.difference(sheet.columns, sort=False)])
    for kind in ("time", "replicate", "condition", "batch"):
        if len(hints.named(sheet, kind)) < len(hints.columns.get(kind, ())):
            raise InputError(
                f"There is no {kind} column named {some_of(hints.columns[kind])}: the samples "
                f"are described by {some_of(sheet.columns, 20) or 'their names alone'}."
            )
    design, time = _timed(names, sheet, hints)
    replicate, batch = _one(sheet, hints, "replicate", "subject"), _one(sheet, hints, "batch")
    if replicate:
        design = replace(design, replicates=_filled(sheet, replicate, names))
    if batch:
        design = replace(design, batches=_filled(sheet, batch, names))
    spare = sheet.drop(columns=[time, replicate, batch], errors="ignore")
    factors, unused = _factors(spare, design, replicate is not None, hints)
    labels = zip(*(_filled(factors, name, names) for name in factors), strict=True)
    design = replace(design, conditions=list(map("_".join, labels)) or None)

    if time != "@time":  # whose labels come back as they were written
        design = _one_spelling(design)
    if not time.startswith("@") or hints.samples is not None:
        sources = {
            "times": time,
            "replicates": replicate or (design.replicates and _NAMES),
            "conditions": " and ".join(factors),
            "batches": batch or (design.batches and _NAMES),
        }
        notes.append(_provenance({part: where for part, where in sources.items() if where}))
    if design.replicates is None and _count(design.times, design.conditions) < len(names):
        notes.append("Samples of one time are replicates 1, 2, ... in the order of the file.")
    if unused:
        notes.append(f"Not taken as conditions: {some_of(unused)}. See --column condition=NAME.")
    _check_distinct(design, names)
    return design, notes


def _matched(
    samples: pd.DataFrame, aliases: list[list[str]], hints: Hints
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of the user's sheet in the order of the samples, under any of their names."""
    names = aliases[0]
    key, rows = min((listed(each, samples) for each in aliases), key=lambda m: m[1].count(None))
    if not key and not hints.named(samples, "sample", "name") and len(samples) == len(names):
        anonymous = all(hints.role(name) or not samples[name].is_unique for name in samples)
        if anonymous:
            return samples, ["The sample sheet names no samples, so its rows are taken in order."]
    if absent := [name for name, row in zip(names, rows, strict=True) if row is None]:
        raise InputError(
            f"The sample sheet has no row for {some_of(absent)}. Its samples are named like "
            f"{some_of(samples[key or samples.columns[0]][:3])}. Add the rows, or leave out "
            "such columns with --ignore NAME, or all of them with --ignore '*'."
        )
    matched, keys = samples.iloc[rows].reset_index(drop=True), samples.drop_duplicates()[key]
    if twice := sorted(set(keys[keys.duplicated()]) & set(matched[key])):
        raise InputError(f"The sample sheet has differing rows for {some_of(twice)}.")
    extra = sorted(set(keys) - set(matched[key]) - {""})
    return matched, [f"In the sample sheet but not in the table: {some_of(extra)}."] * bool(extra)


def _timed(names: list[str], sheet: pd.DataFrame, hints: Hints) -> tuple[Design, str]:
    """The times and their source, with whatever else the names say if they agree on the times."""
    if hints.sample_times is not None:
        if len(hints.sample_times) != len(names):
            raise InputError(
                f"--sample-times has {len(hints.sample_times)} times for {len(names)} samples: "
                f"{some_of(names, 10)}."
            )
        times, unit = read_times(hints.sample_times, names)
        return Design(times, unit, conditions=groups_of(names, times)), "--sample-times"
    column = None if hints.name_pattern else _time_column(sheet, hints)
    if column is None:
        try:
            return _named(names, sheet, hints.name_pattern), _NAMES
        except InputError as error:
            if hints.name_pattern:
                raise
            columns = f" None of {some_of(sheet, 9)} is named as a time (--column time=NAME)."
            raise InputError(
                f"The design is not known. {error}{columns * (not sheet.empty)} {_REMEDY}"
            ) from None
    design = _from_column(sheet, column, names)
    if column.startswith("@"):
        return design, column
    named = None
    with suppress(InputError):
        named = _named(names, sheet, None)
    if named is None or not _alike(design.times, named.times):
        return replace(design, conditions=groups_of(names, design.times)), column
    unit = design.time_unit or (named.time_unit if (design.times == named.times).all() else None)
    return replace(named, times=design.times, time_unit=unit), column


def _named(names: list[str], sheet: pd.DataFrame, pattern: str | None) -> Design:
    """What the names say, or else the samples' titles, or groups such as wt_6h."""
    titles, refusals = _columns(sheet, "sample"), []
    for each in (names, *titles, *_columns(sheet, "condition")):
        try:
            return from_pattern(each, pattern) if pattern else from_names(each)
        except InputError as error:
            refusals.append(error)
    raise refusals[len(titles)]


def _time_column(sheet: pd.DataFrame, hints: Hints) -> str | None:
    """The column named as the time, or else holding only times with units, or else the age."""
    if "time" in hints.columns or "@time" in map(str.lower, sheet):
        return max(hints.named(sheet, "time"), key=lambda name: name.lower() == "@time")

    def is_time(cell: str) -> bool:
        return cell == "0" or [match[0] for match in marked_times(cell)[0]] == [cell]

    varying = [name for name in sheet if sheet[name].nunique() > 1 and not _is_unit(sheet, name)]
    numbered = [name for name in varying if sheet[name].str.contains(r"\d").all()]
    candidates = (
        hints.named(numbered, "time")
        or hints.named(varying, "time")
        or [name for name in numbered if all(map(is_time, sheet[name]))]
        or hints.named(numbered, "age")
        or hints.named(sheet, "time")[:1]
    )
    if len({tuple(sheet[n].str.replace(r"[^\d.]", "", regex=True)) for n in candidates}) > 1:
        raise InputError(
            f"The time may be {' or '.join(candidates)}. Choose with --column time=NAME."
        )
    return candidates[0] if candidates else None


def _is_unit(sheet: pd.DataFrame, name: str) -> bool:
    timely = role(name) in ("unit", "time") and "unit" in name.lower()
    return timely and not any(map(is_number, sheet[name]))


def _from_column(sheet: pd.DataFrame, column: str, names: list[str]) -> Design:
    """The times in a column, whose unit may stand in another."""
    cells = sheet[column].tolist()
    units = next((sheet[name].tolist() for name in sheet if _is_unit(sheet, name)), [""])
    if len(set(units)) > 1:
        cells = [f"{cell} {unit}" for cell, unit in zip(cells, units, strict=True)]
    times, unit = read_times(cells, names, column)
    return Design(times, unit or units[0] or None)


def _one(sheet: pd.DataFrame, hints: Hints, *roles: str) -> str | None:
    """The column with this role, if there is one."""
    names = hints.named([name for name in sheet if (sheet[name] != "").any()], *roles)
    if not all(_alike(sheet[names[0]], sheet[name]) for name in names):
        raise InputError(
            f"The {roles[0]} may be {' or '.join(names)}. Choose with --column {roles[0]}=NAME."
        )
    return names[0] if names else None


def _factors(
    sheet: pd.DataFrame, design: Design, labelled: bool, hints: Hints
) -> tuple[pd.DataFrame, list[str]]:
    """The columns that together name the conditions, and the others that could have.

    A column counts if it divides the samples further, into groups that span several times. One
    whose name does not say that it is a factor counts only while samples remain to be told apart.
    `labelled` is whether a column gave the replicates.
    """
    known = hints.named(sheet, "condition")
    if "condition" in hints.columns or "@condition" in map(str.lower, known):
        return sheet[known], []
    times, replicates = design.times, design.replicates
    others = [name for name in sheet if hints.role(name) in (None, "age") and name[:1] != "@"]
    details = hints.named(sheet, "detail")
    if design.conditions:
        sheet, others = sheet.assign(**{_NAMES: design.conditions}), [*others, _NAMES]
    chosen: list[str] = []
    unused = []
    for name in (*known, *others, *details):
        cells, current = sheet[name], [sheet[each] for each in chosen]
        spans = pd.Series(times).groupby([cells, *current]).nunique() > 1
        # A group that never spans two times may only be the time, or wt_6h, by another name.
        needed = name in known and not design.conditions and not _alike(times, cells)
        if len(spans) == _count(*current) or not (spans.any() or needed):
            continue
        apart = replicates is not None and _count(times, replicates, *current) == len(times)
        if name in known:
            wanted = not _marks_the_start(times, cells)
        elif name == _NAMES:
            wanted = not (apart and labelled) and not (chosen and hints.samples is not None)
        elif not spans.all() or (replicates and _alike(replicates, cells)):
            continue
        elif name in details:
            wanted = replicates is not None and not apart
        else:
            wanted = not (apart and chosen)
            if (
                wanted
                and chosen
                and not replicates
                and _count(times, cells, *current) == len(times)
            ):
                raise InputError(
                    f"The column {name} may label replicates or conditions. Give --column "
                    f"replicate={name}, or --column condition=NAME for each factor."
                )
        if wanted:
            chosen = [*chosen, name] if len(spans) > _count(cells) else [name]
        elif name != _NAMES:
            unused.append(name)
    sole = [n for n in (*known, _NAMES) if n in sheet and _count(sheet[n]) == 1 and sheet[n][0]]
    return sheet[chosen or sole[:1]], unused


def _marks_the_start(times: Floats, cells: pd.Series) -> bool:
    """Whether a factor only sets the first time apart from the rest, as untreated and heat do."""
    return _alike(times == times.min(), cells) and len(set(times)) > 2


def _columns(sheet: pd.DataFrame, kind: str) -> list[list[str]]:
    return [sheet[name].tolist() for name in sheet if role(name) == kind]


def _count(*columns: Iterable[object] | None) -> int:
    """The number of distinct combinations."""
    return len(set(zip(*(each for each in columns if each is not None), strict=True))) or 1


def _alike(one: Iterable[object], other: Iterable[object]) -> bool:
    """Whether two sets of labels group the samples in the same way."""
    return _count(one, other) == _count(one) == _count(other)


def _filled(sheet: pd.DataFrame, column: str, names: list[str]) -> list[str]:
    cells = sheet[column].tolist()
    if "" in cells:
        raise InputError(f"Sample {names[cells.index('')]} has no {column}. Fill it in.")
    return cells


def _one_spelling(design: Design) -> Design:
    """WT and wt are one label, unless each has a series of times, as genotypes AA and aa do."""

    def merged(labels: list[str] | None) -> list[str] | None:
        if labels is None:
            return None
        times = pd.Series(design.times).groupby(labels, sort=False).nunique()
        usual = {spelling(name): name for name in times[::-1].sort_values(kind="stable").index}
        own = {name for name in times.index[times > 1] if not is_number(name)}
        return [name if name in own else usual[spelling(name)] for name in labels]

    return replace(
        design, conditions=merged(design.conditions), replicates=merged(design.replicates)
    )


def _provenance(sources: dict[str, str]) -> str:
    """A sentence: Took times and replicates from the names; conditions from strain."""
    parts = (
        f"{', '.join(part for part in sources if sources[part] == source)} from {source}"
        for source in dict.fromkeys(sources.values())
    )
    return f"Took {'; '.join(parts)}."


def _check_distinct(design: Design, names: list[str]) -> None:
    if design.replicates is None:
        return
    seen: dict[object, str] = {}
    conditions = design.conditions or [""] * len(names)
    for name, *key in zip(names, design.times, design.replicates, conditions, strict=True):
        if tuple(key) in seen:
            raise InputError(
                f"Samples {seen[tuple(key)]} and {name} have the same time, replicate and "
                "condition. Give each its own replicate label, or name what sets them apart "
                "with --column condition=NAME or --name-pattern."
            )
        seen[tuple(key)] = name
