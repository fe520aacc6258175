"""Find and fix in-loop reductions in Triton-Ascend kernels."""

from ascend_reduce_lint.errors import SettingsError, SourceError

TYPE_CHECKING = False  # importing `typing` here would come before `__main__` has made imports safe
if TYPE_CHECKING:
    from ascend_reduce_lint.api import Finding, Fixed, fix_source, lint_source
    from ascend_reduce_lint.toolchain.estimating import estimate

__version__ = "0.2.0"
__all__ = ["Finding", "Fixed", "SettingsError", "SourceError", "estimate", "fix_source", "lint_source"]


def __getattr__(name: str) -> object:
    # The command line imports this package too, and most of its runs need none of the analysis.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{'toolchain.estimating' if name == 'estimate' else 'api'}"), name)
