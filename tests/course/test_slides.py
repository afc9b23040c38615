"""The decks, opened from disk with no network."""

import nbformat
import pytest
from playwright.sync_api import expect

from lossnotes.book._questions import QUIZ_MIME
from lossnotes.book._slider import SLIDER_MIME
from tests.conftest import optional
from tools.browser import CHROMIUM, chromium, serious_violations
from tools.course.pages import chapters
from tools.notebooks import ROOT, tags

DECKS = ROOT / "_build/course/slides"
FIRST = "book/1-log-loss/01-likelihood"
pytestmark = pytest.mark.needs(DECKS, "make course")


@pytest.fixture(scope="module", autouse=True)
def _has_chromium():
    optional(CHROMIUM, "No Chromium on PATH, so no deck was checked")


# Whatever leaves the space below a slide's heading, with each of a quiz's answers open in turn.
OVERFLOWING = """() => [...document.querySelectorAll('.slide')].flatMap((slide, index) => {
    const body = slide.querySelector('.body');
    return [null, ...slide.querySelectorAll('details')].flatMap(option => {
        option?.toggleAttribute('open', true);
        const edge = body.getBoundingClientRect();
        const parts = body.querySelectorAll(':not(svg *, mjx-assistive-mml *)');
        const outside = [...parts].filter(part => {
            const box = part.getBoundingClientRect();
            return box.height && !part.closest('details:not([open]) > p') && (
                box.right > edge.right + 3 || box.left < edge.left - 3
                || box.bottom > edge.bottom + 8 || box.top < edge.top - 8);
        });
        option?.toggleAttribute('open', false);
        const spills = outside.length || body.scrollWidth > body.clientWidth + 3
            || slide.scrollHeight > slide.clientHeight;
        return spills ? [`${index + 1}: ${slide.textContent.slice(0, 100)}`] : [];
    });
})"""
UNRENDERED = r"""() =>
    [...document.querySelectorAll('.math:not(:has(svg)), [data-mjx-error], g[fill=red]')]
    .map(element => element.closest('.math').textContent)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_deck(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    faults = []
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(str(error)))

    def open_deck(name, slide=1):
        page.goto(f"{(DECKS / name.split('/')[-1]).as_uri()}.html#{slide}")
        page.wait_for_selector("body[data-ready]", state="attached")
        return page

    yield open_deck
    page.close()
    assert not faults


@pytest.mark.parametrize("name", chapters(ROOT), ids=lambda name: name.split("/")[-1])
def test_deck_has_the_chapters_figures_and_quiz_and_nothing_overflows(open_deck, name):
    page = open_deck(name)
    assert page.evaluate(OVERFLOWING) == []
    assert page.evaluate(UNRENDERED) == []
    cells = nbformat.read(ROOT / f"{name}.ipynb", 4).cells
    cells = cells[: next(i for i, cell in enumerate(cells) if "## Exercises" in cell.source)]
    shown = [cell for cell in cells if "remove-cell" not in tags(cell)]
    data = [output.get("data", {}) for cell in shown for output in cell.get("outputs", [])]
    sliders = sum(SLIDER_MIME in bundle for bundle in data)
    questions = sum(len(bundle[QUIZ_MIME]["questions"]) for bundle in data if QUIZ_MIME in bundle)
    assert page.locator(".slider-chart svg.marks").count() == sliders
    assert page.locator(".figure img").count() == sum("image/png" in b for b in data) - sliders
    assert page.locator(".slide.quiz").count() == questions


@pytest.mark.parametrize("style", ["height: 900px", "width: 1300px"])
def test_a_planted_overflow_is_found(open_deck, style):
    page = open_deck(FIRST)
    page.locator(".question p").evaluate("(text, style) => { text.style = style }", style)
    assert len(page.evaluate(OVERFLOWING)) == 1


def test_one_key_leads_through_every_step_and_answer(open_deck):
    page = open_deck(FIRST)
    slides = page.locator(".slide").count()
    answers = 0
    for _ in range(slides - 1 + page.locator(".step, .slide.quiz").count()):
        page.keyboard.press("ArrowRight")
        answers += page.locator(".current .right[open]").count()
    assert answers == page.locator(".slide.quiz").count()
    expect(page.locator("output")).to_have_text(f"{slides} / {slides}")
    page.keyboard.press("ArrowLeft")
    assert page.url.endswith(f"#{slides - 1}")
    page.keyboard.press("Home")
    expect(page.locator("h1")).to_be_visible()


def test_a_slider_takes_the_arrows_until_escape(open_deck):
    page = open_deck(FIRST)
    number = page.locator(".slide").evaluate_all(
        "all => all.findIndex(s => s.matches('.live')) + 1"
    )
    page = open_deck(FIRST, number)
    expect(page.locator(".current.live")).to_be_visible()
    title = page.locator(".current .role-title-text")
    before = title.text_content()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    expect(title).not_to_have_text(before)
    assert page.url.endswith(f"#{number}")
    assert serious_violations(page, "main") == []
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    assert page.url.endswith(f"#{number + 1}")
