"""Find the column whose bags must share their folds, whatever it is called and wherever it is.

A patient's slides resemble each other and share a label, so a model that has seen one of them
scores the others well without having learnt anything.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bagwise.readers.formats.source import is_text
from bagwise.readers.schema.cells import has_fractions, holds_dates
from bagwise.readers.schema.fields import Field
from bagwise.readers.schema.nesting import chance_of_agreement, is_the_label, nests, partition
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_FEWEST = 5  # values, below which an unnamed column is one of categories
_LARGE, _SMALL = 12, 5  # the most units that a group has on average, by the evidence for it
_CHANCE_OF_NUMBERS, _CHANCE_OF_TEXT = 1e-3, 1e-2  # a table has more columns of numbers
_NOT_IDS = ("covariate", "finding", "split", "survival", "duration", "potency", "label")
_CODE = re.compile(r".*\d\d.*|\D*\d")
_PATIENT_CODE = re.compile(r"(patient|case|subject|sub|donor|mouse|pt)[-_ ]?\d+", re.IGNORECASE)


class Found(NamedTuple):
    field: Field
    reason: str


@dataclass(frozen=True)
class GroupChoice:
    free: Sequence[Field]
    bag: Field
    places: Collection[str | None]  # the columns of files and folders
    labels: Array | None  # one a bag

    def find(self) -> Found | None:
        """By a column's name, then by its values, and then by how the labels follow it."""
        found = self._by_name()
        if not self.bag.says("group") and self._units(found).max() + 1 == len(self.bag.bags.ids):
            ids = [field for field in self._finer(found) if self._looks_like_ids(field, found)]
            found = Found(_coarsest(ids), "ids that several bags share") if ids else found
        for field in sorted(self._finer(found), key=lambda field: -field.n_levels):
            if self._labels_follow(field, found):
                found = self._take_or_ask(field, found)
        return found

    def check(self, chosen: Field) -> None:
        """Groups that the user chose, such as scanners, must not part a patient's bags."""
        chosen.ids("groups")
        patients = [
            field for field in self.free if _names_patients(field) and not field.says("arm")
        ]
        if not (patients or self.bag.says("group") or _names_patients(chosen)):
            patients = [field for field in self._finer(None) if self._looks_like_ids(field, None)]
        for field in patients:
            if not nests(partition(field), partition(chosen)):
                raise BagwiseError(
                    f"--group {chosen.name!r} would put the bags of one {field.name!r} in "
                    f"different folds; say --group {field.name!r}, or --ignore {field.name!r}."
                )

    def _by_name(self) -> Found | None:
        reasons = {}
        for field in self.free:
            if field.link.name == "names":
                if field.says("group") or _all_match(_PATIENT_CODE, field):
                    reasons[field] = "from the bags' names"
            elif _names_patients(field):
                reasons[field] = "by its name"
            elif self._joins_several(field):
                reasons[field] = "one row of it serves several bags"
        specific = [field for field in reasons if not field.says("arm")] or list(reasons)
        return Found(best := _coarsest(specific), reasons[best]) if specific else None

    def _joins_several(self, field: Field) -> bool:
        link = field.link
        is_coarse_key = field.name == link.key and (link.side is not None or link.by_beginning)
        return is_coarse_key and not field.says("site") and not is_the_label(field, self.labels)

    def _units(self, found: Found | None) -> Array:
        return np.arange(len(self.bag.bags.ids)) if found is None else partition(found.field)

    def _finer(self, found: Found | None) -> list[Field]:
        """The columns that could be ids, and would join some of the units found so far."""
        units = self._units(found)

        def is_count(field: Field) -> bool:  # of which a table may have thousands
            is_few = _LARGE * field.n_levels < units.max()
            return is_few and not is_text(field.cells) and not field.says("id", "likely bag")

        return [
            field
            for field in self.free
            if not field.says(*_NOT_IDS) and field.n_levels >= 3 and not is_count(field)
            if field.says("id") or not has_fractions(field.cells)
            if not nests(partition(field), units) and not is_the_label(field, self.labels)
        ]

    def _is_place(self, field: Field) -> bool:
        return field.in_data and field.name in self.places

    def _looks_like_ids(self, field: Field, found: Found | None) -> bool:
        if field.link.name == "names" or field.says("site") or field.n_levels < _FEWEST:
            return False
        if found is not None:  # each patient has one bag, so other ids are batches or codes
            return field.says("likely bag")
        if field.says("id", "likely bag", "structure") or self._is_place(field):
            return True
        return _FEWEST < field.n_levels >= len(field.bags.ids) / _SMALL and _are_codes(field)

    def _labels_follow(self, field: Field, found: Found | None) -> bool:
        units = self._units(found)
        knows_patients = found is not None or self.bag.says("group")
        if self.labels is None or (knows_patients and field.says("site")):
            return False
        first = np.unique(units, return_index=True)[1]
        sizes = np.bincount(partition(field)[first])
        if not (self._is_place(field) and not knows_patients):
            most = _SMALL if knows_patients or field.says("site") else _LARGE
            is_fine = len(first) <= most * len(sizes) and 3 * sizes.max() < len(first)
            if not is_fine or (sizes > 1).sum() < _FEWEST:
                return False
        limit = _CHANCE_OF_NUMBERS if field.holds_numbers else _CHANCE_OF_TEXT
        limit = _CHANCE_OF_NUMBERS if field.link.name == "names" and knows_patients else limit
        return chance_of_agreement(field, units, self.labels) < limit

    def _take_or_ask(self, field: Field, found: Found | None) -> Found:
        """A column that could only be ids is taken. Any other may be a finding that matters."""
        is_id = field.link.name == "names" or field.says("site") or _are_codes(field)
        if is_id and nests(self._units(found), partition(field)):
            return Found(field, "bags that share it share their label")
        kept = "--group none" if found is None else f"--group {found.field.name!r}"
        raise BagwiseError(
            f"Bags that share a value of column {field.name!r} tend to share their label, as a "
            f"patient's slides do; keep them in one fold with --group {field.name!r}, or say "
            f"{kept} if they are independent."
        )


