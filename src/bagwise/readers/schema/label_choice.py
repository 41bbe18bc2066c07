"""Find the label column, where there is one sensible reading."""

from collections.abc import Sequence

from bagwise.readers.schema.cells import has_fractions, holds_dates
from bagwise.readers.schema.fields import Field, only
from bagwise.readers.schema.survival_choice import holds_times
from bagwise.support.errors import BagwiseError

_MAX_CLASSES, _MAX_ARMS = 20, 4
_OTHER_ROLES = ("id", "counter", "text", "split", "group", "likely bag", "covariate", "site")
_OUTCOMES = ("label", "likely label", "potency", "survival", "duration")


def find_label(free: Sequence[Field], needs_numbers: bool) -> tuple[Field, str] | None:
    """Among the columns of one table: the one so named, or the only one that could be."""
    if not free:
        return None
    by_name, link = {field.name: field for field in free}, free[0].link
    # With one row a bag every feature is constant within bags, which then proves nothing.
    is_flat = link.name == "data" and len(link.rows.ids) == len(link.rows.owners) > 2
    must_say_so = is_flat and len(free) > _MAX_CLASSES
    candidates = [
        field
        for field in free
        if field.says(*_OUTCOMES)
        or _names_arms(field)
        or not (must_say_so or field.says(*_OTHER_ROLES))
        if _could_be_labels(field, needs_numbers)
    ]
    outcomes = [field for field in candidates if field.says(*_OUTCOMES)]
    if named := [field for field in free if field.says("label")]:
        # To a chemist, a target is a protein and a class a kind of compound.
        is_plain = all("label" in field.name.casefold() for field in named)
        rivals = (
            []
            if is_plain
            else [field for field in outcomes if field not in named and not field.says("duration")]
        )
        candidates, reason = named + rivals, "by its name"
    elif _outcome_among_measurements(candidates, outcomes):
        candidates, reason = outcomes, "by its name"
    else:
        reason = "the only one that could be"
        if not needs_numbers and not outcomes and not any(map(_has_few_values, candidates)):
            return None
    option = "--label" + ", or for survival with --time and --event" * any(
        map(holds_times, candidates)
    )
    name = only([field.name for field in candidates], "label", option)
    return None if name is None else (by_name[name], reason)


def has_no_label(free: Sequence[Field]) -> bool:
    """Whether none of these columns could be a label."""
    try:
        return find_label(free, needs_numbers=False) is None
    except BagwiseError:  # several could
        return False


def _names_arms(field: Field) -> bool:
    """A `group` or `cohort` of a few words, such as COVID and healthy, may be the label."""
    return field.says("arm") and not field.holds_numbers and 2 <= field.n_levels <= _MAX_ARMS


def _could_be_labels(field: Field, needs_numbers: bool) -> bool:
    if field.n_levels < 2 or holds_dates(field.cells):
        return False
    if needs_numbers:
        return field.holds_numbers and field.n_levels > 2
    return field.holds_numbers or _has_few_values(field) or field.says(*_OUTCOMES)


def _has_few_values(field: Field) -> bool:
    most = min(_MAX_CLASSES, max(2, len(field.bags.ids) // 2))
    return field.n_levels <= most and not has_fractions(field.cells)


def _outcome_among_measurements(candidates: Sequence[Field], outcomes: Sequence[Field]) -> bool:
    """As `activity` is beside a molecule's weight, but not beside another column of classes."""
    if len(outcomes) != 1 or not outcomes[0].says("likely label"):
        return False
    return not any(_has_few_values(field) for field in candidates if field is not outcomes[0])
