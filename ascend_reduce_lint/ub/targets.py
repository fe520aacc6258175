"""The chips that we know."""

from __future__ import annotations

from typing import NamedTuple

from ascend_reduce_lint.errors import SettingsError, suggestion

DEFAULT = "Ascend910B"


class Target(NamedTuple):
    name: str
    ub_bytes: int
    chip: str  # the model that the compiler is asked for
    fuses: bool = False  # whether it keeps the steps of an element-wise chain in registers


TARGETS = (
    Target("Ascend910B", 192 * 1024, "Ascend910B3"),
    Target("Ascend910_93", 192 * 1024, "Ascend910_9382"),
    Target("Ascend950", 248 * 1024, "Ascend950PR_9579", fuses=True),
    Target("Ascend310B", 256 * 1024, "Ascend310B1"),
)


def target_named(name: str) -> Target:
    """A family, such as "Ascend910B" or "910B", or one of its models, such as "Ascend910B4"."""
    bare = name.lower().removeprefix("ascend")
    for target in TARGETS:
        family = target.name.lower().removeprefix("ascend")
        if bare.startswith(family) and bare.replace("_", "").replace("-", "").isalnum():
            return target if bare == family else target._replace(chip=f"Ascend{bare.upper()}")
    raise SettingsError(f"unknown target {name!r}{suggestion(name, [target.name for target in TARGETS])}")
