"""Run by the Python that has triton-ascend 3.2.0: says which of the requests on standard input its front end takes."""

import json
import sys

from triton._C.libtriton import ir
from triton.backends.ascend.compiler import NPUOptions
from triton.compiler.compiler import ASTSource

from ascend_reduce_lint.toolchain.lowering import assemble


def complaint(bundle, signature, _chip):
    context = ir.context()
    ir.load_dialects(context)
    try:
        ASTSource(assemble(bundle), *signature[:2]).make_ir(
            NPUOptions(), {"min_dot_size": lambda *_: (1, 1, 1)}, {}, context
        )
    except Exception as error:
        return repr(error)[-300:]
    return None


if __name__ == "__main__":
    print(json.dumps([complaint(*request) for request in json.load(sys.stdin)]))
