import numba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from prsn.teaching.diagrams import draw_graph, source
from prsn.teaching.explorer import Slider, explore


@numba.njit
def double(x):
    return 2 * x


def test_source_shows_compiled_functions():
    assert repr(source(double)) == "@numba.njit\ndef double(x):\n    return 2 * x"


def test_arrows_leaving_a_hidden_cause_are_dashed():
    ax = Figure().subplots()
    places = {"C": (0, 1), "V": (1, 0), "Y": (2, 1)}
    draw_graph(ax, places, [("C", "V"), ("V", "Y")], hidden=["C"])
    arrows = [patch for patch in ax.patches if isinstance(patch, FancyArrowPatch)]
    assert [arrow.get_linestyle() for arrow in arrows] == ["--", "-"]


def test_slider_captions_stay_text():
    html = Slider("<b>", {"<b>one</b>": Figure((1, 1)), "two": Figure((1, 1))})._repr_html_()
    assert "<b>" not in html and html.count("<img") == 2 and html.count("<div hidden>") == 1


def test_the_explorer_shows_the_plans_that_the_first_chapter_finds_by_hand():
    slider = explore()
    assert [*slider.frames][2].endswith("to Dev. That gains 0.49 clicks, and costs 0.15.")
    assert [*slider.frames][-1].endswith("Cai, Dev, Fay. That gains 0.97 clicks, and costs 1.05.")
    assert slider._repr_png_().startswith(b"\x89PNG")
