"""The panels that a figure is drawn in: a figure of our own, or axes that the user gives."""

import io
import math
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from batch.analysis.wording import shown

GivenAxes = Axes | Iterable[Axes] | None
_TEXT_POINTS = 8.5
_CHARACTERS_IN_AN_INCH = 15
# A journal's column, less its margins.
_NARROW_INCHES = 3.2


class ShownFigure(Figure):
    """A figure that a notebook shows at the end of a cell, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(contents := io.BytesIO(), format="png", dpi=130)
        return contents.getvalue()


class Canvas:
    """Axes for `count` panels.

    Args:
        count: The number of panels.
        ax: The user's axes, one for each panel. Their style and size are left alone.
        width: The width of a new figure, in inches.
        columns: The panels in a row, if there is a natural number of them.
        sharey: Whether the panels of a new figure share their vertical scale.
    """

    def __init__(
        self, count: int, ax: GivenAxes, width: float | None, columns: int = 0, sharey: bool = False
    ) -> None:
        self._is_own = ax is None
        self._font: dict[str, Any] = {"fontsize": _TEXT_POINTS} if self._is_own else {}
        self.axes: list[Axes]
        if ax is None:
            self.axes = _new_axes(max(count, 1), width, columns, sharey)
        else:
            self.axes = list(np.ravel(np.array(ax, object)))
            if width is not None:
                raise ValueError("Give ax or width, not both: your axes have their own size.")
            if len(self.axes) != count:
                raise ValueError(
                    f"This figure has {count} panels, and ax holds {len(self.axes)} axes. Give one "
                    "for each panel, or pick a panel with where={parameter: value}."
                )
        self.figure: Figure = self.axes[0].figure.figure

    def set_height(self, inches: float) -> None:
        """Give a figure of our own the height that its contents need."""
        if self._is_own:
            self.figure.set_figheight(inches)

    def label(self, axis: Axes, shared: Mapping[str, Any], across: str, up: str) -> None:
        """Name a panel by the values that its rows share, and label its axes."""
        inches = axis.get_position().size * self.figure.get_size_inches()
        wide, high = (max(18, int(_CHARACTERS_IN_AN_INCH * side)) for side in inches)
        title = "\n".join(plain(f"{name} = {shown(shared[name])}", wide) for name in shared)
        if title:
            axis.set_title(title, **self._font)
        axis.set_xlabel(plain(across, wide), **self._font)
        place = axis.get_subplotspec()
        if not (self._is_own and place) or place.is_first_col():
            axis.set_ylabel(plain(up, high), **self._font)

    def legend(self, title: str, styles: Mapping[Any, dict[str, Any]]) -> None:
        """Add a key: above a figure of our own, or inside the user's first axes."""
        labels = [plain(shown(value)) for value in styles]
        place: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small"}
        if self._is_own:
            # One panel's key still fits if the figure is later narrowed to a journal's column.
            inches = self.figure.get_figwidth() - 0.2 if self.axes[1:] else _NARROW_INCHES
            longest = max(len(line) for label in labels for line in label.splitlines() or [""])
            most = max(1, int(inches / (0.45 + longest / _CHARACTERS_IN_AN_INCH)))
            rows = math.ceil(len(labels) / most)
            place = self._font | {"title_fontsize": _TEXT_POINTS, "loc": "outside upper center"}
            place["ncols"] = math.ceil(len(labels) / rows)
            self.figure.set_figheight(self.figure.get_figheight() + 0.18 * (rows + 1))
        legend = (self.figure if self._is_own else self.axes[0]).legend(
            [Line2D([], [], lw=2, **style) for style in styles.values()],
            [""] * len(styles),
            title=plain(title),
            frameon=False,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=1.2,
            **place,
        )
        # Set afterwards, since Matplotlib hides a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)

    def color_bar(self, image: Any, label: str) -> None:
        """Add the scale of an image's colors."""
        bar = self.figure.colorbar(image, ax=self.axes)
        bar.set_label(plain(label, 34), **self._font)
        if self._is_own:
            bar.ax.tick_params(labelsize=_TEXT_POINTS)


def _new_axes(count: int, width: float | None, columns: int, sharey: bool) -> list[Axes]:
    if not 2 <= columns <= 6:
        columns = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
    if width is None:
        width = 5.5 if count == 1 else 3.2 * columns + 0.5
    elif not 1 <= width <= 100:
        raise ValueError(f"width is in inches, from 1 to 100; got {width!r}")
    columns = max(1, min(columns, int(width / 2)))
    rows = math.ceil(count / columns)
    height = rows * (0.5 * width / columns + (0.75 if count == 1 else 1.0))
    figure = ShownFigure((width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=sharey, squeeze=False).flat)
    for axis in axes[count:]:
        axis.remove()
    for axis in axes[:count]:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(color="#e6e6e6", linewidth=0.6)
        axis.set_axisbelow(True)
        axis.tick_params(labelsize=_TEXT_POINTS)
    return axes[:count]


def plain(text: str, width: int = 44) -> str:
    """Return a label that fits, and in which Matplotlib finds no formula."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…").replace("$", r"\$")
