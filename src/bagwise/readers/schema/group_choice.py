"""Find the column whose bags must share their folds, whatever it is called and wherever it is.

A patient's slides resemble each other and share a label, so a model that has seen one of them
scores the others well without having learnt anything.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from bagwise.readers.formats.source import is_text
from bagwise.readers.schema.cells import has_fractions, holds_dates
from bagwise.readers.schema.fields import Field
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_FEWEST = 5  # values, below which an unnamed column is one of categories
_MOST_A_GROUP = 12  # bags, on average, above which it is too
_MOST_A_COARSER_GROUP = 4  # patients, where a column of them is known
_CHANCE, _LEAST_AGREEMENT = 1e-3, 0.4
_NOT_IDS = ("covariate", "site", "split", "survival", "duration", "potency", "label")
_CODE = re.compile(r".*\d.*\d.*|\D*\d")
_PATIENT_CODE = re.compile(r"(patient|case|subject|sub|donor|mouse|pt)[-_ ]?\d+", re.IGNORECASE)


def find_group(
    free: Sequence[Field], bag: Field, places: Collection[str | None], labels: Array | None
) -> tuple[Field, str] | None:
    """`places` are the columns of files and folders, and `labels` has one label a bag."""
    named = [field for field in free if _names_patients(field)]
    named += [field for field in free if field not in named and _joins_several(field, labels)]
    group = _coarsest(named)
    units = np.arange(len(bag.bags.ids)) if group is None else _codes(group)
    found = None if group is None else (group, _reason(group))
    knows_patients = group is not None or bag.says("group")

    others = [field for field in free if field not in named and _may_be_ids(field, units, labels)]
    if len(np.unique(units)) == len(units) and not bag.says("group"):
        ids = [field for field in others if _looks_like_ids(field, places, knows_patients)]
        if (group := _coarsest(ids)) is not None:
            found, units = (group, "ids that several bags share"), _codes(group)
            knows_patients = True
    for field in sorted(others, key=lambda field: -field.n_levels):
        most = _MOST_A_COARSER_GROUP if knows_patients else _MOST_A_GROUP
        is_place = field.in_data and field.name in places
        fewest = 3 if is_place and not knows_patients else max(_FEWEST, units.max() / most)
        if field.n_levels < fewest or not _labels_follow(field, units, labels):
            continue
        if field.link.name != "names" or not _nests(units, _codes(field)):
            kept = "--group none" if found is None else f"--group {found[0].name!r}"
            raise BagwiseError(
                f"Bags that share a value of column {field.name!r} tend to share their label, as a "
                f"patient's slides do; keep them in one fold with --group {field.name!r}, or say "
                f"{kept} if they are independent."
            )
        found, units = (field, "bags whose names begin alike share their label"), _codes(field)
        knows_patients = True
    return found


def refuse_crossing_patients(groups: Sequence[Field], free: Sequence[Field]) -> None:
    """Groups that the user chose, such as scanners, must not part a patient's bags."""
    for group in groups:
        group.ids("groups")
        for field in free:
            is_patient = field.name.casefold() != "group" and _names_patients(field)
            if is_patient and not _nests(_codes(field), _codes(group)):
                raise BagwiseError(
                    f"--group {group.name!r} would put the bags of one {field.name!r} in different "
                    f"folds; say --group {field.name!r}, or --ignore {field.name!r} to allow it."
                )


def _names_patients(field: Field) -> bool:
    """By its name. But `case` may be a flag, and two large groups are the arms of a study."""
    if not field.says("group") or has_fractions(field.cells):
        return False
    is_general = field.name.casefold() == "group"
    if field.steady is None:
        if not is_general:
            advice = (
                f"if bag ids repeat between them, say --bag '{field.name},{field.link.key}', "
                f"and otherwise --ignore {field.name!r}"
            )
            field.ids("values", advice)
        return False
    values = _values(field)
    is_flag = set(values) <= {"0", "1"} or not any(map(_CODE.fullmatch, values))
    are_arms = len(values) == 2 and len(field.bags.ids) > 4 and (is_general or is_flag)
    return bool(values) and not are_arms


def names_bags(field: Field) -> bool:
    """Whether a column is named as ids are, or has a different code for every bag."""
    if field.says("id", "group", "text"):
        return True
    if field.n_levels < len(field.bags.ids) or field.holds_numbers or holds_dates(field.cells):
        return False
    return _are_codes(field)


