"""Settings: what they mean, which one wins, and that a wrong one is never taken silently."""

import pytest

from ascend_reduce_lint import SettingsError, lint_source
from ascend_reduce_lint.engine.config import Configuration

TABLE = "[tool.ascend-reduce-lint]\n"


def settings_of(folder, table, **flags):
    (folder / "pyproject.toml").write_text(TABLE + table)
    path = str(folder / "k.py")
    return Configuration(flags).project_of(path).settings_for(path)


@pytest.mark.parametrize("own", ['"norm.BLOCK" = 64', "norm.BLOCK = 64", "norm = { BLOCK = 64 }"])
def test_a_size_for_one_kernel_wins_there_alone(tmp_path, own):
    settings = settings_of(tmp_path, f"assume = {{ {own}, BLOCK = 128, n = 7 }}")
    assert settings.assumed_for("norm") == {"BLOCK": 64, "n": 7}
    assert settings.assumed_for("other") == {"BLOCK": 128, "n": 7}


def test_a_flag_wins_over_a_setting_that_names_the_kernel(tmp_path):
    settings = settings_of(tmp_path, "assume = { norm.BLOCK = 64 }", assume={"BLOCK": 32, "other.BLOCK": 16})
    assert (settings.assumed_for("norm"), settings.assumed_for("other")) == ({"BLOCK": 32}, {"BLOCK": 16})


@pytest.mark.parametrize("sizes", [{"BLOCK": 0}, {"k.n": 0}, {"k": {"n": -1}}, {"a.b.c": 1}, {".n": 1}, {"n": True}])
def test_a_wrong_size_is_refused(sizes):
    with pytest.raises(SettingsError, match="from 1 up"):
        lint_source("", assume=sizes)
