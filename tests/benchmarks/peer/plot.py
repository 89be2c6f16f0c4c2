"""Draws the pairs that the benchmarks have noted: `plot.py FIGURES PICTURE`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

pairs = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
plt.switch_backend("agg")
figure, panels = plt.subplots(len(pairs), figsize=(8, 0.95 * len(pairs)), layout="constrained", squeeze=False)
for [panel], pair in zip(panels, pairs, strict=True):
    values = [pair["ours"], pair["theirs"]]
    bars = panel.barh(["Sayso", pair["peer"]], values, color=["#2f6fde", "#b4bac4"], height=0.7)
    panel.bar_label(bars, [f"{each:,.{0 if each >= 100 else 1}f} {pair['unit']}" for each in values], padding=4)
    panel.set_title(pair["measure"], loc="left", fontsize=10, fontweight="bold")
    panel.set(xticks=[], xlim=(0, max(values) * 1.2), ylim=(1.5, -0.5))
    panel.tick_params(left=False)
    panel.spines[:].set_visible(False)
figure.savefig(sys.argv[2], dpi=110)
