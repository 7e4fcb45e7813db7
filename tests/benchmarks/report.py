"""Writes the measurements as Markdown tables and a chart."""

import importlib.metadata
import math
import os
import platform
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from minijit.diagnostics import plural

START, END = "<!-- make bench: start -->", "<!-- make bench: end -->"
OURS = ("minijit", "numpy backend")
PACKAGES = ("numpy", "llvmlite", "torch", "jax", "numba", "onnxruntime", "openvino")
COLOURS = {
    "minijit": "#0969da",
    "numpy backend": "#9cc7f5",
    "torch.compile": "#d55e00",
    "jax.jit": "#009e73",
    "Numba": "#cc79a7",
    "ONNX Runtime": "#e69f00",
}


@dataclass
class Results:
    groups: dict
    rounds: int
    usual: dict = field(default_factory=dict)  # [engine][program][what]: seconds
    larger: dict = field(default_factory=dict)  # the same at ten times the size
    networks: dict = field(default_factory=dict)  # [network][engine][what]
    kernels: dict = field(default_factory=dict)  # [numpy kernel][engine][what]
    cold: dict = field(default_factory=dict)  # [engine]: (seconds, megabytes)

    @property
    def names(self):
        return list(self.usual.get("minijit", ()))

    def seconds(self, engine, name, what="steady"):
        return self.usual.get(engine, {}).get(name, {}).get(what)

    def speed_up(self, name, engine="minijit", over="TorchScript"):
        return self.seconds(over, name) / self.seconds(engine, name)

    def engines(self, name):
        return [engine for engine in self.usual if self.seconds(engine, name)]

    def peers(self, name):
        return [each for each in self.engines(name) if each not in (*OURS, "TorchScript")]


def figure(number):
    return f"{number:,.0f}" if number >= 99.5 else f"{number:#.3g}".rstrip(".")


def duration(seconds):
    if seconds is None:
        return ""
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{figure(seconds * scale)} {unit}"


def times(ratio):
    return (
        f"{figure(ratio)}x"
        if ratio >= 1
        else f"**{np.format_float_positional(ratio, 2, False, False)}x**"
    )


def table(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}, {versions}"
    )


def summary(results):
    rows = []
    for group in dict.fromkeys(results.groups[name] for name in results.names):
        names = [name for name in results.names if results.groups[name] == group]
        for peer in ("TorchScript", *results.peers(names[0])):
            ratios = [results.speed_up(name, over=peer) for name in names]
            row = [group, peer, times(statistics.geometric_mean(ratios)), times(min(ratios)), ""]
            if "numpy backend" in results.usual:
                ratios = [results.speed_up(name, "numpy backend", peer) for name in names]
                row[-1] = times(statistics.geometric_mean(ratios))
            rows.append(row)
    return table(["Kind", "Against", "Geometric mean", "Worst", "Mean of the numpy backend"], rows)


def peer_times(results, name, what):
    found = (
        f"{each} {duration(results.seconds(each, name, what))}" for each in results.peers(name)
    )
    return ", ".join(found)


def steady(results):
    engines = (*OURS, "TorchScript")
    rows = [
        [
            f"`{name}`",
            *(duration(results.seconds(engine, name)) for engine in engines),
            times(results.speed_up(name)),
            peer_times(results, name, "steady"),
        ]
        for name in results.names
    ]
    return table(["Program", *engines, "Speed-up", "Peers"], rows)


def first_calls(results):
    columns = [("minijit", "compile"), ("minijit", "first"), ("native backend", "first")]
    columns += [("TorchScript", "compile"), ("TorchScript", "first")]
    rows = [
        [
            f"`{name}`",
            *(duration(results.seconds(engine, name, what)) for engine, what in columns),
            peer_times(results, name, "first"),
        ]
        for name in results.names
        if results.groups[name] != "everyday"
    ]
    header = ["minijit: compile", "and call", "native at once", "TorchScript: compile", "and call"]
    return table(["Program", *header, "Peers: compile and call"], rows)


def growth(results):
    rows = []
    for name in results.larger["minijit"]:
        larger = {engine: found[name]["steady"] for engine, found in results.larger.items()}
        grown = [
            f"{duration(seconds)} ({figure(seconds / results.seconds(engine, name))}x)"
            for engine, seconds in larger.items()
        ]
        rows.append([f"`{name}`", *grown, times(larger["TorchScript"] / larger["minijit"])])
    return table(["Program", *results.larger, "Speed-up"], rows)


def networks(results, what, shown, rivals=None):
    """A table of one figure, with the ratio to the best of the rivals, or else of all peers."""
    engines = list(next(iter(results.networks.values())))
    rivals = [each for each in engines[1:] if each in (rivals or engines)] or engines[1:]
    rows, ratios = [], []
    for name, found in results.networks.items():
        ratios.append(min(found[each][what] for each in rivals) / found["minijit"][what])
        rows.append(
            [f"`{name}`", *(shown(found[each][what]) for each in engines), times(ratios[-1])]
        )
    totals = {"Geometric mean": statistics.geometric_mean(ratios), "Worst": min(ratios)}
    rows += [[title, *[""] * len(engines), times(ratio)] for title, ratio in totals.items()]
    against = rivals[0] if len(rivals) == 1 else "the best peer"
    return table(["Network", *engines, f"Against {against}"], rows)


