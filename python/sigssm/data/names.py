"""The time, replicate and condition that samples' names carry."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.cells import is_number
from sigssm.data.times import (
    CLOCK,
    NUMBER,
    SURE_FORMS,
    form_of,
    in_one_unit,
    marked_times,
    read_times,
    time_of,
)
from sigssm.errors import InputError

_NEW_WORD = r"(?:(?<![^\W\d_])|(?-i:(?<=[a-z])(?=[A-Z])))"
_LABEL = rf"[ _.#-]*(\d+|{_NEW_WORD}[a-z](?![a-z]))"
_REPLICATES = [
    re.compile(rf"{_NEW_WORD}{form}", re.IGNORECASE)
    for form in (
        rf"(?:bio(?:logical|l)?[ _.-]?)?rep(?:licate|eat|l)?{_LABEL}",
        r"b?r(\d\d?)(?!\d|[a-z]{2})",
        r"(?:mouse|animal|donor|patient|subject|culture|exp(?:eriment)?|(?-i:n)|#) ?(\d+)(?![a-z])",
    )
]
_BATCH = re.compile(rf"{_NEW_WORD}batch{_LABEL}", re.IGNORECASE)
_FILE = re.compile(  # folders, suffixes, and what sequencers and quantifiers append
    r"^\S*[/\\](?=\S*\.bam$)|(?:\.(?:bam|cel|gpr|counts|txt|gz|sorted|fastq))+$"
    r"|[._]?Aligned\..*|_S\d+(?:_L00\d)?_R[12]_001.*"
    r"|/(?:quant\.sf|abundance\.\w+| (?:FPKM|TPM|reads).*)?$",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_SUMMARY = re.compile(
    r"(?i:mean|avg|average|median|sem|stde?v|padj|[pq]val(?:ue)?|fdr|[fr]pkm|tpm|cpm)|sd|se"
)
_ALPHABETS = "ABCDEFGHIJKL", ("I", "II", "III", "IV", "V")
_BARE = re.compile(rf"(?<![^\W_]){NUMBER}(?![^\W_])")
_GLUED = re.compile(rf"{NUMBER}(?![^\W_])")  # wt15
_COUNTED = re.compile(
    r"(?:\W|_|^)(?:samples?|s|v|col|column|array|lib|unnamed|g|gene)[\W_]*$", re.I
)
_TOKEN = re.compile(r"(?:[^\s_,;:|()\[\]\0.]|(?<=\d)\.(?=\d))+")


@dataclass(frozen=True)
class Design:
    """What TimeCourse needs to know of the samples."""

    times: Floats
    time_unit: str | None = None
    replicates: list[str] | None = None
    conditions: list[str] | None = None
    batches: list[str] | None = None


def from_names(names: Sequence[str]) -> Design:
    """Read names such as wt_15_r2, or say why they have no single reading."""
    texts = [without_path(name[:300]) for name in names]
    if all(re.match(r"X\d", text) for text in texts):  # R's mark before a leading digit
        texts = [text[1:] for text in texts]
    if all(map(is_number, texts)) or all(map(CLOCK.fullmatch, texts)):
        check_dots(texts, names)
        return Design(*read_times(texts, names))
    replicates, texts = _cut(texts, _REPLICATES)
    batches, texts = _cut(texts, [_BATCH])
    found = _marked(texts, names) or _bare(texts, names, replicates is not None)
    check_dots([match["number"] for match in found if not match.groupdict().get("unit")], names)
    times, unit = in_one_unit([time_of(match) for match in found], names)
    ends = [text[match.end() :] for text, match in zip(texts, found, strict=True)]
    rests = [
        _TOKEN.findall(f"{text[: match.start()].removesuffix('-')}\0{end.removeprefix('-')}")
        for text, match, end in zip(texts, found, ends, strict=True)
    ]
    if replicates is None:
        replicates, rests = _unmarked_replicates(rests, ends, names)
    rests = _without_serials(rests)
    _check_summaries(rests, names)
    conditions = ["_".join(word for word in rest if word != "-") for rest in rests]
    courses = pd.Series(times).groupby([name.casefold() for name in conditions]).nunique()
    if courses.max() < 2 or 2 * (courses > 1).sum() < len(courses) - 1:
        raise InputError(f"Names such as {names[0]!r} and {names[-1]!r} form no series of times.")
    named = [condition or "none" for condition in conditions] if any(conditions) else None
    return Design(times, unit, replicates, named, batches)


def groups_of(names: Sequence[str], times: Floats) -> list[str] | None:
    """The conditions in names without times, such as wt, wt, ko, ko or wt_1, wt_2, ko_1, ko_2."""
    stems = [re.sub(r"[_.-]?\d+$", "", name) for name in names]
    stems = list(names) if len(set(names)) < len(names) else stems
    spans = pd.Series(times).groupby(stems).nunique()
    plain = all(len(stem) > 1 and not is_number(stem) for stem in stems)
    return stems if plain and len(spans) > 1 and spans.min() > 1 else None


def from_pattern(names: Sequence[str], pattern: str) -> Design:
    """Read names by a pattern such as `{condition}_{time}_{replicate}`, where * skips any text."""
    pieces = re.split(r"(\{\w*\}|\*)", pattern)
    fields = [piece.strip("{}") for piece in pieces[1::2] if piece != "*"]
    if fields.count("time") != 1 or set(fields) - {"time", "replicate", "condition", "batch"}:
        raise InputError(
            "--name-pattern needs one {time}, and may have {condition}, {replicate}, {batch} and *."
        )
    forms = {"*": ".*", "{time}": r"(-?\d+(?:[.,p]\d+)?(?: ?[a-z]+)??)"}
    expression = "".join(
        forms.get(piece, "(.+?)") if n % 2 else re.escape(piece) for n, piece in enumerate(pieces)
    )
    rows = []
    for name in names:
        # R and pandas number the repeats of a name from .1, and leave the first as it is.
        tries = (re.fullmatch(expression, text, re.IGNORECASE) for text in (name, f"{name}.0"))
        if (match := next(filter(None, tries), None)) is None:
            raise InputError(f"The name {name!r} does not fit --name-pattern {pattern}.")
        rows.append(match.groups())

    def field(wanted: str) -> list[str] | None:
        places = [n for n, name in enumerate(fields) if name == wanted]
        return ["_".join(row[n] for n in places) for row in rows] if places else None

    times, unit = read_times(field("time") or [], names)
    return Design(times, unit, field("replicate"), field("condition"), field("batch"))


def replicates_in(names: list[str]) -> tuple[list[str], list[str]]:
    """The replicate and the condition in names without times, such as wt rep1; "" for none."""
    labels, rests = _cut(names, _REPLICATES)
    if labels is None:
        return [""] * len(names), names
    return labels, ["_".join(_TOKEN.findall(rest)).strip("_-") for rest in rests]


def without_path(name: str) -> str:
    """A sample's name without the folders and suffixes of the file that it is named after."""
    return _FILE.sub("", name)


