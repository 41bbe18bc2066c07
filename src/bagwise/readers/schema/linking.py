"""Find the column of bag ids, and tie every table to the bags."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.bags.schema import TableName
from bagwise.readers.formats.source import Source, Table
from bagwise.readers.names import expand, says, suggests_a_role
from bagwise.readers.options import Options
from bagwise.readers.schema.bag_names import link_names
from bagwise.readers.schema.cells import Blanks, holds_dates, holds_numbers, to_ids
from bagwise.readers.schema.fields import Link, Tables, only
from bagwise.readers.schema.grouping import Coded, Grouping, TwoValuesError
from bagwise.readers.schema.keys import NoMatchError, link_sheet
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import lookup

TITLES = {"labels": "label table", "groups": "table of groups"}

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def link_tables(source: Source, sheets: Mapping[TableName, Table], options: Options) -> Tables:
    wanted, reason = _wanted_bag(source, options)
    source = _with_joint_ids(source, wanted)
    part, why = _part_column(source, wanted, bool(sheets), options)
    data = _link_data(source, part)
    links = [data, *_link_sheets(source, data, sheets, wanted, options), link_names(data.rows.ids)]
    blanks = Blanks(options.missing, options.not_missing)
    bags = Grouping(data.found, data.rows.ids)
    tables = Tables(source, links, bags, ("data", part), why or reason, blanks, options.decimal)
    if wanted is None or lookup(wanted, [part]):
        return tables
    return _with_parts_joined(tables, wanted, reason)


def _wanted_bag(source: Source, options: Options) -> tuple[str | None, str]:
    """A model's bags are made again in the same way, unless its column has another name."""
    if options.bag is not None:
        return options.bag, "as asked"
    schema = options.trained.schema
    for name in schema.names("bag"):
        in_table = all(lookup(own, source.table.names) for own in name.split(","))
        if schema.having("part") or in_table:
            return name, "as in training"
    return None, ""


def _with_joint_ids(source: Source, wanted: str | None) -> Source:
    """`patient,slide` makes a column of that name, for slides that are numbered by patient."""
    table = source.table
    if wanted is None or "," not in wanted or lookup(wanted, table.names):
        return source
    columns = [to_ids(table.cells[name]).values() for name in expand([wanted], table.names)]
    texts = [pa.array(values, from_pandas=True).cast(pa.string()) for values in columns]
    cells = table.cells.append_column(wanted, pc.binary_join_element_wise(*texts, "/"))
    return replace(source, table=replace(table, cells=cells))


def _part_column(
    source: Source, wanted: str | None, has_sheets: bool, options: Options
) -> tuple[str, str]:
    """The data's own column of ids, with the reason if it is not the one wanted."""
    table = source.table
    named = lookup(wanted, table.names)
    if source.file is not None:
        if named in (None, source.file, source.folder):
            if wanted is None and options.purpose == "training":
                _refuse_bags_within_files(source, options)
            return source.file, "" if named == source.file else "one file a bag"
        if not _divides_files(source, named):
            return source.file, ""
    if named is not None:
        return named, ""
    if wanted is not None and not has_sheets and options.bag is not None:
        expand([wanted], table.names)
    if declared := [name for name, role in source.roles.items() if role == "bag"]:
        return declared[0], "as the format declares"
    return _find_bag(table, _free_names(source, options))


def _free_names(source: Source, options: Options) -> list[str]:
    names = source.table.names
    roles = [*options.bag_values, options.instance_label, options.instance_id, *options.ignore]
    chosen = expand(options.features, names, required=False)
    taken = {
        *expand([*filter(None, roles), *options.keep], names, required=False),
        *(name for name in chosen if not suggests_a_role(name)),
        *(options.trained.features or ()),
        *source.roles,
    }
    free = [name for name in names if name not in taken]
    others = expand([*filter(None, [options.group, options.site]), *options.folds], free, False)
    return [name for name in free if name not in others or says(name, "bag", "likely bag", "group")]


def _divides_files(source: Source, name: str) -> bool:
    files = to_ids(source.table.cells[source.file])
    try:
        Grouping(files.codes, files.levels).one_each(to_ids(source.table.cells[name]))
    except TwoValuesError:
        return True
    return False


def _refuse_bags_within_files(source: Source, options: Options) -> None:
    cells = source.table.cells
    for name in _free_names(source, options):
        if says(name, "bag", "likely bag", "group") and name.casefold() != "group":
            repeats = 2 * pc.count_distinct(cells[name]).as_py() <= cells.num_rows
            if repeats and _divides_files(source, name):
                raise BagwiseError(
                    f"A bag could be a file, or a value of column {name!r} within the files; "
                    f"choose with --bag {source.file} or --bag {name!r}."
                )