def names_bags(field: Field) -> bool:
    """Whether a column is named as ids are, or has a different code for every bag."""
    if field.says("id", "group", "text"):
        return True
    return field.n_levels == len(field.bags.ids) and _are_codes(field)


def _names_patients(field: Field) -> bool:
    """By its name. But `case` may be a flag, and two large groups are the arms of a study."""
    if not field.says("group") or (has_fractions(field.cells) and not field.says("patient", "id")):
        return False
    if field.steady is None:
        if field.says("patient", "id"):
            advice = (
                f"if bag ids repeat between them, say --bag '{field.name},{field.link.key}', "
                f"and otherwise --ignore {field.name!r}"
            )
            field.ids("values", advice)
        return False
    if len(field.bags.ids) <= 4 or field.n_levels >= _FEWEST:
        return field.n_levels > 0
    values = set(map(str, field.steady.present))
    are_words = values <= {"0", "1"} or not any(map(_CODE.fullmatch, values))
    if field.n_levels == 2:
        return not (are_words or field.says("arm"))
    return field.n_levels > 0 and (field.says("patient") or not are_words)


def _all_match(pattern: re.Pattern[str], field: Field) -> bool:
    values = () if field.steady is None else field.steady.present
    return len(values) > 0 and all(pattern.fullmatch(str(value)) for value in values)


def _are_codes(field: Field) -> bool:
    return not field.holds_numbers and not holds_dates(field.cells) and _all_match(_CODE, field)


def _coarsest(fields: Sequence[Field]) -> Field:
    """Patients hold their cases, and cases their samples. Columns that cross need a choice."""
    best = min(fields, key=lambda field: partition(field).max())
    if crossing := [field.name for field in fields if not nests(partition(field), partition(best))]:
        raise BagwiseError(
            f"The group could be column {quoted([best.name, *crossing], 8)}; choose with --group."
        )
    return best
