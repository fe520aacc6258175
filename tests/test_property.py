"""Generated kernels: a fix never changes a result or breaks a compile, and a verdict never depends on a spelling.

For a long run: pytest tests/test_property.py --kernels 3000 --seed 1000 -s
"""

import random
from collections import Counter

import pytest
from crowding import crowded
from generating import generate
from programs import program
from respelling import respellings
from strips import strip
from support import assert_same_outputs, interpret, requests_for

from ascend_reduce_lint import fix_source, lint_source
from ascend_reduce_lint.toolchain.compiler import Signature

RULES = ["ARL001", "ARL002", "ARL003", "ARL004", "ARL005"]
EQUAL = "equal, and compiles"


def check(text, ascend, unsafe_fixes=True):
    """What became of the kernel."""
    result = fix_source(text, select=RULES, unsafe_fixes=unsafe_fixes)
    if not result.fixed:
        return "refused" if result.remaining else "not flagged"
    assert fix_source(result.text, select=RULES, unsafe_fixes=unsafe_fixes).text == result.text
    assert result.text.count("# partial") >= text.count("# partial")
    try:
        before = interpret(text, as_compiled=True)
    except Exception:
        return "the original does not run"
    launch = [random.Random(text).choice(before.launches)]
    old, new = ascend.compile(requests_for(text, launch) + requests_for(result.text, launch))
    if old.status == "rejected":  # by Triton's front end: such as a total whose dtype changes
        return "the original does not compile"
    assert new.status in ("ok", old.status), new.detail
    after = interpret(result.text, as_compiled=True)
    if len(before.launches) > 1 and not same_outputs(before, after):
        # With other flags the original may not compile, and then owes nothing.
        assert "rejected" in {each.status for each in ascend.compile(requests_for(text, before.launches))}, "differs"
        return "the original does not compile"
    assert_same_outputs(before, after)
    if "STEP" in result.text:
        assert after.elements == before.elements
    return EQUAL if new.status == "ok" else "equal, and Ascend's compiler refuses both"


def same_outputs(before, after):
    try:
        assert_same_outputs(before, after)
    except AssertionError:
        return False
    return True


@pytest.fixture
def outcomes(pytestconfig):
    """Judge the kernel of each seed, and give the share of each outcome."""
    first, count = pytestconfig.getoption("seed"), pytestconfig.getoption("kernels")

    def run(judge):
        found, failures = Counter(), []
        for seed in range(first, first + count):
            try:
                found[judge(seed)] += 1
            except Exception as error:
                failures.append(f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:200]}")
        print(dict(found))
        assert not failures, "\n".join(failures)
        return Counter({outcome: number / count for outcome, number in found.items()})

    return run


def test_an_unaligned_tile_divided_after_a_loop_that_may_not_run(ascend):
    assert check(generate(3431).text, ascend) == EQUAL


def test_a_bitwise_total_of_an_open_dtype_has_integer_lanes(ascend):
    assert check(text := generate(10435).text, ascend) == EQUAL
    assert "float" not in fix_source(text, unsafe_fixes=True).text


@pytest.mark.parametrize("seed", [11515, 12908])
def test_a_total_is_not_taken_for_int64_where_its_operand_is_a_float(seed, ascend):
    assert check(generate(seed).text, ascend) in (EQUAL, "refused")


def test_deferrable_loops_are_all_flagged_and_near_misses_never(outcomes, ascend):
    def judge(seed):
        text, near_miss = generate(seed)
        if near_miss:
            assert lint_source(text, select=RULES) == []
            return "near miss"
        return check(text, ascend)

    shares = outcomes(judge)
    assert not shares["not flagged"]
    assert shares[EQUAL] >= 0.75 * (1 - shares["near miss"])


def test_arbitrary_programs_keep_their_results(outcomes, ascend):
    shares = outcomes(lambda seed: check(program(seed), ascend))
    assert shares[EQUAL] > 0.3 and shares["refused"] > 0.05 and shares["not flagged"] > 0.05


def test_strips_keep_their_results_at_a_smaller_step(outcomes, ascend):
    shares = outcomes(lambda seed: check(strip(seed), ascend, unsafe_fixes=False))
    assert shares[EQUAL] > 0.25 and shares["refused"] > 0.2


def test_the_largest_safe_block_compiles(outcomes, ascend):
    def judge(seed):
        for block in range(16384, 0, -1024):
            if (result := fix_source(text := crowded(seed, block))).fixed:
                types = dict.fromkeys(("x_ptr", "out_ptr"), ("*fp32", "*bf16")[seed % 2]) | {"n": "i32"}
                launch = [("kernel", Signature(types, {"BLOCK": block}))]
                old, new = ascend.compile(requests_for(text, launch) + requests_for(result.text, launch))
                assert new.status in ("ok", old.status), f"at {block}: {new.detail}"
                return new.status
        return "never safe"

    assert outcomes(judge)["ok"] > 0.7


def verdict(text):
    return {(finding.code, bool(finding.fix)) for finding in lint_source(text, select=RULES)}


def test_respelling_never_changes_the_verdict(outcomes):
    def judge(seed):
        text = program(seed)
        expected = verdict(text)
        for other in respellings(text, random.Random(seed)):
            assert verdict(other) == expected
        return bool(expected)

    assert outcomes(judge)[True] > 0.5
