"""Pictures for teaching: small networks, causal graphs, and a function's own source."""

import inspect
import textwrap
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from prsn.harness.style import BLACK, GREY, RED

Edge = tuple[str, str]


def draw_graph(
    ax: Axes,
    places: Mapping[str, tuple[float, float]],
    arrows: Iterable[Edge],
    *,
    fill: Mapping[str, str] | None = None,
    notes: Mapping[str | Edge, str] | None = None,
    hidden: Collection[str] = (),
    bold: Collection[Edge] = (),
    title: str = "",
    radius: float = 0.3,
) -> None:
    """Draw named circles at `places`, about 1 apart or more, with arrows from cause to effect.

    `fill` tints nodes, and `notes` writes under a node or on an arrow. `hidden` nodes and the
    arrows that leave them are dashed; `bold` arrows stand out.
    """
    fill, notes, circles = fill or {}, notes or {}, {}
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for name, (x, y) in places.items():
        tint = (fill.get(name, "white"), 0.45)
        dashes = "--" if name in hidden else "-"
        circles[name] = Circle((x, y), radius, facecolor=tint, edgecolor=BLACK, linestyle=dashes)
        ax.add_patch(circles[name])
        ax.text(x, y, name, ha="center", va="center")
        if name in notes:
            ax.text(x, y - 1.25 * radius, notes[name], ha="center", va="top", size=9, bbox=backing)
    for cause, effect in arrows:
        start, end, strong = places[cause], places[effect], (cause, effect) in bold
        ax.add_patch(
            FancyArrowPatch(
                start,
                end,
                patchA=circles[cause],
                patchB=circles[effect],
                arrowstyle="-|>",
                mutation_scale=14,
                color=RED if strong else GREY,
                linewidth=2.2 if strong else 1.2,
                linestyle="--" if cause in hidden else "-",
            )
        )
        if (cause, effect) in notes:
            x, y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
            ax.text(x, y, notes[cause, effect], ha="center", va="center", size=9, bbox=backing)
    xs, ys = zip(*places.values(), strict=True)
    ax.set_xlim(min(xs) - 2 * radius, max(xs) + 2 * radius)
    ax.set_ylim(min(ys) - (2.6 if notes else 1.3) * radius, max(ys) + 1.3 * radius)
    ax.set(aspect="equal", title=title)
    ax.set_axis_off()


@dataclass(repr=False)
class Source:
    """Code that a notebook shows highlighted and a terminal prints."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return f"````python\n{self.text}\n````"


def source(*objects: Any) -> Source:
    """The installed source of functions, methods or classes, compiled ones included."""
    texts = (inspect.getsource(getattr(thing, "py_func", thing)) for thing in objects)
    return Source("\n\n".join(textwrap.dedent(text).rstrip() for text in texts))
