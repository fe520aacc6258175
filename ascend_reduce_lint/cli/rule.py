"""`ascend-reduce-lint rule`"""

from __future__ import annotations

import click

from ascend_reduce_lint.engine.settings import codes_matching
from ascend_reduce_lint.lints.catalog import RULES, page_of


@click.command()
@click.argument("code", required=False)
@click.option("--all", "everything", is_flag=True, help="Print every page.")
def rule(code: str | None, everything: bool) -> None:
    """Print the page of the rule CODE, or list the rules."""
    if code is None and not everything:
        for each in RULES.values():
            click.echo(f"{each.code}  {each.name:<25} {each.summary}{'' if each.default else ' (off by default)'}")
    else:
        selector = code.upper() if code and code[:3].upper() == "ARL" else code or "ALL"
        click.echo("\n".join(map(page_of, sorted(codes_matching(selector)))), nl=False)