def _cut(texts: list[str], forms: list[re.Pattern[str]]) -> tuple[list[str] | None, list[str]]:
    """Take a marked label, such as the 2 of rep2, out of each name. An unmarked name is the 1st."""
    labels: list[str | None] = []
    rests = []
    for text in texts:
        matches = next(filter(None, (list(form.finditer(text)) for form in forms)), [])
        last = matches[-1] if matches else None
        labels.append(last and (last[1].lstrip("0").upper() or "0"))
        rests.append(f"{text[: last.start()].rstrip('-')}_{text[last.end() :]}" if last else text)
    if 2 * labels.count(None) > len(labels) or (set(labels) == {None, "1"}):
        return None, texts
    return [label or "1" for label in labels], rests


def _marked(texts: list[str], names: Sequence[str]) -> list[re.Match[str]] | None:
    """Each name's time, if units or words mark them. What all names share is no time."""
    groups = [marked_times(text) for text in texts]
    counts = Counter(
        spelling for each in groups for spelling in {m[0] for group in each for m in group}
    )
    surest = [
        next(filter(None, ([m for m in group if counts[m[0]] < len(texts)] for group in each)), [])
        for each in groups
    ]
    if not any(surest):
        return None
    form = min(form_of(match) for matches in surest for match in matches)
    found = []
    for text, name, matches in zip(texts, names, surest, strict=True):
        matches = matches or [m for m in _GLUED.finditer(text) if time_of(m).value == 0][:1]
        if not matches:
            if form >= SURE_FORMS:  # W303 beside BY4741
                return None
            raise InputError(f"The name {name!r} holds no time with a unit, though others do.")
        if len(matches) > 1:
            raise InputError(f"In {name!r}, the time may be {matches[0][0]} or {matches[1][0]}.")
        found.append(matches[0])
    if form > 0:
        _check_other_numbers(found, names)
    _check_decimals(found, names)
    return found


