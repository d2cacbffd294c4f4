"""The published book, as a reader meets it in Chromium."""

import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

import pytest

pytest.importorskip("jupyter_book")
pytest.importorskip("playwright")
import nbformat
from bs4 import BeautifulSoup
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tools.notebooks import BOOK, NOTEBOOKS, ROOT, chapters, code_cells

REPOSITORY = "https://github.com/example/publisher"
COLAB = "https://colab.research.google.com/github/example/publisher/blob/colab/"
CDN = "https://cdn.jsdelivr.net/npm/"
PAGES = sorted(page.relative_to(BOOK).with_suffix("").as_posix() for page in BOOK.rglob("*.md"))
CHAPTERS = [page.stem for page in chapters()]

FAULTS = {
    "an equation is clipped": """e => e.matches('div.math') &&
        [e, ...e.querySelectorAll('mjx-container')].some(m => m.scrollWidth > m.clientWidth + 2)""",
    "something is cut off with no sign that it scrolls": """e => e.matches('table, img') &&
        e.getBoundingClientRect().right > innerWidth && !e.closest('.scrolls')""",
    "a figure is too small to read": "e => e.width > 0 && e.width < 0.5 * e.naturalWidth",
    "a figure is not described": "e => e.matches('img') && e.alt.length < 30",
}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The book, built as the workflow builds it, with no data."""
    out = tmp_path_factory.mktemp("site")
    build = [Path(sys.executable).with_name("jupyter-book"), "build", ROOT, "--path-output", out]
    settings = {"PRSN_REPOSITORY": REPOSITORY, "PRSN_DATA": str(out / "no-data")}
    log = subprocess.check_output([*build, "-W"], env=os.environ | settings, text=True)
    assert "Using cached notebook" in log and "Executing notebook" not in log
    return out / "_build" / "html"


@pytest.fixture(scope="module")
def browser(missing):
    names = ["chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program or not (ROOT / "node_modules" / "@mathjax").exists():
        missing("needs Chromium on PATH and `npm install --no-save mathjax@4.1.3`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def address(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def tab(browser, address):
    """A tab that gets MathJax from npm's copy, and fails the test if it wants anything else."""
    tab, problems = browser.new_page(base_url=address), []

    def outside(route):
        url = route.request.url
        if url.startswith((f"{CDN}mathjax@4/", f"{CDN}@mathjax/")):
            path = re.sub(r"@[\d.]+/", "/", url.removeprefix(CDN))
            route.fulfill(path=ROOT / "node_modules" / path)
        else:
            problems.append(url)
            route.abort()

    tab.route(lambda url: not url.startswith(address), outside)
    tab.on("response", lambda reply: reply.status >= 400 and problems.append(reply.url))
    tab.on("pageerror", problems.append)
    yield tab
    tab.close()
    assert problems == []


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_and_fits_a_phone(tab, name):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(f"book/{name}.html")
    expect(tab.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    expect(tab.locator("mjx-merror, mjx-mtext[style*='red']")).to_have_count(0)
    widths = tab.locator("article img").evaluate_all("all => all.map(img => img.naturalWidth)")
    assert all(widths)
    if name in CHAPTERS:
        cells = code_cells(nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4))
        figures = sum("image/png" in o.get("data", {}) for cell in cells for o in cell.outputs)
        assert len(widths) >= figures
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for fault, finder in FAULTS.items():
        found = f"() => [...document.querySelectorAll('article *')].filter({finder})"
        with suppress(PlaywrightTimeout):  # the layout takes a moment to settle
            tab.wait_for_function(f"() => !({found})().length", timeout=3000)
        assert tab.evaluate(f"({found})().map(e => e.textContent || e.alt)") == [], fault


def test_maths_is_typeset(tab):
    tab.goto("book/problem.html")
    expect(tab.locator("#equation-problem-click mjx-math")).to_be_visible()


def test_solutions_start_hidden(tab):
    tab.goto("book/problem.html")
    answer = tab.get_by_text("Fay is worth it below gamma = 0.385")
    expect(answer).to_be_hidden()
    tab.locator("details.solution > summary").first.click()
    expect(answer).to_be_visible()


def test_search_finds_a_chapter(tab):
    tab.goto("book/problem.html")
    tab.locator(".search-button-field:visible").first.click()
    tab.locator("input[type=search]:visible").fill("rumour")
    tab.keyboard.press("Enter")
    tab.locator("ul.search:visible").get_by_role("link", name="Causal identification").first.click()
    expect(tab.locator("article h1")).to_contain_text("Causal identification")


@pytest.mark.parametrize("term", ["IoIP", "placebo"])
def test_a_search_for_a_term_leads_first_to_its_definition(tab, term):
    tab.goto(f"search.html?q={term}")
    first = tab.locator("ul.search:visible a").first
    expect(first).to_have_attribute("href", re.compile(f"glossary.html#{term.lower()}$"))


def test_terms_and_symbols_lead_to_the_glossary_once_on_a_page(tab):
    tab.goto("book/rq2.html")
    expect(tab.locator("a.term[href$='#ioip']")).to_have_count(1)
    tab.locator("a.term[href$='#strength-of-influence']:has(.math)").click()
    expect(tab.locator("#strength-of-influence")).to_be_in_viewport()


@pytest.mark.parametrize("name", ["index", "problem", "greedy"])
def test_the_explorer_follows_the_keyboard(tab, name):
    tab.goto(f"book/{name}.html")
    slider = tab.locator(".slider").first
    expect(slider.locator("p:visible")).to_contain_text("show the film to Dev.")
    slider.get_by_label("Move the budget").press("End")
    expect(slider.locator("p:visible")).to_contain_text("Cai, Dev, Fay")
    expect(slider.locator("img:visible")).to_have_count(1)


def test_phone_menu_leads_to_another_chapter(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto("book/problem.html")
    link = tab.locator("nav.bd-links a[href='greedy.html']")
    expect(link).not_to_be_in_viewport()
    tab.locator("button.primary-toggle:visible").click()
    link.click()
    expect(tab.locator("article h1")).to_contain_text("Greedy steering")


def test_front_page_leads_to_a_chapter_with_a_colab_button(tab):
    tab.goto("")
    tab.locator("a.right-next").click()
    expect(tab.locator("a.btn-colab:visible")).to_have_attribute("href", f"{COLAB}problem.ipynb")


@pytest.mark.parametrize("name", CHAPTERS)
def test_colab_points_at_the_publishing_repository(site, name):
    page = BeautifulSoup((site / "book" / f"{name}.html").read_bytes(), "html.parser")
    assert page.select_one("a.btn-colab")["href"] == f"{COLAB}{name}.ipynb"
    install, *cells = nbformat.read(site / "notebooks" / f"{name}.ipynb", 4).cells
    assert f'SOURCE = "git+{REPOSITORY}@' in install.source
    prose = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "](../" not in prose and prose.count(".ipynb)") == prose.count(f"]({COLAB}")


def test_internal_links_lead_somewhere(site):
    pages = {p: BeautifulSoup(p.read_bytes(), "html.parser") for p in site.glob("book/**/*.html")}
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    assert len(pages) == len(PAGES)
    broken = []
    for path, page in pages.items():
        for href in (link["href"] for link in page.select("a[href]")):
            if not urlsplit(href).scheme:
                file, anchor = map(unquote, urldefrag(href))
                target = (path.parent / file).resolve() if file else path
                if not target.exists() or (anchor and anchor not in anchors[target]):
                    broken.append((path.name, href))
    assert broken == []
