"""Which fixes are safe: reading block sizes, and estimating the UB."""

import pytest
from support import SUM, SUM_BODY, kernel, launched

from ascend_reduce_lint import fix_source, lint_source


def finding_in(text, **options):
    (finding,) = lint_source(text, select=["ARL001"], **options)
    return finding


def launcher(body, arguments="x, out, n", before=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return kernel(SUM_BODY, after=f"\n{before}\ndef run({arguments}):\n{lines}")


def tuned(decorator, before=""):
    text = kernel(SUM_BODY, decorators=f"@{decorator}\n", after="\ndef run(x, out, n):\n    kernel[(1,)](x, out, n)\n")
    return text.replace("\n@", f"\n{before}\n@", 1)


GO = "kernel[(1,)](x, out, n, BLOCK=block)"
WAYS = {
    "literal": launched("SIZE"),
    "positional": launcher("kernel[(1,)](x, out, n, SIZE)"),
    "module constant": launcher("kernel[(1,)](x, out, n, BLOCK=WIDTH)", before="WIDTH = SIZE // 2 * 2"),
    "default": SUM.replace("BLOCK: tl.constexpr", "BLOCK: tl.constexpr = SIZE"),
    "cap": launched("min(triton.next_power_of_2(x.numel()), SIZE)"),
    "cap in two steps": launcher(f"block = triton.next_power_of_2(n)\nblock = min(block, SIZE)\n{GO}"),
    "cap by if": launcher(f"block = triton.next_power_of_2(n)\nif block > SIZE:\n    block = SIZE\n{GO}"),
    "cap by raise": launcher(f"block = triton.next_power_of_2(n)\nif block > SIZE:\n    raise ValueError\n{GO}"),
    "branches": launcher(f"if n > 5:\n    block = SIZE\nelse:\n    block = 64\n{GO}"),
    "helper": launcher(f"block, _ = pick(n)\n{GO}", before="def pick(n):\n    return min(n, SIZE), 4"),
    "launcher's default": launcher(GO, "x, out, n, block=SIZE"),
    "launcher's caller": launcher(GO, "x, out, n, block", before="def main(x):\n    run(x, x, 5, SIZE)"),
    "keywords in a dict": launcher("meta = {'BLOCK': SIZE}\nkernel[(1,)](x, out, n, **meta)"),
    "alias": launcher("chosen = kernel if n else other\nchosen[(1,)](x, out, n, BLOCK=SIZE)"),
    "method": launcher("pass", before="class F:\n    def forward(self, x):\n        kernel[(1,)](x, x, 5, BLOCK=SIZE)"),
    "autotune": tuned("triton.autotune([triton.Config({'BLOCK': b}) for b in (64, SIZE)], key=['n'])"),
    "autotune by function": tuned(
        "triton.autotune(configs=made(), key=[])",
        "def made():\n    found = []\n    for b in [64, SIZE]:\n"
        "        found.append(triton.Config(dict(BLOCK=b)))\n    return found",
    ),
    "heuristic": tuned("triton.heuristics({'BLOCK': lambda a: min(triton.next_power_of_2(a['n']), SIZE)})"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_bounded_size_is_safe_only_if_it_fits(way):
    small, large = (finding_in(WAYS[way].replace("SIZE", size)) for size in ("4096", "32768"))
    assert small.fix.safe and "fit" not in small.message
    assert not large.fix.safe and "BLOCK=16384 would fit" in large.message


@pytest.mark.parametrize("text", [SUM, launcher(GO, "x, out, n, block")])
def test_the_callers_choice_is_safe_and_names_the_limit(text):
    finding = finding_in(text)
    assert finding.fix.safe and "up to BLOCK=16384" in finding.message


@pytest.mark.parametrize(
    "text",
    [
        launched("triton.next_power_of_2(x.numel())"),
        launched("tiling.fill_the_buffer(x)"),
        launched("x.shape[-1]"),
        launcher(f"block = 64\nwhile block < n:\n    block *= 2\n{GO}"),
        launcher("register(kernel)"),
        tuned("triton.autotune(configs=runtime.configs('sum'), key=[])"),
        tuned("triton.autotune(configs=ALL, key=[])", "ALL = [triton.Config({'BLOCK': 64})]\nALL.extend(more())"),
    ],
)
def test_an_unbounded_size_is_unsafe_until_assumed(text):
    finding = finding_in(text)
    assert not finding.fix.safe and "--assume BLOCK=" in finding.message
    assert fix_source(text).text == text
    assert fix_source(text, unsafe_fixes=True).fixed
    assert fix_source(text, assume={"BLOCK": 4096}).fixed


def test_an_assumed_size_wins_over_the_file():
    assert not finding_in(launched(64), assume={"BLOCK": 32768}).fix.safe


def test_the_target_sets_the_buffer():
    assert [finding_in(launched(24576), target=target).fix.safe for target in ("910B", "Ascend310B")] == [False, True]


def test_a_kernels_accumulators_are_counted_together():
    sums = "".join(f"    t{k} += tl.sum(x)\n" for k in range(6))
    body = "".join(f"t{k} = 0.0\n" for k in range(6)) + f"LOOP\n{sums}tl.store(out_ptr, t0 + t1 + t2 + t3 + t4 + t5)"
    assert finding_in(launched(8192)).fix.safe
    assert {finding.fix.safe for finding in lint_source(launched(8192, body))} == {False}


def test_a_strided_load_is_padded():
    assert not finding_in(launched(4096).replace("x_ptr + i", "x_ptr + i * n")).fix.safe
