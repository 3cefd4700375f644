"""Self-contained HTML pages: every plot and picture is inside the file."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from labctl.domain.quantities import format_hz
from labctl.operations.report.figures import svg

_templates = Environment(loader=PackageLoader("labctl.operations", "."), autoescape=True, undefined=StrictUndefined)
_templates.filters["hz"] = format_hz


def fill(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def plot(axes: Axes) -> str:
    return data_uri("image/svg+xml", svg(axes))
