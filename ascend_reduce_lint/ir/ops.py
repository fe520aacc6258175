"""What a value can be: one row for each operator and each function of Triton."""

from __future__ import annotations

import math
from enum import Enum, auto

from ascend_reduce_lint.host.arithmetic import PYTHON, Fold


class Typing(Enum):
    """How a row's shape and dtype follow from its arguments. `functions.py` has the code for each."""

    NONE = auto()  # not a function, or nothing is known of its result
    ARITHMETIC = auto()  # the arguments broadcast, and their dtypes promote
    COMPARISON = auto()
    FLOAT = auto()  # the arguments broadcast, and it gives a float
    BROADCAST = auto()  # the arguments broadcast, and the dtype is open
    SAME = auto()  # as its first argument
    SCAN = auto()  # the shape of its first argument
    SCALAR = auto()  # an int32
    OWN = auto()  # by a rule of its own


_LANEWISE = (Typing.ARITHMETIC, Typing.COMPARISON, Typing.FLOAT, Typing.BROADCAST)
BY_NAME: dict[str, Op] = {}


class Op:
    __slots__ = ("acts", "fold", "lanewise", "method", "name", "never_negative", "parameters", "pure", "typing")

    def __init__(
        self,
        name: str,
        typing: Typing = Typing.NONE,
        parameters: str = "",
        *,
        fold: Fold | None = None,
        lanewise: bool = False,
        acts: bool = False,
        reads: bool = False,
        method: bool = True,
        never_negative: bool = False,
        aliases: str = "",
    ) -> None:
        self.name = name
        self.typing = typing
        self.parameters = parameters.split()
        self.fold = fold or PYTHON.get(name)  # what it gives for numbers
        self.lanewise = lanewise or typing in _LANEWISE  # a lane of the result depends on that lane alone
        self.acts = acts  # it may change memory, or anything else outside the kernel
        self.pure = typing is not Typing.NONE and not (acts or reads)  # equal arguments give an equal result
        self.method = method  # `x.name(...)` means this too, whatever `x` is
        self.never_negative = never_negative
        if typing is not Typing.NONE:
            BY_NAME.update(dict.fromkeys([name, *aliases.split()], self))

    def __repr__(self) -> str:
        return self.name


# The structure of a kernel. `values.py` has a class for most of these.
LITERAL, PARAM, GLOBAL, SYMBOL, UNDEFINED = Op("literal"), Op("param"), Op("global"), Op("symbol"), Op("undefined")
BIND, PHI, CARRIED, RESULT, INDEX = Op("bind"), Op("phi"), Op("carried"), Op("result"), Op("index")
ALIAS, CHOICE, ITEM, TUPLE, ATTRIBUTE = Op("alias"), Op("choice"), Op("item"), Op("tuple"), Op("attribute")
DTYPE, SHAPE = Op("dtype"), Op("shape")  # they read a value's type, and not its contents
TEST = Op("test")  # the condition of an `if` or a `while`
USE = Op("use")  # an expression as a statement, or what is returned
UNKNOWN = Op("unknown", acts=True)  # it reads all its arguments, and may do anything

ADD = Op("+", Typing.ARITHMETIC, "x y", aliases="add")
SUB = Op("-", Typing.ARITHMETIC, "x y", aliases="sub")
MUL = Op("*", Typing.ARITHMETIC, "x y", aliases="mul")
DIV, FLOOR_DIV, MOD, POW = (Op(name, Typing.ARITHMETIC) for name in ("/", "//", "%", "**"))
SHIFT_LEFT, SHIFT_RIGHT, BIT_AND, BIT_OR, XOR = (Op(name, Typing.ARITHMETIC) for name in ("<<", ">>", "&", "|", "^"))
LT, LE, GT, GE, EQ, NE = (Op(name, Typing.COMPARISON) for name in ("<", "<=", ">", ">=", "==", "!="))
IS, IS_NOT, AND, OR, NOT = (Op(name, Typing.COMPARISON) for name in ("is", "is not", "and", "or", "not"))
NEG, INVERT = Op("neg", Typing.SAME, lanewise=True), Op("~", Typing.SAME, lanewise=True)
COMPARISONS = frozenset({LT, LE, GT, GE, EQ, NE, IS, IS_NOT})
MIRRORED = {GT: LT, LT: GT, GE: LE, LE: GE}

