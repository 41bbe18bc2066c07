"""Patients are found whatever their column is called, and categories are not taken for them."""

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.readers.samples import refuses

RNG = np.random.default_rng(0)
PATIENT = np.repeat(np.arange(20), 3)
SHEET = pd.DataFrame({"slide": [f"s{n}" for n in range(60)], "label": PATIENT % 2})
ROWS = pd.DataFrame({"slide": SHEET["slide"].repeat(2), "f": RNG.random(120)})
CODES = [f"X{1000 + 37 * patient}" for patient in PATIENT]
NAMES = ["".join(RNG.choice(list("abcdefgh"), 6)) for _ in range(20)]


def read(place, **columns):
    sheet = SHEET.assign(**columns)
    if place == "sheet":
        return bw.read_bags(ROWS, labels=sheet)
    return bw.read_bags(ROWS.merge(sheet))


def assert_by_patient(data):
    assert pd.factorize(data.groups)[0].tolist() == PATIENT.tolist()


@pytest.mark.parametrize("place", ["sheet", "table"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("MRN", 10**6 + 7 * PATIENT),
        ("individual", np.take(NAMES, PATIENT)),
        ("case_submitter_id", CODES),
        ("Tier_ID", PATIENT),
        ("Fallnummer", CODES),
        ("Hospital No", 10**6 + 7 * PATIENT),
        ("patient", 19.101 + PATIENT / 1000),
    ],
)
def test_a_column_of_ids_that_nests_the_bags_is_the_group(name, values, place):
    data = read(place, **{name: values})
    assert_by_patient(data)
    assert (data.schema.names("group"), data.bags.feature_names) == ([name], ["f"])


@pytest.mark.parametrize("place", ["sheet", "table"])
@pytest.mark.parametrize("values", [7 * PATIENT + 3, np.take(NAMES, PATIENT)], ids=["int", "text"])
def test_a_column_that_only_behaves_like_patients_is_asked_about(values, place):
    with pytest.raises(bw.BagwiseError, match="--group 'Nummer', or say --group none") as caught:
        read(place, Nummer=values)
    assert "--ignore" not in str(caught.value)
    assert_by_patient(bw.read_bags(ROWS, labels=SHEET.assign(Nummer=values), group="Nummer"))
    assert bw.read_bags(ROWS, labels=SHEET.assign(Nummer=values), group="none").groups is None


@pytest.mark.parametrize("place", ["sheet", "table"])
def test_ordinary_clinical_columns_are_no_groups(place):
    data = read(
        place,
        age=RNG.integers(40, 70, 60),
        stage=RNG.choice(["IA", "IB", "IIA", "IIB", "IIIA", "IIIB", "IV"], 60),
        t_stage=RNG.choice(["T1", "T2", "T3", "T4"], 60),
        year=RNG.integers(2005, 2020, 60),
        hospital=[f"H{n:02}" for n in RNG.integers(8, size=60)],
        project_id=np.where(PATIENT % 2, "TCGA-LUAD", "TCGA-LUSC"),
        case=PATIENT // 10,
        binding_site=RNG.integers(3, size=60),
    )
    assert (data.groups, data.schema.names("site")) == (None, ["hospital"])


def test_subtypes_within_the_classes_are_no_groups():
    subtypes = [f"type {p % 2}{p % 3}{p % 4}" for p in PATIENT]
    assert read("sheet", histology=subtypes).groups is None


def test_of_nested_columns_the_coarsest_is_the_group_and_crossing_ones_need_a_choice():
    assert_by_patient(read("sheet", case_id=SHEET["slide"], patient_id=PATIENT))
    with pytest.raises(bw.BagwiseError, match="'patient', 'donor'; choose with --group"):
        read("sheet", patient=PATIENT, donor=np.arange(60) % 20)


