"""Pictures that the reader can move through, in plain HTML that needs no kernel and no server."""

import base64
import io
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse import csr_array

from prsn.arrays import Bools
from prsn.harness.style import BLUE, ORANGE, new_figure
from prsn.solve.budget import best_plan
from prsn.solve.problem import Problem
from prsn.teaching.diagrams import draw_graph

TARGETS, CANDIDATES = ["Ana", "Ben"], ["Cai", "Dev", "Eve", "Fay"]
SIX_PEOPLE = Problem(
    base=np.array([-1.0, -0.5]),
    effects=csr_array([[1.0, 0.5, -1.0, 0.0], [0.0, 0.5, -0.5, 1.0]]),
    shown=np.array([False, False, True, False]),
    cost=np.array([0.3, 0.1, 0.05, 0.6]),
)
BUDGETS = [0, 0.1, 0.2, 0.4, 0.5, 0.8, 1.1]


class Slider:
    """Flips through `frames`, which map a caption to its figure. `name` says what the reader moves.

    Where HTML cannot be shown, the frame numbered `start` stands as a still picture.
    """

    def __init__(self, name: str, frames: Mapping[str, Figure], start: int = 0) -> None:
        self.name, self.frames, self.start = name, dict(frames), start

    def __repr__(self) -> str:
        return f"<slider over {len(self.frames)} figures>"

    def _repr_png_(self) -> bytes:
        return _picture([*self.frames.values()][self.start], "png")

    def _repr_html_(self) -> str:
        frames = "".join(
            f"<div {'' if at == self.start else 'hidden'}><p>{escape(caption)}</p>"
            f'<img alt="{escape(caption)}" src="data:image/webp;base64,'
            f'{base64.b64encode(_picture(figure, "webp")).decode()}"></div>'
            for at, (caption, figure) in enumerate(self.frames.items())
        )
        frames_here = "[...this.parentNode.nextSibling.children]"
        flip = f"{frames_here}.forEach((f, at) => f.hidden = at != this.value)"
        return (
            f'<div class="slider"><label style="width: 100%">{escape(self.name)}'
            f'<input type="range" max="{len(self.frames) - 1}" value="{self.start}" '
            f'autocomplete="off" style="width: 100%" oninput="{flip}"></label>'
            f'<div aria-live="polite">{frames}</div></div>'
        )


def explore(solve: Callable[[Problem, float], Bools] = best_plan) -> Slider:
    """The plan that ``solve(problem, budget)`` makes for `SIX_PEOPLE`, at each of `BUDGETS`."""
    problem, frames = SIX_PEOPLE, {}
    places = {name: (0.65 + 1.7 * k, 1.5) for k, name in enumerate(TARGETS)}
    places |= {name: (float(k), 0.0) for k, name in enumerate(CANDIDATES)}
    effects = problem.effects.toarray()
    arrows = {(CANDIDATES[v], TARGETS[u]): f"{effects[u, v]:+g}" for u, v in np.argwhere(effects)}
    for budget in BUDGETS:
        plan = solve(problem, budget)
        shown = [name for name, chosen in zip(CANDIDATES, plan, strict=True) if chosen]
        notes: dict[Any, str] = {
            name: ("shown" if name in shown else "not shown") + f"\ncost {cost:g}" * bool(changed)
            for name, cost, changed in zip(
                CANDIDATES, problem.cost, plan != problem.shown, strict=True
            )
        }
        fill = dict.fromkeys(TARGETS, BLUE) | dict.fromkeys(shown, ORANGE)
        active = [arrow for arrow in arrows if arrow[0] in shown]
        gain, figure = problem.clicks(plan) - problem.clicks(problem.shown), new_figure(4.4, 3.2)
        title = f"Budget {budget:g}: {gain:+.2f} clicks"
        draw_graph(
            figure.subplots(),
            places,
            arrows,
            fill=fill,
            notes=notes | arrows,
            bold=active,
            title=title,
        )
        caption = f"With a budget of {budget:g}, show the film to {', '.join(shown) or 'nobody'}. "
        frames[f"{caption}That gains {gain:.2f} clicks, and costs {problem.damage(plan):.2f}."] = (
            figure
        )
    return Slider("Move the budget", frames, start=2)


def _picture(figure: Figure, kind: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, pil_kwargs={"lossless": True})
    return file.getvalue()
