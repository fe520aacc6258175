"""Generated kernels: a fix never changes a result, breaks a compile or touches a near miss.

For a long run: pytest tests/test_property.py --kernels 5000 -s
"""

from collections import Counter

from generating import generate
from support import assert_same_outputs, interpret, requests_for

from ascend_reduce_lint import fix_source

RULES = ["ARL00"]


def check(seed, ascend):
    """What became of the kernel."""
    text, near_miss = generate(seed)
    result = fix_source(text, select=RULES, unsafe_fixes=True)
    if near_miss:
        assert not result.fixed and not result.remaining
        return "near miss"
    if not result.fixed:
        return "refused" if result.remaining else "not flagged"
    assert fix_source(result.text, select=RULES, unsafe_fixes=True).text == result.text
    assert result.text.count("# partial") >= text.count("# partial")
    before = interpret(text)
    compiling = ascend.compile(requests_for(text, before.launches[:1]) + requests_for(result.text, before.launches[:1]))
    assert_same_outputs(before, interpret(result.text))
    old, new = compiling
    if old.status == "rejected":  # by Triton's front end: such as a total whose dtype changes
        return "equal, and the original does not compile"
    assert new.status == "ok" or new.status == old.status, new.detail
    return "equal, and compiles" if new.status == "ok" else "equal, and Ascend's compiler refuses both"


def test_an_unaligned_tile_divided_after_a_loop_that_may_not_run(ascend):
    assert check(3431, ascend) == "equal, and compiles"


def test_fixes_keep_results_and_compile(ascend, pytestconfig):
    first, count = pytestconfig.getoption("seed"), pytestconfig.getoption("kernels")
    outcomes, failures = Counter(), []
    for seed in range(first, first + count):
        try:
            outcomes[check(seed, ascend)] += 1
        except Exception as error:
            failures.append(f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:200]}")
    print(dict(outcomes))
    assert not failures, "\n".join(failures)
    assert outcomes["equal, and compiles"] > count / 2
