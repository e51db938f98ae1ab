import re
from pathlib import Path

import pytest
from matplotlib import pyplot

from docs import write_api

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]}
CODE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in PAGES if CODE.search(text_of(name))])
def test_the_code_on_a_page_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "__main__"}
    for block in CODE.findall(text_of(name)):
        exec(compile(block, name, "exec"), scope)
    pyplot.close("all")


@pytest.mark.parametrize("name", PAGES)
def test_links_and_examples_exist(name):
    prose = re.sub(r"```.*?```|`.*?`", "", text_of(name), flags=re.DOTALL)
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w\- ]", "", t.lower()).replace(" ", "-") for t in titles]
    for example in re.findall(r"examples/[\w.-]+\.\w+", text_of(name)):
        assert (ROOT / example).exists(), example


def test_the_api_reference_is_current():
    assert text_of("api.md") == write_api.page(), "run: python docs/write_api.py"
