import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working folder first, where a kernel's `copy.py` would be run in place of the standard one.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]
    from ascend_reduce_lint.cli.main import main

    main(prog_name="ascend-reduce-lint")
