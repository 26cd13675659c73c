"""What a column's or header row's name says that it holds."""

import re
from functools import lru_cache

_TIME = r"time ?points?|times?|minutes?|mins|hours?|hrs?|days?|weeks?|months?|[hd]p[if]"
_GENE = (
    r"genes?|symbol|probes?(?:et)?|y?orf|transcript|locus|feature|protein|ensembl|entrez|target"
    r"|tracking"
)
_ID = r"(?: ?(?:ids?|names?|symbols?|ref|tag|set|number|no|accession))*"

# The first match holds. "subject" serves as the replicate, and "age" as the time, where there is
# no other; "detail" and "statistic" are of no use in a design.
_ROLES = {
    "time": rf"(?:\w+ )?(?:{_TIME})(?: .*)?|tp|zt|seconds?|primary ?key ?group ?id",
    "unit": r"units?",
    "age": r"(?:age|min|h|t|stage|development(?:al)? stage|visit)(?: \w+)?",
    "replicate": rf"(?:bio(?:logical)? ?)?rep(?:l|licate|eat)?s?{_ID}|secondary ?key ?group ?id",
    "batch": rf"(?:\w+ )?batch(?:es)?{_ID}",
    "subject": rf"(?:subject|individual|donor|patient|person|participant|volunteer|mouse|animal"
    rf"|culture|series|experiment){_ID}",
    "sample": rf"(?:samples?|array|library|file|title){_ID}",
    "gene": rf"(?:\w+ )?(?:{_GENE}){_ID}",
    "name": r"|x|u?id|id ref|identifier|(?:row )?names?|variable|index|unnamed|uniqid|accession"
    r"|no|nr",
    "value": r"(?:\w+ )?(?:values?|expr(?:ession)?|exprs|counts?|cts|tpm|[fr]pkm|cpm|c[tq]|signal"
    r"|intensity|abundance|ratio)(?<!\b[pq] value)",
    "condition": r"(?:\w+ )?(?:cond(?:ition)?|treatment|strain|genotype|group|tissue|cell ?(?:line"
    r"|type)|dose|agent|infection|diet|medium|stress|stimulus|disease|drug|temperature)s?(?: .*)?",
    "statistic": r"gid|aid|[eg]weight|[eg]order|spot|row|chr(?:om(?:osome)?)?|start|end|stop|strand"
    r"|(?:\w+ )?(?:length|mean|average|median|sd|max|score|rank|cluster|total)|gc|gi|fdr"
    r"|(?:adj |detection )?[pq] ?(?:val(?:ue)?|adj)?|(?:log )?(?:fc|fold change)|lfc se|stat"
    r"|copies",
    "detail": r"(?:\w+ )?(?:sex|gender|lane|run|plate|well|slide|operator|date|barcode|source|cage"
    r"|description|notes?|comments?|remarks?|size|factors?|rin)(?: .*)?",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _ROLES.items()}
# As in log2FC, GEO's time:ch1, pandas' Unnamed: 0 and ArrayExpress' Factor Value[time].
_AFFIX = re.compile(r"(?i)log\d+|:ch1$|^unnamed: \d+$|^(?:factor ?value|characteristics) ?\[")

DESIGN = ("time", "age", "replicate", "subject", "batch", "condition")


def words(name: str) -> list[str]:
    """`timePoint (h)` is time, point and h."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def statistics_among(names: list[str]) -> tuple[str, ...]:
    """The statistics of edgeR and limma, whose names could be samples' but for the logFC."""
    tested = any(name.startswith("logFC") for name in names)
    return ("logCPM", "AveExpr", "t", "F", "LR", "B") if tested else ()


def may_be_gene(name: str, cells: list[str]) -> bool:
    """Whether a row or column with a role's name, such as HR or AGE, holds a gene's values.

    A design's numbers rise or repeat. Only a time, replicate or batch in full is taken at its word.
    """
    plain = (re.fullmatch(r"-?\d*\.?\d+", cell.replace(",", ".")) for cell in cells)
    numbers = [float(match[0]) for match in plain if match]
    in_full = len(name) > 3 and role(name) in ("time", "replicate", "batch")
    if in_full or 2 * len(numbers) <= len(cells):
        return False
    whole = not name.isupper() and all(number.is_integer() for number in numbers)
    rises = numbers == sorted(numbers) and (0 in numbers or whole) and role(name) is not None
    return not (any(numbers) and (rises or 3 * len(set(numbers)) <= 2 * len(numbers)))


@lru_cache(2**17)  # a table may have a column for each gene
def role(name: str) -> str | None:
    """The role that a name suggests. With a digit, it is more likely a gene's or a sample's."""
    text = " ".join(words(_AFFIX.sub(" ", name[:100])))
    if any(map(str.isdigit, text)) or name == "T":  # a gene
        return None
    return next((name for name, pattern in _PATTERNS.items() if pattern.fullmatch(text)), None)
