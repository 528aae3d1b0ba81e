"""A report as one page that needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.report.render.document import Part, Picture, Table, plain


def as_html(parts: Sequence[Part], files: Mapping[str, bytes]) -> str:
    """The first part is the title. `files` holds the pictures' PNGs by path."""

    def embedded(picture: Picture) -> str:
        return f"data:image/png;base64,{base64.b64encode(files[picture.path('png')]).decode()}"

    loader = PackageLoader("bench.report.render", "page")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"plain": plain, "embedded": embedded, "kind": lambda part: type(part).__name__}
    return environment.get_template("index.html").render(
        parts=[part.spread if isinstance(part, Table) else part for part in parts]
    )