def kernels(results):
    engines = list(next(iter(results.kernels.values())))
    rivals = [each for each in engines if each != "minijit"]
    rows, ratios = [], []
    for name, found in results.kernels.items():
        ratios.append([found[each]["steady"] / found["minijit"]["steady"] for each in rivals])
        seconds = [found[each]["steady"] for each in engines]
        rows.append([f"`{name}`", *map(duration, seconds), *map(times, ratios[-1])])
    for title, total in {"Geometric mean": statistics.geometric_mean, "Worst": min}.items():
        rows.append([title, *[""] * len(engines), *(times(total(each)) for each in zip(*ratios))])
    return table(["Kernel", *engines, *(f"Against {each}" for each in rivals)], rows)


def markdown(results):
    parts = [
        f"Measured by `make bench` on {machine()}.",
        "Each engine runs in its own process with its default threads, and its answers are "
        "checked against eager PyTorch's. A time is the mean of the fastest batch of calls after "
        f"a warm-up, in the best of {plural(results.rounds, 'round')}. A speed-up is the other "
        "engine's time over minijit's, so one below 1 is a loss; losses are in bold. TorchScript's "
        "models are frozen.",
    ]
    if results.names:
        parts += ["## Warmed-up calls", summary(results)]
        parts += ["![Speed-up over TorchScript](performance.svg)", steady(results)]
        parts += [
            "## Compiling and the first call",
            "With empty caches, once the engine is imported. For a model, compiling is loading. "
            '"Native at once" is `backend="native"`, which makes machine code before it runs.',
            first_calls(results),
        ]
    if results.networks:
        parts += [
            "## Networks",
            "Traced, in float32. Each network and engine has a process. Warmed-up calls:",
            networks(results, "steady", duration),
            "Importing, loading and ten calls, in a process that is not the first to open it:",
            networks(results, "start", duration, ["ONNX Runtime"]),
            "That process's peak memory:",
            networks(results, "memory", lambda peak: f"{peak:.0f} MB", ["ONNX Runtime"]),
        ]
    if results.kernels:
        parts += [
            "## numpy code",
            "Each engine runs the same function, and its answers are checked against numpy's. "
            "Numba's is `njit` without options, which uses one thread. Warmed-up calls:",
            kernels(results),
        ]
    if results.larger.get("minijit"):
        parts += ["## At ten times the size", "In brackets: how the time grew.", growth(results)]
    if results.cold:
        rows = [[name, duration(s), f"{peak:.0f} MB"] for name, (s, peak) in results.cold.items()]
        parts += [
            "## Cold start",
            "A new process with an empty cache imports the engine, loads Silero VAD and calls it "
            "once. The best of four.",
            table(["Engine", "Time", "Peak memory"], rows),
        ]
    return "\n\n".join(parts)


def chart(results):
    """A row of dots for each program, on a logarithmic axis of speed-up over TorchScript."""
    left, right, top, step = 215, 800, 78, 22
    dots = [
        (row, engine, math.log10(results.speed_up(name, engine)))
        for row, name in enumerate(results.names)
        for engine in results.engines(name)
        if engine in COLOURS
    ]
    low = math.floor(min(0, *(power for *_, power in dots)))
    high = math.ceil(max(1, *(power for *_, power in dots)))
    bottom = top + step * len(results.names)

    def x(power):
        return round(left + (right - left) * (power - low) / (high - low), 1)

    def y(row):
        return top + step * row + step // 2

    def text(x, y, words, style=""):
        return f'<text x="{x}" y="{y + 4}" {style}>{words}</text>'

    def dot(x, y, engine):
        radius = 7 if engine == "minijit" else 4
        return f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{COLOURS[engine]}" stroke="#fff"/>'

    title = "Speed-up over TorchScript (further right is faster)"
    shapes = [text(16, 20, title, 'font-size="15" font-weight="bold"')]
    shown = [engine for engine in COLOURS if any(engine == each for _, each, _ in dots)]
    for number, engine in enumerate(shown):
        shapes += [dot(22 + 130 * number, 50, engine), text(34 + 130 * number, 50, engine)]
    groups = [results.groups[name] for name in results.names]
    for row, (name, group) in enumerate(zip(results.names, groups)):
        starts_group = groups.index(group) == row
        rule = f'd="M{16 if starts_group else left} {top + step * row}H{right}"'
        shapes.append(f'<path {rule} stroke="{"#afb8c1" if starts_group else "#f0f2f4"}"/>')
        shapes.append(text(left - 12, y(row), name, 'text-anchor="end"'))
        shapes += [text(16, y(row), group, 'font-weight="bold"')] * starts_group
    for power in range(low, high + 1):
        colour = "#d8dee4" if power else "#1f2328"
        shapes.append(f'<path d="M{x(power)} {top}V{bottom}" stroke="{colour}"/>')
        label = f"{10**power:,}x" if power else "TorchScript"
        shapes.append(text(x(power), bottom + 14, label, 'text-anchor="middle"'))
    shapes += [dot(x(power), y(row), engine) for row, engine, power in dots]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="840" height="{bottom + 36}" '
            'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def write(results, folder):
    """Put the tables between the two markers of the folder's performance.md, and give them."""
    folder.mkdir(parents=True, exist_ok=True)
    page, tables = folder / "performance.md", markdown(results)
    before, _, rest = (page.read_text("utf-8") if page.exists() else "# Performance\n\n").partition(
        START
    )
    after = rest.partition(END)[2] or "\n"
    page.write_text(f"{before}{START}\n\n{tables}\n\n{END}{after}", "utf-8")
    if results.names:
        (folder / "performance.svg").write_text(chart(results), "utf-8")
    return tables
