"""With noise for features, no layout of sheets and splits scores better than chance.

A patient's slides share a label and an offset, so any that is tested beside a trained one is easy.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.cli.running import run

N_PATIENTS, WIDTH = 40, 24
PATIENT_COLUMNS = ["patient", "MRN", "individual", "case_submitter_id", "Fall", "pt_no", "Tier ID"]
MARKS = ["column", "sheet", "second sheet", "barcode", "name", "folder", "copies"]
SPLITS = ["drawn", "drawn", "column", "flags", "lists", "columns", "test set"]


class Nearest:
    """The label of the nearest training bag, which makes the most of any leak."""

    def fit(self, X, y):
        self.means, self.y = np.array([bag.mean(axis=0) for bag in X]), np.asarray(y) == max(y)

    def decision_function(self, X):
        distances = [((self.means - bag.mean(axis=0)) ** 2).sum(axis=1) for bag in X]
        return self.y[np.argmin(distances, axis=1)] - 0.5


def study(rng, mark):
    """One row a slide, and the slides' instances."""
    patient = np.repeat(np.arange(N_PATIENTS), rng.integers(2, 5, N_PATIENTS))
    number = pd.Series(patient).groupby(patient).cumcount()
    codes = np.array([f"{rng.choice(['K', 'AB-'])}{n}" for n in rng.permutation(900)[:N_PATIENTS]])
    names = {
        "barcode": [
            f"TCGA-A{p % 3}-{p:04}-01Z-00-DX{n}" for p, n in zip(patient, number, strict=True)
        ],
        "name": [f"{code}_{n}" for code, n in zip(codes[patient], number, strict=True)],
    }.get(mark, [f"s{n}" for n in rng.permutation(len(patient))])
    labels = rng.permutation(np.arange(N_PATIENTS) % 2)
    slides = pd.DataFrame({"slide": names, "label": labels[patient], "code": codes[patient]})
    offsets = (
        rng.normal(size=(N_PATIENTS, 4, WIDTH))
        if mark == "copies"
        else 2 * rng.normal(size=(N_PATIENTS, 1, WIDTH))
    )
    spread = 0 if mark == "copies" else 1
    bags = [rng.permutation(offsets[p] + spread * rng.normal(size=(4, WIDTH))) for p in patient]
    return slides, bags


def write_study(rng, slides, bags, mark, column, name):
    """Returns the source, and the options that name its sheets."""
    sheet = slides[["slide", "label", *slides.filter(["part"])]]
    sheet = sheet.assign(**{column: slides["code"]}) if mark in ("column", "sheet") else sheet
    if mark == "column":
        rows = pd.DataFrame(np.concatenate(bags)).add_prefix("f")
        rows.assign(slide=slides["slide"].repeat(4).to_numpy()).merge(sheet).to_csv(f"{name}.csv")
        return f"{name}.csv", {}
    for (_, slide), bag in zip(slides.iterrows(), bags, strict=True):
        folder = Path(name, slide["code"] if mark == "folder" else "")
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{slide['slide']}.npy", bag)
    tables = {"labels": sheet.assign(slide=sheet["slide"] + rng.choice(["", ".svs"]))}
    if mark == "second sheet":
        tables["groups"] = slides[["slide", "code"]].rename(columns={"code": column})
        tables["labels"] = sheet.drop(columns="slide").assign(**{column: slides["code"]})
    for kind, table in tables.items():
        table.sample(frac=1, random_state=0).to_csv(f"{name}_{kind}.csv", index=False)
    return name, {kind: f"{name}_{kind}.csv" for kind in tables}


def write_split(slides, tested, layout):
    ids = slides["slide"]
    table = {
        "flags": pd.DataFrame({"train": ~tested, "val": False, "test": tested}, ids.to_numpy()),
        "lists": pd.DataFrame(
            {
                "train": ids[~tested].reset_index(drop=True),
                "test": ids[tested].reset_index(drop=True),
            }
        ),
        "columns": pd.DataFrame(
            {
                "fold_0": np.where(tested, "test", "train"),
                "fold_1": np.where(tested, "train", "test"),
            },
            ids.to_numpy(),
        ),
    }[layout]
    table.to_csv("split.csv")


def command(rng, mark, layout, by_patient):
    slides, bags = study(rng, mark)
    units = pd.factorize(slides["code" if by_patient else "slide"])[0]
    tested = rng.permutation(np.arange(units.max() + 1) % 2 == 0)[units]
    column, options = rng.choice(PATIENT_COLUMNS), {}
    if layout == "column":
        slides["part"], options["folds"] = np.where(tested, "east", "west"), "part"
    elif layout == "test set":
        rest = [bag for bag, is_tested in zip(bags, tested, strict=True) if is_tested]
        options["test"], tables = write_study(rng, slides[tested], rest, mark, column, "new")
        options |= {f"test-{kind}": path for kind, path in tables.items()}
        slides, bags = slides[~tested], [bags[bag] for bag in np.flatnonzero(~tested)]
    elif layout != "drawn":
        write_split(slides, tested, layout)
        options["folds"] = "split.csv"
    source, tables = write_study(rng, slides, bags, mark, column, "old")
    given = " ".join(f"--{option} {value}" for option, value in (options | tables).items())
    return f"evaluate {source} {given} -m {__name__}:Nearest --json"


@pytest.mark.parametrize("seed", range(2 * len(MARKS) * len(SPLITS)))
def test_no_layout_beats_chance(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    by_patient, mark, layout = np.unravel_index(seed, (2, len(MARKS), len(SPLITS)))
    code, out, _ = run(
        command(np.random.default_rng(seed), MARKS[mark], SPLITS[layout], by_patient)
    )
    if code != 0:  # only a split that parts patients may be refused, and then for that reason
        assert not by_patient
        assert SPLITS[layout] != "drawn"
        assert any(
            cause in code
            for cause in ("in both", "same rows", "share", "two folds", "copies", "varies")
        )
    else:
        assert json.loads(out)["summary"][0]["auc"] < 0.8


@pytest.mark.parametrize("mark", ["sheet", "copies"])
def test_the_leak_is_there_to_be_found(mark):
    slides, bags = study(np.random.default_rng(0), mark)
    result = bw.evaluate(Nearest(), bags, slides["label"], allow_copies=True)
    assert result.summary["auc"].item() > 0.9
