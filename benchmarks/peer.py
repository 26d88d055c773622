"""The peer: Bambi and nutpie on the paper's formula. It runs in an environment of its own and prints JSON."""

import json
import sys
import time

import arviz
import bambi
import pandas as pd

FORMULA = "mean_log ~ C(group) + C(gender) + C(group):C(gender) + C(day_type) + C(month) + (1 | area)"

cells = pd.read_csv(sys.argv[1], dtype={"area": str})
start = time.perf_counter()
trace = bambi.Model(FORMULA, cells).fit(
    draws=2000, chains=4, inference_method="nutpie", random_seed=0, progressbar=False
)
seconds = time.perf_counter() - start
print(json.dumps({"fit": seconds, "ess": min(float(values.min()) for values in arviz.ess(trace).values())}))