def _check_other_numbers(found: list[re.Match[str]], names: Sequence[str]) -> None:
    """Refuse H1_30 beside H9_60, and 3_day_1 beside 7_day_1."""
    others = [
        [each for each in _BARE.finditer(time.string) if each.end() != time.end("number")]
        for time in found
    ]
    last = [each[-1] for each in others if each]
    counted = _counts({time_of(match).value for match in last})
    if len(last) == len(found) and not counted and _may_be_times(last, False):
        raise InputError(f"In {names[-1]!r}, the time may be {found[-1][0]} or {last[-1][0]}.")


def _counts(numbers: Collection[float]) -> bool:
    """Whether these count from 1, though some may have been lost."""
    return 0 < min(numbers, default=0) < max(numbers, default=0) < 2 * len(numbers)


def _check_decimals(found: list[re.Match[str]], names: Sequence[str]) -> None:
    """Refuse cdc15.30min beside cdc15.50min, and 0_5h or 05h beside 1h."""
    numbers = [match["number"] for match in found]
    padded = [n for n, number in enumerate(numbers) if re.fullmatch("0[1-9]+", number)]
    if padded and any(re.fullmatch("[1-9]", number) for number in numbers):
        raise InputError(f"In {names[padded[0]]!r}, a decimal point may have been left out.")
    befores = [match.string[: match.start("number")] for match in found]
    glued = all(
        before[-1:].isalpha() and "." in m[0] for before, m in zip(befores, found, strict=True)
    )
    halves = [n for n, before in enumerate(befores) if re.search(r"(?<![^\W_])\d+_$", before)]
    if glued and len({number.split(".")[0] for number in numbers}) == 1:
        name, mark = names[0], "dot"
    elif 0 < len(halves) < len(names) and all(numbers[n][-1] == "5" for n in halves):
        name, mark = names[halves[0]], "underscore"
    else:
        return
    raise InputError(f"In {name!r}, the {mark} may be a decimal point or a separator.")


def _bare(texts: list[str], names: Sequence[str], replicated: bool) -> list[re.Match[str]]:
    """Each name's time, where it is a plain number: the one that neither is fixed nor counts."""
    texts = [_DATE.sub("", text) for text in texts]
    if 0 < sum(map(is_number, texts)) < len(texts):
        odd = next(name for text, name in zip(texts, names, strict=True) if not is_number(text))
        raise InputError(f"The name {odd!r} is no plain time, though others are.")
    form = _BARE if all(map(_BARE.search, texts)) else _GLUED
    numbers = [list(form.finditer(text)) for text in texts]
    if [] in numbers:
        raise InputError(f"The name {names[numbers.index([])]!r} holds no time.")
    places = ([each[n] for each in numbers] for n in range(-min(map(len, numbers)), 0))
    candidates = [matches for matches in places if _may_be_times(matches, replicated)]
    if len(candidates) > 1:
        first, second = (matches[-1][0] for matches in candidates[:2])
        raise InputError(f"In {names[-1]!r}, the time may be {first} or {second}.")
    if not candidates:
        raise InputError(
            f"The numbers in names such as {names[0]!r} and {names[-1]!r} are not plainly times."
        )
    return candidates[0]


