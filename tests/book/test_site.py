"""The built book, as a reader's browser sees it."""

import functools
import inspect
import io
import re
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from PIL import Image, ImageStat
from playwright.sync_api import expect

import lossnotes
from lossnotes import datasets, plots
from lossnotes.book._questions import QUIZ_MIME
from lossnotes.book._slider import SLIDER_MIME
from tests.conftest import optional
from tools.browser import (
    CHROMIUM,
    DESKTOP,
    UNFOLD,
    chromium,
    serious_violations,
    serve,
    too_wide_for_a_phone,
    unrendered,
    visit,
)
from tools.notebooks import ROOT

SITE = ROOT / "_build/html"
PAGES = re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
every_page = pytest.mark.parametrize("name", PAGES, ids=lambda name: name.split("/")[-1])
pytestmark = pytest.mark.needs(SITE, "make book")


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@functools.cache
def anchors(path):
    return {element["id"] for element in parsed(path).select("[id]")}


def stored_cells(name):
    path = ROOT / f"{name}.ipynb"
    return nbformat.read(path, 4).cells if path.exists() else []


def stored_outputs(name, mime):
    outputs = [output for cell in stored_cells(name) for output in cell.get("outputs", [])]
    return [output.data[mime] for output in outputs if mime in output.get("data", {})]


@pytest.fixture(scope="module")
def site():
    optional(CHROMIUM, "No Chromium on PATH, so the book was not checked in a browser")
    with serve(SITE) as address, chromium() as browser:
        yield browser, address


@pytest.fixture
def reader(site):
    """Open pages, and fail on any outside request, missing file or JavaScript error."""
    browser, address = site
    page = browser.new_page(viewport=DESKTOP)
    faults = []

    def block(route):
        faults.append(f"Request for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), block)
    page.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
    page.on("pageerror", lambda error: faults.append(str(error)))

    def open_page(name):
        visit(page, address + name)
        return page

    yield open_page
    page.close()
    assert not faults


def check_slider(figure, stored):
    def drawing():
        return figure.locator(".role-mark").evaluate_all("marks => marks.map(m => m.innerHTML)")

    assert figure.locator("[role=img]").get_attribute("aria-label") == stored["description"]
    rows = figure.locator(".slider-control").all()
    for row, control in zip(rows, stored["usermeta"]["controls"], strict=True):
        handle = row.get_by_label(control["label"], exact=True)
        start = handle.input_value()
        drawings = []
        for key in ["Home", "ArrowRight", "End"]:
            handle.press(key)
            value = handle.get_attribute("aria-valuetext")
            expect(row.locator("span")).to_have_text(value)
            expect(figure.locator(".role-title-text")).to_contain_text(f"= {value}")
            drawings.append(drawing())
        assert any(other != drawings[0] for other in drawings), "The slider changes nothing"
        handle.fill(start)


def check_question(question, stored):
    for option, expected in zip(question.locator("details").all(), stored["options"], strict=True):
        feedback = option.locator("> p").first
        expect(feedback).to_be_hidden()
        option.locator("summary").press("Enter")
        expect(feedback).to_be_visible()
        expect(feedback).to_contain_text("Correct." if expected["correct"] else "Not quite.")


@every_page
def test_page_in_a_browser(reader, name):
    page = reader(f"{name}.html")
    assert unrendered(page) == []
    questions = [q for quiz in stored_outputs(name, QUIZ_MIME) for q in quiz["questions"]]
    for question, stored in zip(page.locator(".quiz-question").all(), questions, strict=True):
        check_question(question, stored)
    expect(page.locator(".solution:not(.toggle-hidden)")).to_have_count(0)
    page.evaluate(UNFOLD)
    sliders = stored_outputs(name, SLIDER_MIME)
    for figure, stored in zip(page.locator(".slider").all(), sliders, strict=True):
        check_slider(figure, stored)
    assert too_wide_for_a_phone(page) == []
    assert serious_violations(page, "article") == []


@pytest.mark.parametrize("name", ["book/index", "book/1-log-loss/01-likelihood"])
def test_dark_mode_keeps_text_and_figures_legible(reader, name):
    page = reader(f"{name}.html")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.evaluate(UNFOLD)
    assert serious_violations(page, "article") == []
    for figure in page.locator(".cell_output img, .slider-chart").all():
        picture = Image.open(io.BytesIO(figure.screenshot())).convert("L")
        # Dark ink on white paper, neither dimmed nor showing the page through it.
        assert ImageStat.Stat(picture).median[0] > 240 and picture.getextrema()[0] < 90


def test_axe_finds_a_planted_fault(reader):
    page = reader("book/1-log-loss/01-likelihood.html")
    page.locator(".slider label").first.evaluate("label => label.remove()")
    assert any(fault.startswith("label:") for fault in serious_violations(page, ".slider"))


@pytest.mark.parametrize(
    "fault",
    [
        r'<span class="math">\(\nosuchmacro\)</span>',
        r'<span class="math">\(x^a^b\)</span>',
        r"the loss $\ln q$",
        "{eval}<code>x</code>",
        '<div style="width: 500px">wide</div>',
    ],
)
def test_a_planted_fault_is_found(reader, fault):
    page = reader("book/1-log-loss/01-likelihood.html")
    page.locator("article").evaluate(
        """async (article, fault) => {
            article.insertAdjacentHTML('beforeend', `<div>${fault}</div>`);
            await MathJax.typesetPromise([article.lastChild]);
        }""",
        fault,
    )
    assert unrendered(page) or too_wide_for_a_phone(page)


def test_the_top_address_leads_to_the_front_page(reader):
    page = reader("book/index.html")
    title = page.title()
    page.goto(page.url.removesuffix("book/index.html"), wait_until="commit")
    page.wait_for_url("**/book/index.html")
    assert page.title() == title


def test_search_finds_a_chapter(reader):
    page = reader("book/index.html")
    page.keyboard.press("Control+k")
    page.keyboard.type("likelihood")
    page.keyboard.press("Enter")
    expect(page.locator("ul.search a[href*='01-likelihood']").first).to_be_visible(timeout=30_000)


@every_page
def test_links_and_images_lead_somewhere(name):
    path = SITE / f"{name}.html"
    for element in parsed(path).select("a[href], img[src]"):
        link = urlsplit(element.get("href") or element.get("src", ""))
        if not link.scheme:
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert target.is_file(), link.geturl()
            assert not link.fragment or unquote(link.fragment) in anchors(target), link.geturl()


@every_page
def test_plots_are_captioned_and_solutions_are_inside_their_folds(name):
    article = parsed(SITE / f"{name}.html").article
    for image in article.select(".cell_output img"):
        assert ".png" not in image["alt"]
        assert image.find_parent("figure").figcaption.get_text(strip=True)
    assert article.select(".tag_solution") == article.select(".solution.dropdown .tag_solution")


@every_page
def test_numbers_in_the_prose_match_those_stored_for_jupyterlab(name):
    stored = [
        entry["result"]["data"]["text/plain"].strip("'")
        for cell in stored_cells(name)
        for entry in cell.metadata.get("user_expressions", [])
    ]
    built = parsed(SITE / f"{name}.html").article.select("span.output.text_plain")
    assert [number.get_text() for number in built] == stored


@pytest.mark.parametrize("module", [lossnotes, datasets, plots], ids=lambda module: module.__name__)
def test_the_api_page_has_every_public_name(module):
    names = [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
    wanted = {f"{module.__name__}.{name}" for name in names if not name.startswith("_")}
    assert wanted - anchors(SITE / "book/reference/api.html") == set()