def _find_bag(table: Table, free: list[str]) -> tuple[str, str]:
    """By its name; failing that, the one column of repeated ids."""
    if named := only([name for name in free if says(name, "bag")], "bag", "--bag"):
        return named, "by its name"
    cells = table.cells
    may_be_ids = [
        name
        for name in free
        if says(name, "likely bag", "group", "id", "text") or not holds_numbers(cells[name])
        if not says(name, "label", "likely label", "instance label", "instance id", "split")
        if not says(name, "covariate", "site", "kind of instance") and not holds_dates(cells[name])
    ]
    counts = {name: pc.count_distinct(cells[name]).as_py() for name in may_be_ids}
    repeated = [name for name, count in counts.items() if count < cells.num_rows]
    tiers = (
        [name for name in repeated if says(name, "likely bag")],
        [name for name in counts if says(name, "likely bag") and not repeated],
        [name for name in repeated if says(name, "group") and name.casefold() != "group"],
        [name for name in repeated if says(name, "group", "id")],
        [name for name in repeated if counts[name] > 2],
    )
    if (found := only(next(filter(None, tiers), []), "bag", "--bag")) is None:
        raise BagwiseError(
            f"No column looks like the bag's id; name it with --bag (there are {quoted(free, 8)})."
        )
    return found, "by its name" if suggests_a_role(found) else "the only repeated ids"


def _link_data(source: Source, part: str) -> Link:
    ids = to_ids(source.table.cells[part])
    if (ids.codes < 0).any():
        raise BagwiseError(
            f"Data row {ids.codes.argmin() + 1:,} has no bag id in column {part!r}; "
            "fill that cell or delete the row."
        )
    rows, last = Grouping(ids.codes, ids.levels), ids.codes[-1]
    if source.file is None and rows.sizes[last] == 1 and _SUMMARY.fullmatch(str(ids.levels[last])):
        raise BagwiseError(
            f"The last row, {ids.levels[last]!r}, sums up the table and is not a bag; "
            "delete or rename it."
        )
    return Link("data", source.table, part, rows, np.arange(len(ids.levels)))


def _link_sheets(
    source: Source,
    data: Link,
    sheets: Mapping[TableName, Table],
    wanted: str | None,
    options: Options,
) -> list[Link]:
    """A sheet that names no bag may name what the other one does, such as patients."""
    links, waiting, has_waited = [data], list(sheets), False
    named = [*filter(None, [wanted, options.group])]
    while waiting:
        sheet = sheets[name := waiting.pop(0)]
        not_keys = expand([*options.bag_values, *options.ignore], sheet.names, required=False)
        sides = _sides(source, links, sheet, named)
        own, called_ids = (data.key, data.rows.ids), expand(named, sheet.names, required=False)
        try:
            links.append(link_sheet(name, TITLES[name], sheet, own, sides, not_keys, called_ids))
        except NoMatchError:
            if has_waited or not waiting:
                raise
            waiting, has_waited = [*waiting, name], True
    return links[1:]


def _sides(source: Source, links: list[Link], sheet: Table, named: list[str]) -> dict[str, Coded]:
    """The parts' other ids, by their columns' names."""
    sides = {}
    for link in links:
        names = link.table.names
        for name in names:
            is_shared = says(name, "id", "likely bag", "text") and lookup(name, sheet.names)
            is_sole = link.name == "groups" and len(names) == 2
            is_folder = source.folder is not None and name.startswith(source.folder)
            is_marked = says(name, "group") or lookup(name, named) or is_folder
            if (is_shared or is_sole or is_marked) and name != link.key:
                with suppress(TwoValuesError):
                    sides[name] = link.per_part(to_ids(link.table.cells[name]))
    return sides


def _with_parts_joined(tables: Tables, wanted: str, reason: str) -> Tables:
    """The bags are those of another column, such as each file's patient."""
    order: list[TableName] = ["data", "groups", "labels", "names"]
    source, data = tables.source, tables.data
    found = tables.named([wanted], order, required=False)
    if not found and reason == "as asked" and says(wanted, "patient"):
        # With no column of patients anywhere, one level of subfolders is all that can be meant.
        places = [
            f for f in tables.fields.values() if f.says("group") or f.name.startswith("folder")
        ]
        found = places if [field.name for field in places] == [source.folder] else []
    if not found:
        own = [data.key, "folder"] if source.file is not None else [data.key]
        raise BagwiseError(
            f"There is no column {wanted!r} to make the bags by; name a table that has it with "
            f"--groups, or say {' or '.join(f'--bag {name}' for name in own)}."
        )
    field = found[0]
    if field.name == field.link.key and not field.link.by_beginning:  # another name for those ids
        if field.link.side is None:
            return replace(tables, bag_reason=reason)
        field = tables.fields.get(("data", field.link.side), field)
    joined = Coded.of(field.ids("values").filled(map(str, data.rows.ids)))
    bags = Grouping(joined.codes, joined.levels)
    return replace(tables, bags=bags, bag=(field.link.name, field.name), bag_reason=reason)
