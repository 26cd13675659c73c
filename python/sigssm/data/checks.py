"""What the analyses ask of their `data` argument."""

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of


def check_type(data: object, name: str = "data") -> None:
    if not isinstance(data, TimeCourse):
        raise InputError(
            f"{name} must be a TimeCourse, not {type(data).__name__}: "
            "use sigssm.read(table) or sigssm.TimeCourse(values, times)."
        )


def check_one_condition(data: TimeCourse) -> None:
    """Refuse anything but a time course of one condition."""
    check_type(data)
    if len(data.condition_names) > 1:
        raise InputError(
            f"The data has several conditions ({some_of(data.condition_names)}). Give one at a "
            f"time, as data.subset(condition={data.condition_names[0]!r})."
        )
