"""`bench` on a machine with torch_npu. There is no NPU here, so `fake_npu/` stands in for it."""

import json
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.toolchain import installing
from ascend_reduce_lint.ub.targets import TARGETS, target_named

FAKE = str(Path(__file__).with_name("fake_npu"))
pytestmark = pytest.mark.usefixtures("ascend")


@pytest.fixture
def bench(cli, tmp_path):
    def run(*args, fault="", cann=True):
        path = os.pathsep.join(filter(None, (FAKE, os.environ.get("PYTHONPATH"))))
        environment = {"PYTHONPATH": path, "FAKE_NPU": fault, "ASCEND_HOME_PATH": str(tmp_path) if cann else ""}
        done = cli("bench", *args, "--json", "out.json", env=environment | {"TORCH_DEVICE_BACKEND_AUTOLOAD": "1"})
        assert "Traceback" not in done.stderr
        return done, json.loads(report.read_text()) if (report := tmp_path / "out.json").exists() else None

    return run


def test_an_npu_run_shows_measured_beside_modelled(bench):
    done, report = bench("sum", "logsumexp", "--plot", "out.svg")
    assert (done.returncode, report["device"], report["target"]) == (0, "npu", "Ascend910B4-1")
    # torch's sum is a ReduceSum alone, which 3.2.1's timer drops. Its logsumexp is three operators; 3.2.0 reads one.
    for kernel, torch_us in zip(report["kernels"], (7, 21), strict=True):
        times = {
            tuple(cell[f"{side}_us"]["median"] for side in ("before", "after", "torch")) for cell in kernel["timings"]
        }
        assert times == {(30, 10, torch_us)} and len(kernel["timings"]) == len(kernel["modelled"]) == 6
        assert {check["dtype"] for check in kernel["checks"]} == {"float32"}
    assert done.stderr.count("Start parsing") == 2 and "Start parsing" not in done.stdout  # one session a kernel
    assert "[1/2] sum: equal" in done.stderr
    assert "Ascend910B4-1, L2 warm" in done.stdout and "The model's error on these times" in done.stdout


def test_a_crash_keeps_the_kernels_before_it(bench):
    done, report = bench("sum", "mean", "--full", fault="crash in mean_kernel")
    (kernel,) = report["kernels"]
    assert done.returncode == 139 and not report["complete"] and "30.0 > 10.0 us" in done.stderr
    assert {cell["block"] for cell in kernel["timings"]} == {256, 1024, 4096}
    assert "bfloat16" in {check["dtype"] for check in kernel["checks"]}


def test_a_failed_profile_is_no_time(bench):
    done, report = bench("sum", "--target", "910_93", fault="no profile")
    assert report["kernels"][0]["timings"] == [] and "not timed: the profiler recorded 0 of" in done.stdout
    assert report["target"] == "Ascend910_9382"


@pytest.mark.parametrize(
    ("setup", "cause"),
    [({"cann": False}, "set_env.sh"), ({"fault": "no libraries"}, "libhccl.so"), ({"fault": "no device"}, "npu-smi")],
)
def test_an_npu_that_cannot_be_used_gets_one_line(bench, setup, cause):
    done, _ = bench("sum", "--device", "npu", **setup)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and cause in line


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_the_interpreter_works_beside_a_torch_npu_without_cann(bench, device):
    done, report = bench("sum", "--device", device, cann=False)
    assert done.returncode == 0 and report["device"] != "npu" and report["kernels"][0]["modelled"][0]["speedup"]
    assert ("Not using an NPU: CANN" in done.stderr) == (device == "auto")


@pytest.mark.parametrize("present", [(), ("torch_npu",), ("triton",)])
def test_install_advice_leaves_a_working_environment_alone(monkeypatch, present):
    monkeypatch.setattr(installing, "find_spec", present.__contains__)
    assert ("virtual environment of its own" in installing.cpu_extra()) == bool(present)


def test_targets_agree_with_the_backend_and_the_compiler():
    from triton.backends.ascend.utils import ub_size_in_kbytes_for_arch

    assert all(target.ub_bytes <= ub_size_in_kbytes_for_arch(target.chip) * 1024 for target in TARGETS)
    compiler = Path(find_spec("triton").origin).with_name("backends") / "ascend/bishengir/bin/bishengir-compile"
    words = subprocess.run([compiler, "--help"], capture_output=True, text=True).stdout.split()
    chips = {word[1:] for word in words if word.startswith(("=Ascend910", "=Ascend950"))} - {"Ascend950"}
    assert {"Ascend910B4-1", "Ascend910_9579", "Ascend950PR_957b"} < chips
    assert all(target_named(chip).chip == target_named(chip.lower()).chip == chip for chip in chips)
    assert target_named("Ascend910_9579").name == "Ascend950"
    with pytest.raises(SettingsError):
        target_named("Ascend910A")
