"""Find the columns of times and events, where there is one sensible reading."""

import warnings
from collections.abc import Sequence

from bagwise.readers.names import endpoint
from bagwise.readers.schema.fields import Field, only
from bagwise.support.errors import BagwiseError, quoted

_MOST_STATES = 4  # in a column of events


def holds_times(field: Field) -> bool:
    return (
        field.says("survival", "duration") and field.holds_numbers and field.n_levels > _MOST_STATES
    )


def holds_events(field: Field) -> bool:
    return field.says("survival", "event") and 2 <= field.n_levels <= _MOST_STATES


def evident_pair(free: Sequence[Field]) -> tuple[Field, Field] | None:
    """The only time and the only event. `time` beside `status` could be anything."""
    times, events = list(filter(holds_times, free)), list(filter(holds_events, free))
    if len(times) != 1 or len(events) != 1:
        return None
    [time], [event] = times, events
    is_vague = time.says("duration") and event.name.casefold() == "status"
    are_of_two_endpoints = len({endpoint(time.name), endpoint(event.name)} - {None}) > 1
    return None if is_vague or are_of_two_endpoints else (time, event)


def find_partner(role: str, free: Sequence[Field], known: Sequence[Field]) -> Field:
    """The "time" or the "event". Beside `OS_MONTHS`, it is `OS_STATUS` and not `DFS_STATUS`."""
    candidates = list(filter(holds_times if role == "time" else holds_events, free))
    for own in filter(None, (endpoint(field.name) for field in known)):
        alike = [field for field in candidates if endpoint(field.name) == own]
        candidates = alike or [field for field in candidates if endpoint(field.name) is None]
    if only([field.name for field in candidates], role, f"--{role}") is None:
        raise BagwiseError(f"Survival needs a time and an event; name the {role} with --{role}.")
    return candidates[0]


def check_label(label: Field, others: Sequence[Field], insists: bool) -> None:
    """Taken as a plain number, the end of a patient's follow-up would count as their death."""
    is_named = label.says("survival", "duration", "perhaps a time")
    may_be_times = is_named and label.holds_numbers and label.n_levels > 2
    if not may_be_times or not (events := [f.name for f in others if holds_events(f)]):
        return
    problem = f"Column {label.name!r} holds times that {quoted(events)} may mark as censored"
    remedy = (
        f"for survival say --time {label.name!r} --event {events[0]!r}, or if every time is "
        f"complete --ignore {','.join(events)!r}"
    )
    if not insists:
        raise BagwiseError(f"{problem}; {remedy}.")
    warnings.warn(f"{problem}, but is taken as plain numbers; {remedy}.", stacklevel=2)
