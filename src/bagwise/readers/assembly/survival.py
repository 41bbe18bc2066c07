"""Turn the columns of times and events into `y`, and stop where an event could mean two things."""

import re
from collections.abc import Sequence

import numpy as np

from bagwise.readers.names import in_words
from bagwise.readers.schema.fields import Field
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_FLAGS = {"1": True, "true": True, "yes": True, "y": True}
_FLAGS |= {"0": False, "false": False, "no": False, "n": False}
_EVENT = (
    r"dead|deceased|died|death|expired|event|uncensored|fail(ed|ure)|relapsed?|recur(red|rence)"
    r"|progress(ed|ion)"
)
_NO_EVENT = rf"(alive|living|censored|lost)(_.+)?|survived|.+_?free|(no|not)_({_EVENT})"
# Names under which 1 means that no event was seen, and those that are used both ways.
_OPPOSITE = r"(.+_)?(censored|censorship|cnsr|alive|living|survived)(_.+)?"
_EITHER_WAY = r"(.+_)?(cens|censor|censoring|free)(_.+)?|survival"


def to_survival(time: Field, event: Field, event_values: Sequence[str]) -> tuple[Array, Array]:
    """Records of (event, time) for the bags that have both, and which bags those are."""
    times, states = time.labels, event.labels
    if times.present.dtype.kind not in "iuf" and len(times.present):
        raise BagwiseError(
            f"Times must be numbers, but column {time.name!r} has {quoted(_words(times.present))}; "
            "name a word that means no time with --missing."
        )
    known = (times.codes >= 0) & (states.codes >= 0)
    meanings = {state: _is_event(state, event, event_values) for state in states.present}
    y = np.empty(len(known), [("event", bool), ("time", np.float64)])
    y["event"] = [meanings.get(state, False) for state in states.values()]
    y["time"] = times.values()
    if (negative := y["time"] < 0).any():
        raise BagwiseError(
            f"The bags {quoted(time.bags.ids[negative])} have negative times in column "
            f"{time.name!r}; correct them, or name a code for no time with --missing."
        )
    return y[known], known


def check_for_training(y: Array, time: Field, event: Field, event_values: Sequence[str]) -> None:
    states = event.labels
    present = {_plainly(state) for state in states.present}
    if absent := [value for value in event_values if _plainly(value) not in present]:
        raise BagwiseError(
            f"--event names {quoted(absent)}, but column {event.name!r} has "
            f"{quoted(states.present)}."
        )
    if not y["event"].any():
        raise BagwiseError(f"No bag has an event in column {event.name!r}; see --event.")
    if y["event"].all() and not all(_is_event(s, event, event_values) for s in states.present):
        raise BagwiseError(
            f"Column {time.name!r} has a time only for bags with an event; give the others the "
            "time of their last follow-up in the same column."
        )


def _words(values: Array) -> list[object]:
    return [value for value in values if not re.fullmatch(r"[\d.]+", str(value))] or list(values)


def _plainly(state: object) -> str:
    return str(state).strip().casefold().removesuffix(".0")


def _is_event(state: object, field: Field, event_values: Sequence[str]) -> bool:
    if event_values:
        return _plainly(state) in map(_plainly, event_values)
    name, words = in_words(field.name), re.sub(r"^\d+_", "", in_words(str(state)))
    if re.fullmatch(_NO_EVENT, words):
        return False
    if re.fullmatch(rf"({_EVENT})(_({_EVENT}))?", words):
        return True
    flag = _FLAGS.get(_plainly(state).partition(":")[0])
    if flag is not None and not re.fullmatch(_EITHER_WAY, name):
        return flag != bool(re.fullmatch(_OPPOSITE, name))
    raise BagwiseError(
        f"Column {field.name!r} has {quoted(field.labels.present)}, which does not settle which "
        f"bags had the event; name the values that mean one, as in --event '{field.name}=VALUE'."
    )


def describe_events(field: Field, event_values: Sequence[str]) -> str:
    events = [state for state in field.labels.present if _is_event(state, field, event_values)]
    return f"{quoted(events)} in column {field.name!r}" if events else ""
