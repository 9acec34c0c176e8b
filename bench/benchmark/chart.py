"""The report as an SVG chart: a panel of bars for each workload."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from .results import BASELINE, Comparison, Figures, Report

MARGIN, HEADER, FOOTER = 28, 84, 34
COLUMNS, PANEL_WIDTH, PANEL_GAP, PANEL_TITLE = 2, 440, 22, 28
LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, ROW_HEIGHT = 104, 210, 14, 20
WIDTH = 2 * MARGIN + COLUMNS * PANEL_WIDTH

INK, FAINT, ALARM, ACCENT = "#1f2933", "#66727f", "#c62828", "#0b7a75"
FILLS = {"ringway": ACCENT, BASELINE: "#5b6b7c", "forwarder": "#e3e8ed"}
PEER_FILL = "#a3b0bd"


@dataclass(frozen=True)
class Bar:
    value: float
    caption: str
    spread: tuple[float, float] | None = None


def _bar(figures: Figures | None) -> Bar:
    if not figures:
        return Bar(0, "no result")
    if figures.bytes_per_idle_connection is not None:
        cost = figures.bytes_per_idle_connection
        return Bar(max(cost, 0), f"{cost:,.0f} B")
    rate, ratio = figures.requests_per_cpu_second, figures.ratio
    caption = f"{rate / 1000:,.1f}k"
    if not ratio:
        return Bar(rate, caption)
    baseline = rate / ratio.of_medians
    spread = (baseline * ratio.lowest, baseline * ratio.highest)
    return Bar(rate, f"{ratio.of_medians:.2f}× · {caption}", spread)


def _text(x: float, y: float, text: str, fill: str, size: int = 12, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{fill}"{weight}>'
        f"{escape(text)}</text>"
    )


def _row(name: str, label: str, bar: Bar, scale: float, y: int, failed: bool) -> Iterator[str]:
    ours = name == "ringway"
    end = LABEL_WIDTH + bar.value * scale
    yield _text(0, y + 11, label, ACCENT if ours else INK, bold=ours)
    yield (
        f'<rect x="{LABEL_WIDTH}" y="{y}" width="{bar.value * scale:.1f}" height="{BAR_HEIGHT}" '
        f'rx="2" fill="{FILLS.get(name, PEER_FILL)}"/>'
    )
    if bar.spread and bar.spread[0] < bar.spread[1]:
        low, high = (LABEL_WIDTH + value * scale for value in bar.spread)
        end = max(end, high)
        yield (
            f'<path d="M{low:.1f} {y + 4}v6m0 -3H{high:.1f}m0 -3v6" fill="none" stroke="{INK}"/>'
        )
    if failed:
        yield _text(end + 6, y + 11, "errors", ALARM, bold=True)
    else:
        yield _text(end + 6, y + 11, bar.caption, ACCENT if ours else FAINT, bold=ours)


def _panel(report: Report, comparison: Comparison) -> Iterator[str]:
    workload = comparison.workload
    bars = {name: _bar(comparison.figures(name)) for name in comparison.entries}
    longest = max((x for bar in bars.values() for x in (bar.value, *(bar.spread or ()))), default=0)
    scale = BAR_WIDTH / longest if longest else 0
    unit = ": bytes each, less is better" if workload.idle_connections else ""
    yield _text(0, 14, workload.title + unit, INK, size=14, bold=True)
    for index, (name, bar) in enumerate(bars.items()):
        failed = bool(comparison.entries[name].errors)
        yield from _row(
            name, report.label(name), bar, scale, PANEL_TITLE + index * ROW_HEIGHT, failed
        )


def _panels(report: Report) -> tuple[list[str], int]:
    """The grid, and where it ends. Each of its rows is as tall as its fullest panel."""
    parts, y = [], HEADER
    for first in range(0, len(report.comparisons), COLUMNS):
        row = report.comparisons[first:first + COLUMNS]
        for column, comparison in enumerate(row):
            x = MARGIN + column * PANEL_WIDTH
            parts += [f'<g transform="translate({x} {y})">', *_panel(report, comparison), "</g>"]
        y += PANEL_TITLE + max(len(each.entries) for each in row) * ROW_HEIGHT + PANEL_GAP
    return parts, y


def render(report: Report) -> str:
    panels, bottom = _panels(report)
    height = bottom + FOOTER
    guide = (
        f"More is better. Ratios are to {BASELINE}, and whiskers span those of single rounds. "
        "The forwarder parses nothing."
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif">',
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#ffffff"/>',
        _text(MARGIN, 40, "Requests per second of proxy CPU", INK, size=20, bold=True),
        _text(MARGIN, 61, guide, FAINT, size=13),
        *panels,
        _text(MARGIN, height - 22, report.method, FAINT),
        "</svg>",
        "",
    ]
    return "\n".join(parts)
