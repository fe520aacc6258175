"""The plot of `bench`: the measured speedups, or the modelled ones where nothing was timed."""

from __future__ import annotations

from matplotlib.figure import Figure

from ascend_reduce_lint.bench import inputs
from ascend_reduce_lint.bench.results import Result
from ascend_reduce_lint.bench.showing import modelled_speedups, shape_name

_Panels = dict[str, dict[str, list[float]]]  # by title and by series: a bar for each kernel
_ROW_HEIGHT = 0.8


def _measured(results: list[Result]) -> _Panels:
    blocks = sorted({cell.block for result in results for cell in result.cells})
    speedups = [{cell[:3]: cell.speedup for cell in result.cells} for result in results]
    return {
        shape_name(*shape): {f"block {block}": [each.get((*shape, block), 0) for each in speedups] for block in blocks}
        for shape in (inputs.ONE_CORE, inputs.WITHIN_L2, *inputs.GRID)
        if any(cell[:2] == shape for cell in results[0].cells)
    }


def _modelled(results: list[Result]) -> _Panels:
    speedups = [modelled_speedups(result) for result in results]
    titles = speedups[0] if speedups else ["no figures"]
    return {title: {"modelled": [each[title] or 0 for each in speedups]} for title in titles}


def plot(results: list[Result], device_name: str, chip: str, path: str) -> None:
    timed = [result for result in results if result.cells]
    shown = timed or [result for result in results if result.modelled]
    panels = _measured(shown) if timed else _modelled(shown)
    figure = Figure(figsize=(11, 1.6 + 0.36 * len(shown)), layout="constrained")
    figure.suptitle(f"Speedup of the rewrite {f'on {device_name}' if timed else f'modelled for {chip}, not measured'}")
    all_axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, series) in zip(all_axes, panels.items(), strict=True):
        height = _ROW_HEIGHT / len(series)
        for place, (label, values) in enumerate(series.items()):
            shift = (place + 0.5) * height - _ROW_HEIGHT / 2
            widths = [value - 1 if value else 0 for value in values]
            axes.barh([row + shift for row in range(len(shown))], widths, height, left=1, label=label)
        axes.set(
            title=title, yticks=range(len(shown)), yticklabels=[r.name for r in shown], ylim=(len(shown) - 0.4, -0.6)
        )
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.axvline(1, color="black", linewidth=0.8)
    if timed:
        all_axes[-1].legend()
    figure.savefig(path, dpi=110)
