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
    Target("Ascend310B", 192 * 1024, "Ascend310B1"),
)
_OLDER_NAMES = {"950": "910_95"}


def target_named(name: str) -> Target:
    """A family, such as "Ascend910B" or "910B", or one of its models as the driver names it: "Ascend910B4-1"."""
    bare = name.upper().removeprefix("ASCEND")
    for target in TARGETS:
        family = target.name.removeprefix("Ascend")
        families = (family, _OLDER_NAMES.get(family, family))
        if bare.startswith(families) and bare.replace("_", "").replace("-", "").isalnum():
            model, mark, variant = bare.partition("_")
            # The compiler minds the case: "Ascend950PR_957b", but "Ascend950DT_95A1".
            chip = f"Ascend{model}{mark}{variant.lower().replace('95a', '95A')}"
            return target if bare in families else target._replace(chip=chip)
    raise SettingsError(f"unknown target {name!r}{suggestion(name, [target.name for target in TARGETS])}")
