import os
import shutil
import threading

import numpy as np
import pytest
from PIL import Image

import bagwise as bw
from bagwise.reranking import extraction
from bagwise.reranking.folders import list_against
from tests.reranking.pictures import draw, write_search


@pytest.fixture(autouse=True)
def small_codebook_sample(monkeypatch):
    monkeypatch.setattr(extraction, "_CODEBOOK_PATCHES", 2_000)


@pytest.mark.parametrize("method", ["theme", "paper"])
def test_rings_come_first(folders, method):
    results, negatives, shapes = folders
    ranking = bw.rerank(results, negatives, method=method).ranking
    assert [shapes[name] for name in ranking["name"][:6]] == ["ring"] * 6
    assert ranking.sort_values("original_rank")["name"].tolist() == list(shapes)  # 2 before 10


def test_a_real_folder_is_ranked_and_left_as_it_was(folders, rng):
    results, negatives, _ = folders
    draw("ring", rng).resize((3000, 3000)).save(results / "huge.jpg")
    draw("ring", rng).resize((5, 5)).save(results / "tiny.png")
    Image.new("RGB", (1, 1)).save(results / "pixel.gif")
    (results / "more").mkdir()
    shutil.copy(results / "1.jpg", results / "more" / os.fsdecode(b"caf\xe9.jpg"))
    (results / "notes.txt").write_text("rings")
    (negatives / "empty.jpg").touch()

    def snapshot():
        files = [path for path in results.parent.rglob("*") if path.is_file()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    before, result = snapshot(), bw.rerank(results, negatives)
    ranking = result.ranking.set_index("name")
    assert snapshot() == before
    assert result.skipped == dict.fromkeys(
        [str(results / "notes.txt"), str(negatives / "empty.jpg")], "not an image"
    )
    assert len(ranking) == 16
    assert ranking["rank"]["huge.jpg"] <= 9
    assert ranking["duplicate_of"].dropna().to_dict() == {"more/caf\\xe9.jpg": "1.jpg"}
    assert ranking["rank"][ranking["score"].isna()].to_dict() == {"pixel.gif": 16}


def test_category_folders_are_each_others_negatives(tmp_path, rng):
    truth = {}
    for shape in ("cross", "ring"):
        shapes = write_search(tmp_path / shape, ["box", shape] * 5, rng)
        truth |= {f"{shape}/{name}": found == shape for name, found in shapes.items()}
    write_search(tmp_path / ".thumbnails", ["box"], rng)
    (tmp_path / "log.txt").touch()
    result = bw.rerank(tmp_path, labels=truth)
    assert result.summary["average_precision_before"].tolist() == [0.5, 0.5]
    assert result.summary["average_precision_after"].to_dict() == {"cross": 1, "ring": 1}
    assert result.skipped == {str(tmp_path / "log.txt"): "not in a category folder"}


def test_results_inside_the_folder_of_negatives_are_not_negatives(folders):
    results, negatives, _ = folders
    listing = list_against(results, results.parent)
    assert set(listing["path"][~listing["is_result"]]) == set(negatives.iterdir())


def test_threads_share_the_work_and_give_the_same_scores(folders, monkeypatch):
    alone, workers, describe = bw.rerank(*folders[:2]), set(), extraction.describe_patches
    monkeypatch.setattr("bagwise.support.threads.thread_count", lambda: 2)
    monkeypatch.setattr(
        extraction,
        "describe_patches",
        lambda picture: workers.add(threading.current_thread().name) or describe(picture),
    )
    together = bw.rerank(*folders[:2])
    assert len(workers - {"MainThread"}) > 1
    np.testing.assert_allclose(together.ranking["score"], alone.ranking["score"], atol=0.01)


@pytest.mark.parametrize(
    ("results", "negatives", "message"),
    [
        ("empty", "one", "results hold no image"),
        ("text", "one", "results hold no image"),
        ("one", "text", "negatives hold no image"),
        ("text", "empty", "negatives hold no image"),
        ("text", "blank", "No file is an image"),
        ("one", "one", "same folder"),
        ("one", None, "two or more category folders"),
    ],
)
def test_folders_with_nothing_to_compare_are_refused(tmp_path, rng, results, negatives, message):
    write_search(tmp_path / "one", ["ring"], rng)
    for name in ("empty", "text", "blank"):
        (tmp_path / name).mkdir()
    (tmp_path / "text" / "a.txt").touch()
    Image.new("L", (9, 9)).save(tmp_path / "blank" / "a.png")
    with pytest.raises(bw.BagwiseError, match=message):
        bw.rerank(tmp_path / results, negatives and tmp_path / negatives)
