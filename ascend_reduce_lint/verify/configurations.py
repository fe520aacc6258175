"""The signatures to compile a kernel at: each size that its file gives, with each setting of its flags."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from itertools import product
from math import prod
from typing import Any, NamedTuple

from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.fixes.planner import trip_count
from ascend_reduce_lint.host.bounds import Bound
from ascend_reduce_lint.ir import dtypes
from ascend_reduce_lint.ir.symbolic import evaluate, leaves, name_of
from ascend_reduce_lint.ir.values import Trace, Value, origin
from ascend_reduce_lint.toolchain.compiler import Signature
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.verify.signatures import NotInferred, infer_types

_MAX_FLAG_SETTINGS = 16
_TRUTH_TESTS = frozenset({"effect", "phi", "choice", "not", "and", "or"})


class Stated(NamedTuple):
    """What the user says about the arguments."""

    dtypes: tuple[str, ...] = ("fp32",)
    types: Mapping[str, str] = {}
    constants: Mapping[str, Any] = {}


class Setting(NamedTuple):
    sizes: dict[str, int]
    dtype: str
    signatures: list[Signature]  # one for each setting of the flags


def settings_of(lint: Lint, trace: Trace, stated: Stated, guards: Set[str] = frozenset()) -> Iterator[Setting]:
    """Flags among `guards` are tried both ways, even where the file only sets them one way."""
    assumed = dict(lint.settings.assume) | dict(stated.constants)
    dims = [name for name, leaf in Footprint(trace).names.items() if leaf.op == "param"]
    statics = {name: param for name, param in trace.params.items() if param.static}
    seen = []
    for given in lint.launches.sizes(trace.function):
        known = {
            name: given[name].high for name in statics if given[name].exact or (name in dims and given[name].bounded)
        }
        known = {name: value for name, value in known.items() if not (name in guards and _is_flag(statics[name]))}
        known |= {name: value for name, value in assumed.items() if name in trace.params}
        if missing := [name for name in dims if name not in known]:
            flags = " ".join(f"--assume {name}=SIZE" for name in missing)
            raise NotInferred(f"the file does not bound {', '.join(missing)}; give `{flags}`, or verify real launches")
        if known in seen:
            continue
        seen.append(known)
        open_names = [name for name in statics if name not in known]
        choices = {name: _choices(statics[name], given[name], trace, known) for name in open_names}
        for dtype in stated.dtypes:
            types = infer_types(trace, dtype, {**stated.types, **known})
            types |= {name: kind for name, kind in stated.types.items() if name in trace.params}
            signatures = [Signature(types, known | flags) for flags in _combinations(choices)]
            yield Setting({name: int(known[name]) for name in dims}, dtype, signatures)


def _uses(param: Value) -> Iterator[tuple[Value, Value]]:
    pending = [param]
    while pending:
        value = pending.pop()
        for user in value.users:
            if user.op == "bind" or (user.op == "call" and user.detail is value):
                pending.append(user)
            elif user.op != "call" or user.detail is None:
                yield value, user


def _choices(param: Value, bound: Bound, trace: Trace, known: Mapping[str, Any]) -> list[Any]:
    """The values to try for a constexpr that the file leaves open."""
    options: list[Any] = []
    uses = list(_uses(param))
    for value, user in uses:
        if user.op in ("cast", "full") and user.args[1] is value:
            return [{"dtype": "fp32"}]
        if user.op in ("attribute", "item") or (user.op == "call" and _is_callee(value, user, trace)):
            raise NotInferred(
                f"cannot infer a value for `{param.detail}`; state it with `--signature {param.detail}=VALUE`"
            )
        if user.op in ("==", "!="):
            other = origin(user.args[user.args[0] is value])
            compared = other.detail if other.op == "literal" else evaluate(other)
            options += [] if compared is None else [compared]
    if _is_flag(param):
        return [True, False]
    if options and all(isinstance(option, str) for option in options):
        return [*dict.fromkeys(options), ""]
    only_compared = all(user.op in ("==", "!=", *_TRUTH_TESTS) for _, user in uses)
    if options and only_compared:
        return [*dict.fromkeys(options), max(option for option in options if not isinstance(option, str)) + 1]
    if uses and all(dtypes.is_float(user.dtype) and user.op != "/" for _, user in uses):  # such as an epsilon
        return [0.5]
    return [min(_stand_in(param, trace, known), int(min(bound.high, 2**30)))]


def _is_flag(param: Value) -> bool:
    """Whether it is only ever tested for truth."""
    uses = list(_uses(param))
    tests = (user.op in _TRUTH_TESTS and (user.op not in ("phi", "choice") or user.args[2] is v) for v, user in uses)
    return bool(uses) and all(tests)


def _is_callee(value: Value, call: Value, trace: Trace) -> bool:
    return trace.at.get(getattr(call.node, "func", call.node)) is value


def _stand_in(param: Value, trace: Trace, known: Mapping[str, Any]) -> int:
    """A length or a stride. It must make loops run several times, and unrolled ones not too often."""
    numbers = {name: value for name, value in known.items() if type(value) is int}
    loops = [loop for loop in trace.loops if loop.bounds and param.detail in map(name_of, leaves(loop.bounds[1]))]
    if not loops:
        return 3 * max([2, *numbers.values()])
    for size in (2**power for power in range(1, 24)):
        trips = [trip_count(loop, numbers | {param.detail: size}) for loop in loops]
        if all(count is None or count >= 2 for count in trips):
            break
    unrolls = any(loop.unrolled for loop in loops)
    return size if unrolls or None not in trips else 3 * max([size, *numbers.values()])


def _combinations(choices: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination. Where there are too many: all first values, all last, and each one change from either."""
    if prod(map(len, choices.values())) <= _MAX_FLAG_SETTINGS:
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    found: list[dict[str, Any]] = []
    for end in (0, -1):
        base = {name: options[end] for name, options in choices.items()}
        found += [base | {name: option} for name, options in choices.items() for option in options]
    return [flags for place, flags in enumerate(found) if flags not in found[:place]]
