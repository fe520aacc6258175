"""Whatever triton-ascend 3.2.0 compiles, it compiles after the fix too. `.ci/run` installs it."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from generating import generate
from strips import strip
from support import interpret, requests_for
from test_cases import CASES
from test_rewrites import REWRITTEN, RULES, module

from ascend_reduce_lint import fix_source

PYTHON = os.environ.get("TRITON_ASCEND_3_2_PYTHON")
HERE = Path(__file__).parent


@pytest.mark.skipif(not PYTHON, reason="TRITON_ASCEND_3_2_PYTHON does not name a Python with triton-ascend 3.2.0")
def test_fixes_pass_the_front_end_of_3_2():
    texts = [case.read_text(encoding="utf-8") for case in CASES]
    texts += [*map(module, REWRITTEN.values()), *(generate(seed).text for seed in range(100)), *map(strip, range(40))]
    requests = []
    for text in texts:
        if (result := fix_source(text, select=RULES, unsafe_fixes=True)).fixed:
            launches = interpret(text).launches
            for pair in zip(requests_for(text, launches), requests_for(result.text, launches), strict=True):
                requests += pair
    environment = os.environ | {"TRITON_INTERPRET": "0", "PYTHONPATH": str(HERE.parent)}
    done = subprocess.run(
        [PYTHON, HERE / "front_end_3_2.py"], input=json.dumps(requests), capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    complaints = json.loads(done.stdout.splitlines()[-1])
    after = [new for old, new in zip(complaints[::2], complaints[1::2], strict=True) if old is None]
    assert len(after) > 150 and not any(after), set(after)
