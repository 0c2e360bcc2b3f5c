"""The `Plot` result: a figure that renders in notebooks, files and the report."""

import io
import os
import re
import warnings
from dataclasses import dataclass
from typing import Any

from lxml import etree
from markupsafe import Markup
from matplotlib.figure import Figure

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.io.atomic import write_atomically
from pm4py_casenotion.io.path_validation import to_path
from pm4py_casenotion.plotting.drawing.style import HALF_WIDTH, POINTS_PER_INCH, use_plot_style
from pm4py_casenotion.plotting.drawing.text import sanitize_text, truncate_text

_FONT_FAMILY_PATTERN = re.compile(r"'DejaVu Sans'[^;]*")
_BROWSER_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_TITLE_FONT_SIZE = 11


@dataclass(frozen=True, eq=False, repr=False)
class Plot:
    """A figure with a title and an explanatory caption.

    Notebooks display it inline. `figure` is the matplotlib figure and may be modified.
    """

    figure: Figure
    title: str
    caption: str

    def save(self, path: str | os.PathLike[str], *, dpi: float = 150) -> None:
        """Write the plot to `path`, in the format given by its suffix.

        :param path: a `.png`, `.svg` or `.html` file.
        :param dpi: the resolution of a PNG.
        """
        suffix = to_path(path).suffix.lower()
        if suffix == ".png":
            content = self._render_png(dpi)
        elif suffix == ".svg":
            content = self._render_svg(include_title=True).encode()
        elif suffix in (".html", ".htm"):
            page = Markup('<!doctype html><meta charset="utf-8"><title>{}</title>{}')
            content = page.format(sanitize_text(self.title), self._repr_html_()).encode()
        else:
            raise CaseNotionError(f"`path` must end in .png, .svg or .html, got {str(path)!r}.")
        with write_atomically(path) as file:
            file.write(content)

    @property
    def width(self) -> float:
        """The figure width, in points."""
        return self.figure.get_figwidth() * POINTS_PER_INCH

    @property
    def is_narrow(self) -> bool:
        """Whether the plot fits in a two-column row."""
        return self.width <= HALF_WIDTH + 1

    def to_svg(self) -> Markup:
        """Return the plot, without its title, as an inline SVG element."""
        return Markup(self._render_svg(include_title=False))

    def __repr__(self) -> str:
        return f"<Plot: {self.title}. Write it with .save('name.png'), .svg or .html>"

    def _repr_html_(self) -> str:
        # The classes stop MathJax from parsing a label that contains dollar signs.
        return Markup(
            '<figure class="tex2jax_ignore mathjax_ignore" style="max-width: {:.0f}pt; margin: 0; '
            'padding: 8px; background: white; color: #1F2933; font-family: sans-serif">'
            "<b>{}</b><p>{}</p>{}</figure>"
        ).format(self.width, sanitize_text(self.title), sanitize_text(self.caption), self.to_svg())

    def _repr_png_(self) -> bytes:
        return self._render_figure("png", include_title=True, dpi=100)[0]

    def _render_png(self, dpi: float) -> bytes:
        content, has_missing_glyphs = self._render_figure("png", include_title=True, dpi=dpi)
        if has_missing_glyphs:
            warn(
                "The labels contain characters that no installed font covers; the PNG shows boxes. "
                "Save it as SVG or HTML, or install a font such as Noto Sans CJK."
            )
        return content

    def _render_svg(self, include_title: bool) -> str:
        root = etree.fromstring(self._render_figure("svg", include_title, metadata=_NO_METADATA)[0])
        for group in root.iter("{*}g"):
            group.attrib.pop("id", None)  # ids would collide between the plots of one page
        for text in root.iter("{*}text"):
            text.set("style", _FONT_FAMILY_PATTERN.sub(_BROWSER_FONTS, text.get("style", "")))
        root.set("role", "img")
        root.set("aria-label", sanitize_text(self.title))
        if not include_title:
            root.set("style", "max-width: 100%; height: auto")
        return etree.tostring(root, encoding="unicode")

    def _render_figure(
        self, file_format: str, include_title: bool, **savefig_options: Any
    ) -> tuple[bytes, bool]:
        """Return the figure in `file_format`, and whether any glyph was missing."""
        buffer = io.BytesIO()
        with use_plot_style(), warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always")
            title = (
                truncate_text(self.title, self.width * 0.87, _TITLE_FONT_SIZE)
                if include_title
                else ""
            )
            title_y = 1 + 8 / POINTS_PER_INCH / self.figure.get_figheight()
            heading = self.figure.text(0, title_y, title, size=_TITLE_FONT_SIZE, weight="bold")
            try:
                bounding_box = "tight" if include_title else None
                self.figure.savefig(
                    buffer, format=file_format, bbox_inches=bounding_box, **savefig_options
                )
            finally:
                heading.remove()
        return buffer.getvalue(), any(
            "missing from" in str(warning.message) for warning in caught_warnings
        )
