"""Adds dcurves' net benefits to paired.json. Run it in this folder, after paired.R."""

import json
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    from dcurves import dca

    record = json.loads((path := Path("paired.json")).read_text())
    frame = pd.DataFrame({name: record[name] for name in ("y", "ours")})
    found = dca(frame, "y", ["ours"], thresholds=[0.1, 0.255, 0.4])
    record["net_benefit"] = found[found.model == "ours"].net_benefit.tolist()
    path.write_text(json.dumps(record))
