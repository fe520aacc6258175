"""Ten times the input takes at most twelve times the work, counted in calls so that a busy machine cannot matter."""

import cProfile

import pytest

from ascend_reduce_lint import fix_source
from benchmarks import shapes
from benchmarks.growth import LIMIT


def work(text):
    with cProfile.Profile() as profile:
        result = fix_source(text, unsafe_fixes=True)
    return sum(entry.callcount for entry in profile.getstats()), result


@pytest.mark.parametrize("shape", [shapes.kernels, shapes.sums, shapes.loops, shapes.helpers, shapes.launches])
def test_work_grows_with_the_input(shape):
    fix_source(shape(2))  # the imports
    (small, _), (large, result) = work(shape(15)), work(shape(150))
    assert len(result.fixed) == 150 and large <= LIMIT * small


def test_helpers_that_branch_are_given_up_quickly():
    (shallow, followed), (deep, refused) = work(shapes.branching(3)), work(shapes.branching(30))
    assert followed.fixed and not refused.fixed and deep <= LIMIT * shallow
