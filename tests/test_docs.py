"""The manual's examples run, each page from top to bottom, and its links lead somewhere."""

import doctest
import re
import shutil

import pytest

from manual import examples
from places import ROOT
from recording import GOLDEN

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_EXTRAS = {"libraries.md"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.filterwarnings("error:an illegal card forfeits")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.libraries] * (page.name in NEED_EXTRAS))
        for page in PAGES
        if examples(page)
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(GOLDEN / "match.txt", "matches.txt")  # as a command on the records page writes it
    names = {}
    for source in examples(page):
        if source.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False).failed == 0
            names = session.globs
        else:
            exec(source, names)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_image_is_on_a_page():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [image.name for image in (ROOT / "docs/images").iterdir() if f"images/{image.name})" not in text] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