@pytest.mark.parametrize(
    "name",
    [
        "TCGA-A{0:01X}-{1:04}-01Z-00-DX{2}",
        "patient_{1:03}_node_{2}",
        "B{1}-{2}",
        "{1}x{2}",
        "HE{2}_{1}",
    ],
)
def test_patients_in_the_bags_names(name):
    names = {f"s{n}": name.format(p % 3, p, n % 3) for n, p in enumerate(PATIENT)}
    assert_by_patient(bw.read_bags(ROWS.merge(SHEET).replace(names)))


def test_names_that_only_count_are_no_groups():
    names = {f"s{n}": f"{['normal', 'tumor'][p % 2]}_{n:03}" for n, p in enumerate(PATIENT)}
    assert bw.read_bags(ROWS.merge(SHEET).replace(names)).groups is None
    names = {f"s{n}": f"{['NON-MUSK', 'MUSK'][p % 2]}-{n}" for n, p in enumerate(PATIENT)}
    assert bw.read_bags(ROWS.merge(SHEET).replace(names)).groups is None


def test_a_few_patients_with_names_are_asked_about():
    sheet = SHEET[:16].assign(label=np.arange(16) // 2 % 2, Fall=np.repeat(NAMES[:8], 2))
    refuses("--group 'Fall'", ROWS.merge(sheet))


@pytest.mark.parametrize("mark", [None, '"'])
def test_a_patient_written_only_once_is_asked_about(mark):
    sheet = SHEET.assign(patient=np.where(np.arange(60) % 3, mark, CODES))
    refuses("40 bags have no value.*--allow-ungrouped", ROWS, labels=sheet)
    assert len(set(bw.read_bags(ROWS, labels=sheet, allow_ungrouped=True).groups)) == 60


def test_a_patient_is_the_group_also_as_the_site():
    assert_by_patient(bw.read_bags(ROWS, labels=SHEET.assign(patient=CODES), site="patient"))


def test_a_sheet_of_patients_whose_ids_begin_the_bags_names():
    names = {f"s{n}": f"P{patient}_{n % 3}" for n, patient in enumerate(PATIENT)}
    sheet = pd.DataFrame({"ID": [f"P{n}" for n in range(20)], "relapse": np.arange(20) % 2})
    data = bw.read_bags(ROWS.replace(names), labels=sheet[::-1])
    assert_by_patient(data)
    assert data.y.tolist() == SHEET["label"].tolist()


def test_a_group_in_the_label_table_is_found_beside_a_table_of_groups():
    slides = SHEET[["slide"]].assign(patient=CODES)
    sheet = pd.DataFrame({"patient": CODES, "label": PATIENT % 2, "hospital": PATIENT % 5})[::3]
    data = bw.read_bags(ROWS, labels=sheet, groups=slides, group="hospital")
    assert data.groups.astype(int).tolist() == (PATIENT % 5).tolist()


def test_groups_that_part_a_patient_are_refused():
    sheet = SHEET.assign(patient=PATIENT, scanner=np.arange(60) % 6)
    refuses("one 'patient' in different folds", ROWS, labels=sheet, group="scanner")
    refuses("one 'PID'", ROWS, labels=sheet.rename(columns={"patient": "PID"}), group="scanner")
    assert len(set(bw.read_bags(ROWS, labels=sheet, group="scanner", ignore="patient").groups)) == 6


def test_slides_that_are_numbered_within_patients():
    table = ROWS.merge(SHEET.assign(patient=PATIENT))
    table["slide"] = table["slide"].str[1:].astype(int) % 3
    refuses("--bag 'patient,slide'", table.assign(label=1))
    data = bw.read_bags(table, bag="patient,slide")
    assert (len(data.bags), data.bags.ids[4], data.bags.feature_names) == (60, "1/1", ["f"])
    assert_by_patient(data)


def test_one_patient_in_two_spellings_is_one_group():
    assert_by_patient(
        read("sheet", patient=[f"{['P', 'p-0'][n % 2]}{p}" for n, p in enumerate(PATIENT)])
    )