def _values(field: Field) -> list[str]:
    assert field.steady is not None
    return [str(value) for value in field.steady.present]


def _are_codes(field: Field) -> bool:
    return all(map(_CODE.fullmatch, _values(field)))


def _reason(field: Field) -> str:
    if field.link.name == "names":
        return "from the barcodes in the bags' names"
    return "by its name" if field.says("group") else "one row of it serves several bags"


def _joins_several(field: Field, labels: Array | None) -> bool:
    link = field.link
    is_coarse_key = field.name == link.key and (link.side is not None or link.by_beginning)
    return is_coarse_key and not field.says("site") and not _is_the_label(field, labels)


def _codes(field: Field) -> Array:
    """A bag without a value is on its own."""
    assert field.steady is not None
    codes = field.steady.codes
    return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0])


def _nests(fine: Array, coarse: Array) -> bool:
    return len(np.unique(fine * (coarse.max() + 1) + coarse)) == len(np.unique(fine))


def _coarsest(fields: Sequence[Field]) -> Field | None:
    """Patients hold their cases, and cases their samples. Columns that cross need a choice."""
    specific = [field for field in fields if field.name.casefold() != "group"] or fields
    if not specific:
        return None
    best = min(specific, key=lambda field: _codes(field).max())
    if crossing := [field.name for field in specific if not _nests(_codes(field), _codes(best))]:
        raise BagwiseError(
            f"The group could be column {quoted([best.name, *crossing], 8)}; choose with --group."
        )
    return best


def _may_be_ids(field: Field, units: Array, labels: Array | None) -> bool:
    if field.says(*_NOT_IDS) or field.n_levels < 3 or has_fractions(field.cells):
        return False
    is_few = _MOST_A_GROUP * field.n_levels < units.max()
    if is_few and not is_text(field.cells) and field.in_data and not field.says("id", "likely bag"):
        return False  # a count, of which a table may have thousands
    return not _nests(_codes(field), units) and not _is_the_label(field, labels)


def _is_the_label(field: Field, labels: Array | None) -> bool:
    """Whether it has a value for each class, as folders of tumour and normal slides have."""
    if labels is None or (labels.dtype.kind == "f" and (labels[~np.isnan(labels)] % 1).any()):
        return False
    known = ~pd.isna(labels)
    classes, codes = pd.factorize(labels[known])[0], _codes(field)[known]
    return bool(known.any()) and _nests(codes, classes) and _nests(classes, codes)


def _looks_like_ids(field: Field, places: Collection[str | None], knows_patients: bool) -> bool:
    values = _values(field)
    if field.link.name == "names":
        return all(map(_PATIENT_CODE.fullmatch, values))
    if len(values) < _FEWEST or holds_dates(field.cells):
        return False
    if knows_patients:  # though each has one bag: then these would be batches, or codes
        return field.says("likely bag")
    if field.says("id", "likely bag") or (field.in_data and field.name in places):
        return True
    is_fine = len(values) > _FEWEST and len(field.bags.ids) <= _MOST_A_GROUP * len(values)
    is_coded = not field.holds_numbers and _are_codes(field)
    return is_fine and (is_coded or "smiles" in field.name.casefold())


def _labels_follow(field: Field, units: Array, labels: Array | None) -> bool:
    """Whether units that share a value agree in their labels, much and beyond chance."""
    if labels is None:
        return False
    known = np.flatnonzero(~pd.isna(labels))
    first = known[np.unique(units[known], return_index=True)[1]]
    classes, levels = pd.factorize(labels[first], sort=True)
    is_measured = labels.dtype.kind in "iuf" and len(levels) > _MOST_A_GROUP
    targets = pd.DataFrame(classes) if is_measured else pd.get_dummies(classes, dtype=float)
    by_value = targets.groupby(_codes(field)[first])
    n_units, n_values = len(first), by_value.ngroups
    total = ((targets - targets.mean()) ** 2).to_numpy().sum()
    within = ((targets - by_value.transform("mean")) ** 2).to_numpy().sum() + 1e-12
    if not 1 < n_values < n_units - 2 or not total:
        return False
    spread = within / (n_units - n_values)
    chance = fdtrc(n_values - 1, n_units - n_values, (total - within) / (n_values - 1) / spread)
    # With few repeats, even full agreement is no evidence.
    by_luck = (np.bincount(classes).max() / n_units) ** (n_units - n_values)
    return bool(max(chance, by_luck) < _CHANCE and 1 - spread * n_units / total > _LEAST_AGREEMENT)
