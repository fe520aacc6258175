"""ARL900 removes only what silences nothing, and only what is ours."""

import pytest
from samples import FIXED, SAFE, notebook, reported, with_edits, write

from ascend_reduce_lint import fix_source, lint_source

RULES = ["ARL001", "ARL900"]


def commented(comment, place="tl.sum(x)"):
    return SAFE.replace(place, f"{place}  {comment}".rstrip())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# noqa: ARL001", ""),
        ("# noqa: ARL999", ""),
        ("# NOQA:E501,ARL001 ARL002", "# NOQA:E501"),
        ("# noqa: ARL001 - too wide", "# too wide"),
        ("# why  # noqa: ARL001  # type: ignore", "# why  # type: ignore"),
        ("# noqa: ARL001  # noqa: ARL002", ""),
        ("# noqa", "# noqa"),
        ("# noqa: E501, PARL001", "# noqa: E501, PARL001"),
        ("# noqa: ARL001, ARL900", "# noqa: ARL001, ARL900"),
        ("; '# noqa: ARL001'", "; '# noqa: ARL001'"),
    ],
)
def test_what_is_removed(before, after):
    old, new = (commented(comment, ".to(tl.float32)") for comment in (before, after))
    result = fix_source(old, select="ARL900")
    assert (result.text, len(result.fixed), result.remaining) == (new, int(before != after), [])


@pytest.mark.parametrize("select", [RULES, ["ARL900"], ["ALL"]])
def test_a_needed_comment_stays_even_when_its_rule_is_off(select):
    assert fix_source(commented("# noqa: ARL002, ARL001"), select=select).text == commented("# noqa: ARL001")
    for directive in ("noqa", "noqa: ARL001"):
        assert lint_source(f"# ascend-reduce-lint: {directive}\n{SAFE}", select=select) == []


@pytest.mark.parametrize("directive", ["noqa", "noqa: ARL001"])
def test_a_directive_for_the_whole_file(directive):
    assert fix_source(f"# ascend-reduce-lint: {directive}\n{FIXED}", select=RULES).text == FIXED
    assert fix_source(f"{FIXED}# ascend-reduce-lint: {directive}", select=RULES).text == FIXED


def test_it_is_opt_in_and_needs_no_kernel(cli, tmp_path):
    plain = "x = '求和'  # noqa: ARL001\r\n"
    write(tmp_path, {"a.py": plain, "k.py": commented("# noqa: ARL002"), "n.ipynb": notebook("# noqa: ARL001\n%ls")})
    assert [finding["code"] for finding in reported(cli)] == ["ARL001"]
    for _ in ("uncached", "cached"):
        first, *others = reported(cli, "--extend-select", "ARL900")
        assert with_edits(plain, first["fix"]["edits"]) == "x = '求和'\r\n" and len(others) == 3
    assert cli("--extend-select", "ARL900", "--fix").returncode == 0
    assert [(tmp_path / name).read_text() for name in ("k.py", "n.ipynb")] == [FIXED, notebook("%ls")]
