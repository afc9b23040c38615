"""What the book's notebooks use and the rest of the package does not: style, sliders, quizzes."""

from lossnotes._utils.palette import PALETTE, colour
from lossnotes.book._marks import Area, Bars, HLine, Line, Points, Readout, VLine
from lossnotes.book._questions import Question, check, quiz
from lossnotes.book._slider import Control, slider
from lossnotes.book._style import use_style

__all__ = [
    "PALETTE", "Area", "Bars", "Control", "HLine", "Line", "Points", "Question", "Readout",
    "VLine", "check", "colour", "quiz", "slider", "use_style",
]  # fmt: skip
