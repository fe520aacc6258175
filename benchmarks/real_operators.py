"""Launch real Liger and FlagGems operators on a CUDA GPU, for `verify` to watch.

    ascend-reduce-lint verify --select ALL CORPUS/liger_kernel CORPUS/flag_gems -- python benchmarks/real_operators.py

CORPUS must be on PYTHONPATH. The shapes are those of a language model with a vocabulary of 128,256.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch

TOKENS, VOCABULARY, HIDDEN = 256, 128_256, 4096


def data(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, device="cuda", dtype=dtype).requires_grad_()


def plain(*shape: int) -> Any:
    return data(*shape).detach()


def distribution() -> Any:
    return plain(TOKENS, VOCABULARY).softmax(-1)


def liger(name: str, *arguments: Any, **options: Any) -> Callable[..., None]:
    def run(*inputs: Any) -> None:
        module, _, layer = name.partition(".")
        made = getattr(import_module(f"liger_kernel.transformers.{module}"), layer)(*arguments, **options).cuda()
        output = made(*inputs)
        output.backward(torch.randn_like(output))

    return run


def gems(module: str, function: str = "") -> Any:
    return getattr(import_module(f"flag_gems.{module}"), function or module.rpartition(".")[2])


def main() -> None:
    torch.manual_seed(0)
    labels = torch.randint(VOCABULARY, (TOKENS,), device="cuda")
    logits = data(TOKENS, VOCABULARY, dtype=torch.bfloat16)
    liger("cross_entropy.LigerCrossEntropyLoss", label_smoothing=0.1)(logits, labels)
    liger("kl_div.LigerKLDIVLoss", reduction="batchmean")(distribution().log().requires_grad_(), distribution())
    liger("tvd.LigerTVDLoss")(distribution().requires_grad_(), distribution())
    liger("group_norm.LigerGroupNorm", 128, 32)(data(8, 128, 65_536))
    liger("dyt.LigerDyT", HIDDEN)(data(8192, HIDDEN))
    liger("poly_norm.LigerPolyNorm")(data(8192, HIDDEN))
    liger("rms_norm.LigerRMSNorm", 128)(data(131_072, 128))
    liger("sparsemax.LigerSparsemax")(data(TOKENS, 8192))

    gems("experimental_ops.mv")(plain(HIDDEN, 14_336), plain(14_336))
    gems("experimental_ops.rmsnorm")(plain(TOKENS, 16_384), plain(16_384))
    gems("experimental_ops.amin")(plain(TOKENS, VOCABULARY), 1)
    gems("experimental_ops._log_softmax_backward_data")(
        plain(TOKENS, VOCABULARY), distribution().log(), 1, torch.float32
    )
    gems("fused.rwkv_mm_sparsity")(plain(16_384).relu(), plain(16_384, HIDDEN))
    gems("ops.count_nonzero")(plain(TOKENS, VOCABULARY).relu(), 1)
    gems("ops.vdot")(plain(2**24).half(), plain(2**24).half())
    gems("ops.argmax")(plain(TOKENS, VOCABULARY), 1)
    gems("ops.max", "max_dim")(plain(TOKENS, VOCABULARY), 1)


if __name__ == "__main__":
    main()