def _may_be_times(matches: list[re.Match[str]], replicated: bool) -> bool:
    """Whether plain numbers are more than a count of the replicates or of the samples."""
    first, values = matches[0], [time_of(match).value for match in matches]
    levels = sorted(set(values))
    if len(levels) < 2:
        return False
    if replicated:
        return len(levels) < len(values) or 0 in levels or values == levels
    if levels == list(range(1, len(levels) + 1)):
        return False
    if len(levels) < len(values):
        return True
    if _COUNTED.search(first.string[: first.start()]):
        return False
    spread = values == levels and levels[-1] - levels[0] >= len(levels)
    return 0 in levels or (spread and first.re is _BARE)


def check_dots(numbers: Sequence[str], names: Sequence[str]) -> None:
    """Refuse 0, 0.1, 0.2, 15, 15.1, 15.2, which is how R and pandas save repeated times."""
    endings: dict[str, set[str]] = {}
    for whole, _, ending in (number.partition(".") for number in numbers):
        if ending:
            endings.setdefault(whole, set()).add(ending)
    counted = (each == {str(n + 1) for n in range(len(each))} for each in endings.values())
    if len(endings) > 1 and all(counted):
        name = next(name for name in names if ".1" in name)
        raise InputError(
            f"In {name!r}, .1 may be part of the time or number a replicate, as it does if R or "
            "pandas renamed repeated times; a pattern that ends in {time}.{replicate} reads those."
        )


def _unmarked_replicates(
    rests: list[list[str]], ends: list[str], names: Sequence[str]
) -> tuple[list[str] | None, list[list[str]]]:
    """Take out the last word that varies, if it counts: 1, 2; A, B after the time; wt1, ko1."""
    if all(re.fullmatch(r"([._]\d\d?)?", end) for end in ends) and any(ends) and not all(ends):
        numbers = [int(end[1:] or 0) for end in ends]  # 6h, 6h.1, 6h.2 or 6h, 6h_2, 6h_3
        labels = [str(max(number + (1 in numbers), 1)) for number in numbers]
        return labels, [rest[: -1 if end else None] for rest, end in zip(rests, ends, strict=True)]
    backwards = zip(*map(reversed, rests), strict=False)
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, backwards)))
    places = [len(rest) - shared - 1 for rest in rests]
    words = [rest[n] if n >= 0 else "" for rest, n in zip(rests, places, strict=True)]
    levels = {word.upper() for word in words}
    if not 1 < len(levels) < len(words):
        return None, rests

    parts = [re.findall(r"(.*?)-?(\d*)\Z", word)[0] for word in words]
    counts: dict[str, set[int]] = defaultdict(set)
    for stem, number in parts:
        counts[stem.upper()].add(int(number or 0))
    counted = all(map(_counts, counts.values()))
    if counted and (len(counts) > 1 or "" in counts):
        parts = [(stem, str(int(number))) for stem, number in parts]
    elif all(ends) and any(levels == set(each[: len(levels)]) for each in _ALPHABETS):
        parts = [("", word.upper()) for word in words]
    elif counted or (any(re.fullmatch(r"[\W_]*\d+", end) for end in ends) and "" in counts):
        word, name = max(zip(words, names, strict=True))
        raise InputError(f"In {name!r}, {word} may be a replicate or a condition.")
    else:
        return None, rests
    return [label for _, label in parts], [
        [*rest[:n], *filter(None, [stem]), *rest[n + 1 :]]
        for rest, n, (stem, _) in zip(rests, places, parts, strict=True)
    ]


def _check_summaries(rests: list[list[str]], names: Sequence[str]) -> None:
    """Refuse 6h_mean beside 6h_sd, or 6h_count beside 6h_FPKM."""
    shared = set(rests[0]).intersection(*rests)
    for rest, name in zip(rests, names, strict=True):
        if any(_SUMMARY.fullmatch(word) for word in set(rest) - shared):
            raise InputError(f"The column {name!r} may hold a statistic, not a sample.")


def _without_serials(rests: list[list[str]]) -> list[list[str]]:
    """Leave out words such as S12 or GSM1328826, if every sample has one of its own."""
    counts = Counter(word for rest in rests for word in rest)
    kept = [[w for w in rest if counts[w] > 1 or not re.search(r"\d", w)] for rest in rests]
    return kept if all(len(a) < len(b) for a, b in zip(kept, rests, strict=True)) else rests
