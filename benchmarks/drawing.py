"""Figures, to a saved PNG, beside PartialDependenceDisplay."""

from io import BytesIO

import matplotlib.pyplot as plt
from sklearn.inspection import PartialDependenceDisplay

from benchmarks.timing import duration, timed, times, warm
from benchmarks.workloads import boosted, friedman
from sklearn_ice import ICEDisplay


def to_png(display):
    display.figure_.savefig(BytesIO(), format="png")
    plt.close("all")
    return display


def compare(work, ours, theirs):
    """`theirs` gets a figure of the size that we chose."""
    seconds, display = warm(lambda: to_png(ours()), budget=4)
    size = display.figure_.get_size_inches()
    peer = timed(lambda: to_png(theirs(plt.subplots(figsize=size)[1])), budget=4)[0]
    return {"work": work, "time": duration(seconds), "vs scikit-learn": times(peer / seconds)}


def run():
    model, X = boosted(), friedman()[0][:2000]
    ours = ICEDisplay.from_estimator(model, X[:1000], range(6))
    theirs = PartialDependenceDisplay.from_estimator(model, X[:1000], range(6), kind="both")
    yield compare("drawing 6 panels of 1,000 curves", ours.plot, lambda ax: theirs.plot(ax=ax))
    yield compare(
        "from the call to a PNG, 12 features, 2,000 rows",
        lambda: ICEDisplay.from_estimator(model, X, range(12)),
        lambda ax: PartialDependenceDisplay.from_estimator(model, X, range(12), kind="both", ax=ax),
    )
