"""The shell that every page shares: one HTML file that needs no other file and no network."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render_page(template: str, package: str, /, **values: Any) -> str:
    """Fill `template` from the `templates` folder of `package`. Every value is escaped.

    A template extends `base.html`, fills its block `content`, and may import `macros.html`. The shell
    needs the value `title`, and takes `subtitle` and `simulated`.
    """
    return _environment(package).get_template(template).render({"subtitle": "", "simulated": False, **values})


def render_piece(macro: str, *values: Any) -> str:
    """One table or figure on its own."""
    return str(getattr(_environment("dissensus.render").get_template("macros.html").module, macro)(*values))


def _environment(package: str) -> Environment:
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("dissensus.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
