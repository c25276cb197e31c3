import os
import time
from pathlib import Path

LOAD = 2


def simulate(design):
    with Path(os.environ["PAID"]).open("a") as log:
        log.write("run\n")
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return {"a": LOAD * design["x"], "b": 1 - design["x"] + design["y"]}
