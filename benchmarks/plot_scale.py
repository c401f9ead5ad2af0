"""Draw cost against the size of the archive, from the results of `scale.py`."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "Seconds to store and match an hour": {"ingest_s": "without the encoder"},
    "Seconds": {"refresh_s": "warm refresh", "restart_s": "restart", "search_s": "search", "query_s": "query"},
    "Memory of the service, MB": {"own_mb": "without the page cache"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    hours, figure = [row["hours"] for row in rows], Figure(figsize=(11, 3.2), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for key, label in lines.items():
            axes.semilogx(hours, [row[key] for row in rows], "o-", label=label)
        axes.set(title=title, xlabel="Simulated hours in the archive", ylim=(0, None))
        axes.set_xticks(hours, map(str, hours))
        axes.legend(frameon=False)
    figure.savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()