MAXIMUM = Op("maximum", Typing.OWN, "x y propagate_nan", lanewise=True)
MINIMUM = Op("minimum", Typing.OWN, "x y propagate_nan", lanewise=True)
WHERE = Op("where", Typing.OWN, "condition x y", lanewise=True)
FMA = Op("fma", Typing.OWN, "x y z", lanewise=True)
CAST = Op("cast", Typing.OWN, "input dtype", lanewise=True, aliases="to")
CONVERT = Op("a bit cast, or a cast with a chosen rounding", Typing.BROADCAST)
ABS = Op("abs", Typing.SAME, "x", lanewise=True, never_negative=True)
CDIV = Op("cdiv", Typing.ARITHMETIC, "x div")
NEXT_POWER_OF_2 = Op("next_power_of_2", Typing.SAME, "n")
CLAMP = Op("clamp", Typing.FLOAT, "x min max", fold=lambda x, low, high: min(max(x, low), high))
FLOAT = Op("Python's float", Typing.FLOAT, fold=float)
HINT = Op("multiple_of", Typing.SAME, "input values", aliases="max_contiguous max_constancy")


def _logarithm(base: float) -> Fold:
    return lambda x: math.log(x, base) if x > 0 else -math.inf if x == 0 else math.nan


def _power(base: float) -> Fold:
    return lambda x: math.inf if x * math.log2(base) > 1000 else base**x


