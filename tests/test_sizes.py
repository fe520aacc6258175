"""Which fixes are safe: reading block sizes, and estimating the UB."""

import re

import pytest
import support
from support import kernel

from ascend_reduce_lint import fix_source, lint_source

# One output for each block, so that the step cannot be capped.
SUM_BODY = (
    "total = 0.0\nLOOP\n    total += tl.sum(x)\n    tl.store(out_ptr + start // BLOCK, 1.0)\ntl.store(out_ptr, total)"
)
SUM = kernel(SUM_BODY)


def launched(size, body=SUM_BODY):
    return support.launched(size, body)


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
    "cap by raise": launcher(f"block = triton.next_power_of_2(n // 8)\nif block > SIZE:\n    raise ValueError\n{GO}"),
    "branches": launcher(f"if n > 5:\n    block = SIZE\nelse:\n    block = 64\n{GO}"),
    "helper": launcher(f"block, _ = pick(n)\n{GO}", before="def pick(n):\n    return min(n, SIZE), 4"),
    "launcher's default": launcher(GO, "x, out, n, block=SIZE"),
    "launcher's caller": launcher(GO, "x, out, n, block", before="def main(x):\n    run(x, x, 5, SIZE)"),
    "keywords in a dict": launcher("meta = {'BLOCK': SIZE}\nkernel[(1,)](x, out, n, **meta)"),
    "alias": launcher("chosen = kernel if n else other\nchosen[(1,)](x, out, n, BLOCK=SIZE)"),
    "method": launcher("pass", before="class F:\n    def forward(self, x):\n        kernel[(1,)](x, x, 5, BLOCK=SIZE)"),
    "by device": launcher(f"block = SIZE if x.device.type == 'npu' else 65536\n{GO}"),
    "by the device's name": launcher(f"block = 65536 if backend() != 'npu' else SIZE\n{GO}"),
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
    assert not large.fix.safe and re.search(r"at BLOCK=32768 .* BLOCK=(8192|16384) would fit", large.message)


@pytest.mark.parametrize(
    "text",
    [
        SUM,
        launcher(GO, "x, out, n, block"),
        launched("triton.next_power_of_2(x.numel()) // 4"),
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
    capped = fix_source(text.replace("tl.store(out_ptr + start // BLOCK, 1.0)", "pass"))
    assert capped.fixed and "STEP: tl.constexpr = 4096 if" in capped.text


def test_an_assumed_size_wins_over_the_file():
    assert not finding_in(launched(64), assume={"BLOCK": 32768}).fix.safe


def test_the_target_sets_the_buffer():
    sizes = range(8192, 24576, 512)
    small, large = (max(s for s in sizes if finding_in(launched(s), target=t).fix.safe) for t in ("910B", "950"))
    assert small != large and not finding_in(launched(32768), target="950").fix.safe


def test_a_kernels_accumulators_are_counted_together():
    sums = "".join(f"    t{k} += tl.sum(x)\n" for k in range(6))
    body = (
        "".join(f"t{k} = 0.0\n" for k in range(6))
        + f"LOOP\n{sums}    tl.store(out_ptr + start // BLOCK, 1.0)\ntl.store(out_ptr, t0 + t1 + t2 + t3 + t4 + t5)"
    )
    assert finding_in(launched(8192)).fix.safe
    assert {finding.fix.safe for finding in lint_source(launched(8192, body))} == {False}


@pytest.mark.parametrize(
    ("block", "capped"), [("1024", False), ("4096", False), ("min(n, 4096)", False), ("16384", True), ("width", True)]
)
def test_the_step_is_capped_unless_the_file_shows_a_small_block(block, capped):
    text = kernel(support.SUM_BODY, after=f"\ndef run(x, n, width=64):\n    kernel[(1,)](x, x, n, BLOCK={block})\n")
    result = fix_source(text)
    assert result.fixed and ("STEP" in result.text) == capped


def test_more_accumulators_get_a_smaller_step():
    def step(count):
        names = [f"t{k}" for k in range(count)]
        sums = "".join(f"    {name} += tl.sum(x * {k + 2})\n" for k, name in enumerate(names))
        body = "".join(f"{name} = 0.0\n" for name in names) + f"LOOP\n{sums}tl.store(out_ptr, {' + '.join(names)})"
        return int(re.search(r"STEP: tl.constexpr = (\d+)", fix_source(support.launched("x.width", body)).text)[1])

    assert step(1) == 4096 > step(12)


def test_a_stated_block_that_no_long_step_divides_is_not_capped():
    unmasked = support.launched("SIZE").replace(", mask=i < n, other=0.0", "")
    assert "STEP" in fix_source(unmasked.replace("SIZE", "30720")).text
    assert not finding_in(unmasked.replace("SIZE", "30001")).fix.safe


ONCE = {
    "the length itself": launcher("kernel[(1,)](x, out, n, BLOCK=n)"),
    "a power of two": launcher(f"block = triton.next_power_of_2(n)\n{GO}"),
    "at least that": launcher(f"block = max(triton.next_power_of_2(n), 64)\n{GO}"),
    "read twice": launcher("kernel[(1,)](x, out, x.shape[-1], BLOCK=triton.next_power_of_2(x.shape[-1]))"),
    "a helper that refuses more": launcher(
        f"block = pick(n)\n{GO}",
        before="def pick(n):\n    size = triton.next_power_of_2(n)\n    if size > 65536:\n"
        "        raise ValueError\n    return size",
    ),
    "a heuristic": tuned("triton.heuristics({'BLOCK': lambda a: triton.next_power_of_2(a['n'])})"),
}
REPEATED = {
    "a cap": launcher(f"block = min(triton.next_power_of_2(n), 4096)\n{GO}"),
    "a cap by if": launcher(f"block = triton.next_power_of_2(n)\nif block > 4096:\n    block = 4096\n{GO}"),
    "another length": launcher(f"block = triton.next_power_of_2(x.shape[0])\n{GO}"),
    "another axis": launcher("kernel[(1,)](x, out, x.shape[0], BLOCK=triton.next_power_of_2(x.shape[1]))"),
    "a length that then grows": launcher(f"block = triton.next_power_of_2(n)\nn = n * 2\n{GO}"),
    "a second launch": launcher(f"block = triton.next_power_of_2(n)\n{GO}\nkernel[(1,)](x, out, n, BLOCK=64)"),
}


@pytest.mark.parametrize("way", ONCE | REPEATED)
def test_a_loop_that_its_launcher_runs_once_gets_no_finding(way):
    assert bool(lint_source((ONCE | REPEATED)[way], select=["ARL001"])) == (way in REPEATED)


def test_an_assumed_length_can_say_that_a_loop_runs_once():
    found = [bool(lint_source(launched(1024), assume={"kernel.n": n})) for n in (1024, 1025)]
    assert found == [False, True]
