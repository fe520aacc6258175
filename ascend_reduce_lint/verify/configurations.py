"""The ways to compile a kernel: each launch that its file has, with each dtype and each setting of its flags."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ascend_reduce_lint.host.bounds import Bound, as_bound, exactly
from ascend_reduce_lint.host.values import Names, now
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.toolchain.compiler import Signature
from ascend_reduce_lint.verify.compiling import Launch
from ascend_reduce_lint.verify.flags import choices_for, combinations
from ascend_reduce_lint.verify.signatures import infer_types
from ascend_reduce_lint.verify.stand_ins import UNROLLED_TRIPS, bounding, long_length, stand_ins
from ascend_reduce_lint.verify.strides import unit_strides
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.trials import spelled_out

_SOME_STRIDE = 64


class Stated(NamedTuple):
    """What the user says about the arguments."""

    dtypes: tuple[str, ...] = ("fp32",)
    types: Mapping[str, str] = {}
    constants: Mapping[str, Any] = {}


class Case(NamedTuple):
    """A launch but for its tile sizes, and for the lengths that have to follow from them."""

    entry: Trace
    signature: Signature
    ranges: dict[str, Bound]  # of the tile sizes
    lengths: dict[str, Bound]  # the other integers that `signature` has no value for
    dtype: str
    strided: tuple[str, ...] = ()  # the strides that are usually 1, and here are not

    @property
    def ranging(self) -> list[str]:
        return [name for name, bound in self.ranges.items() if not bound.exact]

    @property
    def group(self) -> object:
        """Equal for cases that differ only in flags and strides."""
        return self.entry, self.dtype, tuple(self.ranges.values())

    def at(self, sizes: Mapping[str, int]) -> Launch:
        types, constants, options = self.signature
        numbers = {name: int(bound.low) for name, bound in self.lengths.items() if bound.exact}
        ceilings = {name: bound.high for name, bound in self.lengths.items() if not bound.exact}
        numbers |= stand_ins(self.entry, {**constants, **sizes, **numbers}, ceilings, long_length(sizes))
        constants = {**sizes, **constants, **{name: size for name, size in numbers.items() if name not in types}}
        shown = {**constants, **dict.fromkeys(self.strided, "any"), **options}
        label = ", ".join(filter(None, (spelled_out(shown), self.dtype)))
        integers = {name: size for name, size in numbers.items() if name in types}
        return Launch(self.entry, Signature(types, constants, options), label, sizes, integers, self.strided)


class _Given(NamedTuple):
    """What the file and the settings say of one launch."""

    bounds: dict[str, Bound]  # for every parameter
    constants: dict[str, Any]  # of the constexprs that have one value, other than tile sizes
    options: dict[str, Any]


def _plain(value: object) -> Any:
    return value if isinstance(value, str) else value.low if isinstance(value, Bound) and value.exact else None


def _givens(subject: Subject, entry: Trace, stated: Mapping[str, Any]) -> list[_Given]:
    assumed = subject.lint.settings.assumed_for(entry.function.name)
    sizes = subject.tile_sizes(entry)

    def given(passed: Names) -> _Given:
        values = {name: now(value) for name, value in passed.items()}
        values |= {name: exactly(n) for name, n in {**assumed, **stated}.items() if name in entry.params}
        plain = {name: known for name, value in values.items() if (known := _plain(value)) is not None}
        # A flag that decides on the rewritten code is tried both ways, even where the file only sets it one way.
        switched = {name for name in subject.guarding_flags & plain.keys() if name in entry.params} - assumed.keys()
        constants = {
            name: plain[name]
            for name, param in entry.params.items()
            if param.static and name in plain and not (name in switched and len(choices_for(param, entry)) > 1)
        }
        constants |= {name: value for name, value in stated.items() if name in entry.params}
        return _Given(
            {name: Bound(*as_bound(values.get(name))[:2]) for name in entry.params},
            {name: value for name, value in constants.items() if name not in sizes},
            {name: value for name, value in plain.items() if name not in (*entry.params, "warmup")},
        )

    return list({repr(each): each for each in map(given, subject.lint.program.arguments(entry.function))}.values())


def _ranges(subject: Subject, entry: Trace, given: _Given) -> dict[str, Bound]:
    """A size that is also the count of an unrolled loop stays small."""
    unrolled = {name for loop in entry.loops if loop.unrolled for name in bounding(loop)}
    bounds = {name: given.bounds[name] for name in subject.tile_sizes(entry)}
    return {name: exactly(UNROLLED_TRIPS) if name in unrolled and not b.bounded else b for name, b in bounds.items()}


def _lengths(entry: Trace, given: _Given, signature: Signature, ranges: Mapping[str, Bound]) -> dict[str, Bound]:
    rest = (name for name in entry.params if name not in signature.constants and name not in ranges)
    return {name: given.bounds[name] for name in rest if signature.types.get(name, "i")[0] in "iu"}


def cases_of(subject: Subject, entry: Trace, stated: Stated) -> Iterator[Case]:
    strides = unit_strides(entry) - stated.types.keys()
    for given in _givens(subject, entry, stated.constants):
        ranges = _ranges(subject, entry, given)
        unset = [p for name, p in entry.params.items() if p.static and name not in {**given.constants, **ranges}]
        choices = {param.name: found for param in unset if (found := choices_for(param, entry))}
        for dtype in stated.dtypes:
            types = infer_types(entry, dtype, {**stated.types, **given.constants})
            types |= {name: kind for name, kind in stated.types.items() if name in entry.params}
            for flags in combinations(choices):
                signature = Signature(types, given.constants | flags, given.options)
                lengths = _lengths(entry, given, signature, ranges)
                guessed = [name for name, bound in lengths.items() if name in strides and not bound.exact]
                # A launch folds a 1 into the code.
                ones = [name for name, bound in lengths.items() if bound.low == bound.high == 1]
                yield _folded(Case(entry, signature, ranges, lengths, dtype), ones + guessed)
                if guessed:
                    lengths = lengths | dict.fromkeys(guessed, exactly(_SOME_STRIDE))
                    yield _folded(Case(entry, signature, ranges, lengths, dtype, tuple(guessed)), ones)


def _folded(case: Case, ones: list[str]) -> Case:
    types, constants, options = case.signature
    types = {name: kind for name, kind in types.items() if name not in ones}
    return case._replace(
        signature=Signature(types, constants | dict.fromkeys(ones, 1), options),
        lengths={name: bound for name, bound in case.lengths.items() if name not in ones},
    )


def cases_like(subject: Subject, launch: Launch) -> Iterator[Case]:
    """A real launch at each size that the file bounds, with lengths that keep its loops running there."""
    entry, (types, constants, options) = launch.entry, launch.signature
    counts = {name for loop in entry.loops if not loop.unrolled for name in bounding(loop)}
    kept = {name: value for name, value in constants.items() if name not in counts or type(value) is not int}
    kept = {name: value for name, value in kept.items() if name not in launch.sizes}
    unfolded = [name for name in constants if name not in kept and not entry.params[name].static]
    for given in _givens(subject, entry, {}):
        ranges = {n: given.bounds[n] if given.bounds[n].bounded else exactly(s) for n, s in launch.sizes.items()}
        signature = Signature(
            types | dict.fromkeys(unfolded, "i32"), kept | given.constants, {**options, **given.options}
        )
        yield Case(entry, signature, ranges, _lengths(entry, given, signature, ranges), data_types(signature))


def data_types(signature: Signature) -> str:
    return ", ".join(dict.fromkeys(kind[1:] for kind in signature.types.values() if kind.startswith("*")))
