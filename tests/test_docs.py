"""Follows the README and the docs as a new user would, in folders outside the checkout."""

import importlib
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.browser import address_of, press, reach

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "writing-an-agent-type.md"
GAME_TUTORIAL = ROOT / "docs" / "your-own-game.md"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def code_in(page, language):
    blocks = BLOCK.findall(text_of(page))
    return "".join(code for kind, title, code in blocks if kind == language and not title)


def run(command, folder, environment=None):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(page, folder, environment=None):
    """Save the files that a page names, and run its Python."""
    for _, title, code in BLOCK.findall(text_of(page)):
        if title:
            (folder / title).write_text(code, encoding="utf-8")
    (folder / "page.py").write_text(code_in(page, "python"), encoding="utf-8")
    run([sys.executable, "page.py"], folder, environment)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if code_in(page, "python") and page not in (TUTORIAL, GAME_TUTORIAL)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path):
    follow(page, tmp_path)


def install_wheel(tmp_path):
    """Return an empty folder, and an environment in which only a new wheel is found."""
    site, folder = tmp_path / "site", tmp_path / "work"
    folder.mkdir()
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], ROOT)
    install = ["install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl")]
    run([sys.executable, "-m", "pip", *install], folder)
    path = f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}
    where = [sys.executable, "-c", "import commons_model; print(commons_model.__file__)"]
    assert run(where, folder, environment).startswith(str(site))
    return folder, environment


@pytest.mark.browser
def test_the_tutorial_works_on_an_installed_wheel(tmp_path, open_tab):
    folder, environment = install_wheel(tmp_path)
    follow(TUTORIAL, folder, environment)
    listing, sweep, serve = map(shlex.split, code_in(TUTORIAL, "sh").splitlines())
    assert "Dislikes being ahead" in run(listing, folder, environment)
    run(sweep, folder, environment)
    runs = pd.read_parquet(folder / "guilty-results" / "results").groupby("agent_type").run
    assert runs.nunique().to_dict() == {"gf-int": 20, "guilty": 20}
    assert "guilty" in text_of(folder / "guilty-results" / "report.html")

    options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*serve, "--port", "0"], **options) as server:
        try:
            page = open_tab(address_of(server))
            page.locator("[data-field=agent_type] select").select_option("guilty")
            expect(page.get_by_text("Dislikes being ahead").first).to_be_visible()
            press(page, "Run to the end")
            reach(page, 3000)
            page.close()
        finally:
            server.terminate()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_notebook_ends_in_a_figure(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "who-contributes.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    last = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    assert "image/png" in last.outputs[-1].data


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []


def test_parameter_tables_are_up_to_date():
    updated = runpy.run_path(str(ROOT / "docs" / "update_tables.py"))["updated"]
    assert [page.name for page in PAGES if updated(text_of(page)) != text_of(page)] == []


@pytest.mark.parametrize(
    "package", ["mesa_learners", "mesa_learners.games", "commons_model", "maze_model", "batch"]
)
def test_the_api_page_has_every_public_name(package):
    section = text_of(ROOT / "docs" / "api.md").split(f"## `{package}`")[1].split("\n## ")[0]
    names = importlib.import_module(package).__all__
    assert [name for name in names if not re.search(rf"`{name}\b", section)] == []
