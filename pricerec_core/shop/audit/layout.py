"""Fills the templates in templates/, so that names and ids from the shop's file stay text."""

from typing import Any

import jinja2

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"number": "{:,}".format, "money": "{:,.2f}".format}


def fill(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)
