"""Feedback for the reader: multiple-choice quizzes, and self-checks for coding exercises."""

import html
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lossnotes._utils.extras import require

QUIZ_MIME = "application/vnd.lossnotes.quiz+json"
CLICKABLE = "padding: 0.3em 0.7em; border: 1px solid #999; border-radius: 6px; cursor: pointer"
VERDICTS = {True: "Correct.", False: "Not quite."}


@dataclass(frozen=True)
class Question:
    """A question, with each option given as a pair: (option, explanation), both in Markdown."""

    text: str
    right: tuple[str, str]
    wrong: Sequence[tuple[str, str]]

    def __post_init__(self) -> None:
        pairs = [self.right, *self.wrong]
        if len(pairs) < 2 or any(isinstance(p, str) or len(p) != 2 or not all(p) for p in pairs):
            raise ValueError(
                f"{self.text!r} needs right=(option, explanation) and "
                "wrong=[(option, explanation), ...], with no part empty."
            )


def _arrange(questions: Sequence[Question]) -> list[dict[str, Any]]:
    """Place each right option by its question's text, never twice running in the same place."""
    arranged, previous = [], None
    for question in questions:
        places = [place for place in range(len(question.wrong) + 1) if place != previous]
        previous = places[int(random.Random(question.text).random() * len(places))]
        pairs = list(question.wrong)
        pairs.insert(previous, question.right)
        options = [
            {"text": text, "feedback": feedback, "correct": place == previous}
            for place, (text, feedback) in enumerate(pairs)
        ]
        arranged.append({"text": question.text, "options": options})
    return arranged


def _html(markdown: str) -> str:
    """Render a line of Markdown, leaving its maths for the notebook to typeset."""
    parser = require("markdown_it", "book").MarkdownIt("js-default")
    parser.use(
        require("mdit_py_plugins.dollarmath", "book").dollarmath_plugin,
        renderer=lambda tex, _: f"${html.escape(tex)}$",
    )
    return str(parser.renderInline(markdown))


def quiz(*questions: Question) -> None:
    """Show multiple-choice questions; choosing an option reveals its explanation.

    The output also holds the questions as plain data, from which other formats can be made.
    """
    arranged = _arrange(questions)
    blocks = []
    for number, question in enumerate(arranged, 1):
        blocks.append(f"<p style='margin: 1em 0 0'><b>{number}.</b> {_html(question['text'])}</p>")
        for option in question["options"]:
            blocks.append(
                f"<details style='margin: 0.4em 1em'><summary style='{CLICKABLE}'>"
                f"{_html(option['text'])}</summary><blockquote>"
                f"<b>{VERDICTS[option['correct']]}</b> {_html(option['feedback'])}"
                "</blockquote></details>"
            )
    bundle = {
        QUIZ_MIME: {"questions": arranged},
        "text/html": "\n".join(blocks),
        "text/plain": f"A quiz of {len(arranged)} questions",
    }
    require("IPython.display", "book").display(bundle, raw=True)


def check(condition: Callable[[], object] | object, hint: str) -> None:
    """Tell the reader that their answer passes, or raise an AssertionError with a hint.

    Pass the condition as a lambda, and an unfinished answer that raises gets the hint too.
    An array passes if it has elements and all are true.

    Examples
    --------
    >>> check(lambda: sum([1, 2]) == 3, "Add both numbers.")
    ✓ Passed.
    """
    try:
        result = np.asarray(condition() if callable(condition) else condition)
    except Exception as error:
        raise AssertionError(f"Not yet. {hint} ({type(error).__name__}: {error})") from None
    if not (result.dtype == bool and result.size and result.all()):
        raise AssertionError(f"Not yet. {hint}")
    print("✓ Passed.")
