"""The manual's examples run, each page from the top in an empty folder, and its links hold."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bagwise as bw
from bagwise.cli import main
from bagwise.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
EXAMPLES = {
    name: re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for name, page in PAGES.items()
}


def write_search_results():
    """The files that the page on re-ranking takes the reader to have."""
    pytest.importorskip("cv2")
    rng, names = np.random.default_rng(0), [f"{number}.png" for number in range(30)]
    for folder in map(Path, ("jaguar", "others", "searches/cat", "searches/car")):
        folder.mkdir(parents=True)
        for name in names:
            Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(folder / name)
    for kind in ("jaguar", "others"):
        pd.DataFrame(rng.random((30, 3)), columns=list("abc")).assign(file=names).to_parquet(
            f"{kind}.parquet"
        )
    pd.DataFrame({"name": names, "label": [0, 1] * 15}).to_csv("truth.csv", index=False)


@pytest.mark.parametrize("name", [name for name in PAGES if "bagwise " in str(EXAMPLES[name])])
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name == "rerank.md":
        write_search_results()
    variables = {}
    for language, code in EXAMPLES[name]:
        if language == "python":
            exec(code, variables)
            continue
        for arguments in re.findall(r"(?:^|/)bagwise (.*)", code, re.MULTILINE):
            with pytest.raises(SystemExit, match=r"^0$"):
                main(shlex.split(arguments, comments=True))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_names_everything_public():
    text = PAGES["reference.md"].read_text("utf-8")
    assert [name for name in [*bw.__all__, *METHODS] if f"`{name}" not in text] == []