def _root(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


EXP = Op("exp", Typing.FLOAT, "x", fold=_power(math.e), never_negative=True, aliases="fast_expf")
EXP2 = Op("exp2", Typing.FLOAT, "x", fold=_power(2.0), never_negative=True)
LOG = Op("log", Typing.FLOAT, "x", fold=_logarithm(math.e), aliases="fast_logf")
LOG2 = Op("log2", Typing.FLOAT, "x", fold=_logarithm(2), aliases="fast_log2f")
SQRT = Op("sqrt", Typing.FLOAT, "x", fold=_root, never_negative=True, aliases="sqrt_rn")
RSQRT = Op("rsqrt", Typing.FLOAT, "x", fold=lambda x: 1 / _root(x) if x else math.inf, never_negative=True)
SIGMOID = Op("sigmoid", Typing.FLOAT, "x", fold=lambda x: 0.5 + math.tanh(x / 2) / 2, never_negative=True)
TANH = Op("tanh", Typing.FLOAT, "x", fold=math.tanh, aliases="fast_tanhf")
POWER = Op("pow", Typing.BROADCAST, "x y", fold=PYTHON["**"])
Op("relu", Typing.SAME, "x", fold=lambda x: max(x, 0), lanewise=True, never_negative=True)
for (
    _name
) in """exp10 expm1 log10 log1p cbrt sin cos tan asin acos atan atan2 sinh cosh asinh acosh atanh erf erfc erfinv
floor ceil trunc rint nearbyint fdiv div_rn div_rz copysign hypot lgamma reciprocal fast_dividef""".split():  # noqa: SIM905
    Op(_name, Typing.FLOAT, fold=getattr(math, _name, None))
for _name in ("round", "fmod", "umulhi", "isnan", "isinf", "isfinited", "finitef", "signbit"):
    Op(_name, Typing.BROADCAST)
RANDOM = Op("rand", Typing.BROADCAST, "seed offset", aliases="randn randint")
ASSEMBLY = Op("inline_asm_elementwise", Typing.OWN, "asm constraints args dtype", acts=True)

PROGRAM_ID = Op("program_id", Typing.SCALAR, "axis", never_negative=True)
NUM_PROGRAMS = Op("num_programs", Typing.SCALAR, "axis", never_negative=True)
ARANGE = Op("arange", Typing.OWN, "start end", never_negative=True)
FULL, ZEROS = Op("full", Typing.OWN, "shape value dtype"), Op("zeros", Typing.OWN, "shape dtype")
ZEROS_LIKE = Op("zeros_like", Typing.SAME, "input")
CONSTEXPR = Op("constexpr", Typing.OWN, "value")

# A tensor descriptor has methods of these names, which take other arguments.
_LOAD = "pointer mask other boundary_check padding_option cache_modifier eviction_policy volatile care_padding"
LOAD = Op("load", Typing.OWN, _LOAD, reads=True, method=False)
STORE = Op("store", Typing.OWN, "pointer value mask boundary_check", acts=True, method=False)
ATOMIC_ADD = Op("atomic_add", Typing.OWN, "pointer val mask", acts=True, method=False)
_ATOMICS = "atomic_min atomic_and atomic_or atomic_xor atomic_xchg"
ATOMIC = Op("atomic_max", Typing.OWN, "pointer val mask", acts=True, method=False, aliases=_ATOMICS)
ATOMIC_CAS = Op("atomic_cas", Typing.OWN, "pointer cmp", acts=True, method=False)
BLOCK_POINTER = Op("make_block_ptr", Typing.OWN, "base shape strides offsets block_shape order")
ADVANCE = Op("advance", Typing.SAME, "base offsets")

EXPAND = Op("expand_dims", Typing.OWN, "input axis")
RESHAPE, VIEW = Op("reshape", Typing.OWN, "input shape"), Op("view", Typing.OWN, "input shape")
BROADCAST, RAVEL = Op("broadcast_to", Typing.OWN, "input shape"), Op("ravel", Typing.OWN, "x")
PERMUTE = Op("permute", Typing.OWN, "input dims", aliases="trans")
JOIN, INTERLEAVE = Op("join", Typing.OWN, "a b"), Op("interleave", Typing.OWN, "a b")
SPLIT, GATHER = Op("split", Typing.OWN, "a"), Op("gather", Typing.OWN, "src index axis", method=False)
REORDER = Op("flip", Typing.SAME, "x", aliases="sort")
SCAN = Op("cumsum", Typing.SCAN, "input", aliases="cumprod associative_scan")
SOFTMAX = Op("softmax", Typing.SCAN, "x", never_negative=True)
DOT = Op("dot", Typing.OWN, "input other acc input_precision allow_tf32 max_num_imprecise_acc out_dtype")
# Ascend's own.
EXTRACT_SLICE = Op("extract_slice", Typing.OWN, "ful offsets sizes strides")
INSERT_SLICE = Op("insert_slice", Typing.SAME, "ful sub offsets sizes strides")
GET_ELEMENT = Op("get_element", Typing.OWN, "src indice")

_EXTREMUM = "input axis return_indices return_indices_tie_break_left keep_dims propagate_nan"
SUM = Op("sum", Typing.OWN, "input axis keep_dims dtype")
MAX, MIN = Op("max", Typing.OWN, _EXTREMUM), Op("min", Typing.OWN, _EXTREMUM)
ARGMAX, ARGMIN = (Op(name, Typing.OWN, "input axis tie_break_left keep_dims") for name in ("argmax", "argmin"))
XOR_SUM, REDUCE_OR = (Op(name, Typing.OWN, "input axis keep_dims") for name in ("xor_sum", "reduce_or"))
REDUCE = Op("reduce", Typing.OWN, "input axis combine_fn keep_dims")
REDUCTIONS = frozenset({SUM, MAX, MIN, ARGMAX, ARGMIN, XOR_SUM, REDUCE_OR, REDUCE})

STATIC_ASSERT = Op("static_assert", Typing.SCALAR, "cond msg")
ASSUME = Op("assume", Typing.SCALAR, "cond", acts=True, aliases="device_assert")

# These only move lanes about.
REARRANGEMENTS = frozenset({EXPAND, RESHAPE, BROADCAST, RAVEL, PERMUTE})
TYPE_READERS = frozenset({DTYPE, SHAPE, ZEROS_LIKE})
