"""Numbers, grades, times with events, and covariates."""

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.cohort import GRADES, cohort

ROWS, SHEET = cohort()
DIED = SHEET["died"].to_numpy() == 1


def read(*columns, added=None, **options):
    return bw.read_bags(ROWS, labels=SHEET[["slide", *columns]].assign(**added or {}), **options)


def refused(message):
    return pytest.raises(bw.BagwiseError, match=message)


def test_fractions_mean_regression_and_whole_numbers_need_the_task():
    assert read("purity", label="purity").schema.task == "regression"
    assert read("purity", cutoff=0).label_counts().keys() == {"0", "1"}
    assert "--task regression" in repr(read("age", label="age"))
    assert read("age", label="age", task="regression").schema.task == "regression"


@pytest.mark.parametrize(
    ("name", "event", "no_event"),
    [
        ("died", 1, 0),
        ("event", True, False),
        ("vital_status", "Dead", "Alive"),
        ("OS_STATUS", "1:DECEASED", "0:LIVING"),
        ("DFS_STATUS", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("censorship", 0, 1),
        ("censored", "no", "yes"),
        ("censored", "dead", "alive"),
    ],
)
def test_events_are_found_however_they_are_written(name, event, no_event):
    data = read("months", "age", added={name: np.where(DIED, event, no_event)})
    assert data.y.tolist() == list(zip(DIED, SHEET["months"], strict=True))
    assert "taken as an event" in repr(data)


@pytest.mark.parametrize(("name", "codes"), [("status", 1 + DIED), ("censor", 1 * DIED)])
def test_events_that_could_mean_either_must_be_named(name, codes):
    with refused(f"--event '{name}=VALUE'"):
        read("months", added={name: codes}, time="months", event=name)
    data = read("months", added={name: codes}, time="months", event=f"{name}={codes.max()}")
    assert data.y["event"].tolist() == DIED.tolist()


def test_a_pair_that_is_vague_or_has_a_rival_is_not_taken():
    vague = {"time": SHEET["months"], "status": SHEET["died"]}
    with refused("--time and --event"):
        read(added=vague)
    with refused("--time and --event"):
        read("months", "died", "grade")
    assert read(added=vague, task="survival").schema.names("time", "event") == ["time", "status"]


def test_the_event_of_the_same_endpoint_is_taken():
    columns = {"OS.time": SHEET["months"], "OS": DIED, "PFI.time": SHEET["age"], "PFI": ~DIED}
    assert read(added=columns, time="OS.time").schema.names("event") == ["OS"]


@pytest.mark.parametrize(
    "options", [{"label": "months"}, {"label": "months", "cutoff": 24}, {"cutoff": 24}]
)
def test_a_time_beside_an_event_is_no_plain_number(options):
    with refused("--time 'months' --event 'died'"):
        read("months", "died", **options)
    assert read("months", "died", ignore="died", **options).y.ndim == 1


def test_regression_of_censored_times_warns():
    with pytest.warns(UserWarning, match="censored"):
        read("months", "died", label="months", task="regression")


def test_times_of_death_alone_are_refused():
    with refused("only for bags with an event"):
        read("died", added={"days_to_death": SHEET["months"].where(DIED)})


def test_the_order_of_classes():
    assert list(read("grade", task="ordinal").named_y.cat.categories) == GRADES
    assert list(read("grade", order="high,intermediate,low").label_counts()) == GRADES[::-1]
    declared = pd.Categorical(SHEET["grade"], ["high", "low", "intermediate"], ordered=True)
    assert read(added={"grade": declared}, task="ordinal").schema.order[0] == "high"


@pytest.mark.parametrize(
    "options",
    [
        {"task": "regression", "cutoff": 1},
        {"task": "classification", "order": "a,b"},
        {"task": "ordinal", "time": "months"},
        {"label": "grade", "event": "died"},
    ],
)
def test_options_of_another_task_are_refused(options):
    with refused("does not suit"):
        read("grade", "months", "died", **options)


def test_covariates_have_gaps_and_are_never_features():
    sheet = SHEET[["slide", "purity", "age", "sex"]].astype({"age": str})
    sheet.loc[0, ["age", "sex"]] = "[Not Available]", "Unknown"
    options = {"label": "purity", "covariates": "age,sex"}
    table = ROWS.merge(sheet)
    for data in (bw.read_bags(table, **options), bw.read_bags(table, labels=sheet, **options)):
        assert data.bags.feature_names == ["u", "v", "w"]
        assert data.bags.covariates.iloc[0].isna().all()
        assert data.bags.covariates["age"][1:].tolist() == SHEET["age"][1:].tolist()
        assert "'sex': 'F', 'M'; 1 missing" in repr(data)


def test_covariates_come_from_obs():
    anndata = pytest.importorskip("anndata")
    obs = ROWS[["slide"]].merge(SHEET).astype({"sex": "category"}).rename(index=str)
    cells = anndata.AnnData(ROWS[["u", "v"]].to_numpy(), obs)
    data = bw.read_bags(cells, time="months", event="died", covariates=["age", "sex"])
    assert data.bags.covariates.to_dict("list") == SHEET[["age", "sex"]].to_dict("list")


@pytest.mark.parametrize(
    ("label", "twin"), [("purity", np.exp(-SHEET["purity"])), ("grade", SHEET["grade"].str[0])]
)
def test_a_covariate_that_tells_the_label_is_a_leak(label, twin):
    options = {"added": {"twin": twin}, "label": label, "covariates": "twin"}
    with refused("gives the label away.*--covariates"):
        read(label, **options)
    assert list(read(label, keep="twin", **options).bags.covariates) == ["twin"]


def test_a_feature_that_ranks_bags_as_their_numbers_do_is_a_leak():
    table = ROWS.merge(SHEET[["slide", "purity"]]).eval("twin = 10 ** purity")
    with refused("'twin' is constant"):
        bw.read_bags(table, label="purity")


def test_a_sheet_may_hold_only_covariates():
    table, sheet = ROWS.merge(SHEET[["slide", "months", "died"]]), SHEET[["slide", "age", "sex"]]
    for option in ("labels", "groups"):
        data = bw.read_bags(table, covariates="age", **{option: sheet[1:]})
        assert (data.schema.task, data.groups) == ("survival", None)
        assert dict(data.omissions())["with gaps in covariates (1)"] == "'s0000'"


def test_regression_finds_the_one_number_that_describes_whole_bags():
    data = bw.read_bags(ROWS.merge(SHEET[["slide", "purity"]]), task="regression")
    assert data.schema.names("label") == ["purity"]
