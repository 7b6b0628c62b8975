"""Each public call beside the plain loop that a user would write, on few rows and on many."""

import base64
from functools import partial
from io import BytesIO
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor, export_text

import sklearn_ice
from benchmarks.timing import stacked_predict, times, warm
from benchmarks.workloads import load_tree_kernels
from sklearn_ice import individual_conditional_expectation as ice

N_FITTED = 3_000
N_SEARCHED = 1_000  # about the points of our own search
MODELS = {
    "boosted trees": GradientBoostingRegressor(n_estimators=60, subsample=0.5, random_state=0),
    "scaler and ridge": make_pipeline(StandardScaler(), Ridge()),
    "one-line function": None,
}


def formula(X):
    return (X["f0"] * np.where(X["f1"] > 1, 2, -1) + np.sqrt(X["f2"]) * X["f3"]).to_numpy()


def curves(predict, X, name, n_points=100, shares=(0.05, 0.95)):
    grid = np.linspace(*X[name].quantile(shares), n_points)
    size = 2_000_000 // n_points
    position = X.columns.get_loc(name)
    parts = (X[first : first + size] for first in range(0, len(X), size))
    return grid, np.vstack([stacked_predict(predict, part, position, grid) for part in parts])


def all_curves(predict, X):
    return {name: curves(predict, X, name) for name in X}


def png(figure):
    figure.savefig(file := BytesIO(), format="png")
    plt.close(figure)
    return file.getvalue()


def drawn(by_name):
    figure, axes = plt.subplots(-(-len(by_name) // 3), 3, layout="constrained")
    for ax, (name, (grid, values)) in zip(axes.flat, by_name.items()):
        ax.plot(grid, values[:1000].T, color="black", alpha=0.1)
        ax.plot(grid, values.mean(axis=0))
        ax.set_xlabel(name)
    return png(figure)


def page(predict, X):
    by_name = all_curves(predict, X)
    effects = pd.DataFrame({name: values.std(axis=1) for name, (_, values) in by_name.items()})
    return effects.describe().to_html() + base64.b64encode(drawn(by_name)).decode()


def effects(predict, X):
    lines = []
    for name, ends in X.quantile([0.25, 0.75]).items():
        before, after = (predict(X.assign(**{name: end})) for end in ends)
        lines.append([before.mean(), after.mean(), *np.quantile(after - before, [0.05, 0.95])])
    return pd.DataFrame(lines, X.columns)


def falls(predict, X, name):
    _, values = curves(predict, X, name, N_SEARCHED, (0, 1))
    return pd.Series((np.maximum.accumulate(values, axis=1) - values).max(axis=1), X.index)


def flips(predict, X):
    grid, values = curves(predict, X, "f0", N_SEARCHED, (0, 1))
    is_flipped = (values > 1) != (predict(X) > 1)[:, None]
    distances = np.where(is_flipped, abs(grid - X[["f0"]].to_numpy()), np.inf)
    return X.assign(value=grid[distances.argmin(axis=1)])[is_flipped.any(axis=1)]


def interactions(predict, X, names, n_points=20):
    found = {}
    for a, b in combinations(names, 2):
        first, second = (X[name].quantile(np.linspace(0, 1, n_points)) for name in (a, b))
        cells = X.loc[X.index.repeat(n_points**2)]
        cells[a] = np.tile(first.repeat(n_points), len(X))
        cells[b] = np.tile(second, n_points * len(X))
        joint = predict(cells).reshape(-1, n_points, n_points).mean(axis=0)
        joint -= joint.mean()
        found[a, b] = (joint - joint.mean(axis=0) - joint.mean(axis=1)[:, None]).var() / joint.var()
    return found


def on_model(model, predict, X):
    """Each call's name, the call, and its loop."""
    yield "curves", partial(ice, model, X), partial(all_curves, predict, X)
    display = partial(sklearn_ice.ICEDisplay.from_estimator, model, X)
    yield "figure", lambda: png(display().figure_), lambda: drawn(all_curves(predict, X))
    report = partial(sklearn_ice.ICEReport.from_estimator, model, X)
    yield "report", lambda: report().html, partial(page, predict, X)
    average_effects = partial(sklearn_ice.average_effects, model, X)
    yield "average_effects", average_effects, partial(effects, predict, X)
    audit = partial(sklearn_ice.audit_model, model, X, monotone={"f2": 1, "f3": 1})
    yield "audit_model", audit, lambda: [falls(predict, X, name) for name in ("f2", "f3")]
    scorer = partial(sklearn_ice.make_audit_scorer(monotone={"f2": 1}), model, X)
    yield "make_audit_scorer", scorer, partial(falls, predict, X, "f2")
    find_reversals = partial(sklearn_ice.find_reversals, model, X, "f0")
    yield "find_reversals", find_reversals, partial(falls, predict, X, "f0")
    find_flips = partial(sklearn_ice.find_flips, model, X, "f0", 1)
    yield "find_flips", find_flips, partial(flips, predict, X)
    names = list(X.columns[:4])
    h_statistic = partial(sklearn_ice.h_statistic, model, X, names)
    yield "h_statistic", h_statistic, partial(interactions, predict, X[:500], names)


def on_refits(model, X, y):
    def loop(models):
        return lambda: [all_curves(one.predict, X) for one in models]

    cv = cross_validate(model, X, y, cv=3, return_estimator=True, return_indices=True)
    yield "curves of three folds", partial(ice, cv, X), loop(cv["estimator"])
    rivals = dict(zip("ab", cv["estimator"]))
    yield "compare_models", partial(sklearn_ice.compare_models, rivals, X), loop(rivals.values())


def on_result(result, predict, X, y):
    values = {name: result[name].individual[0] for name in X}
    grids = {name: result[name].grid_values for name in X}

    def shapes(name):
        return values[name] - values[name].mean(axis=1, keepdims=True)

    def summary():
        lines = []
        for name in X:
            others, own = X.drop(columns=name), shapes(name)
            split = DecisionTreeRegressor(max_depth=1).fit(others, own).tree_.feature[0]
            lines.append([own.mean(axis=0).std(), own.std(axis=0).mean(), others.columns[split]])
        return pd.DataFrame(lines, X.columns)

    def subgroups():
        others, own = X.drop(columns="f0"), shapes("f0")
        tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5).fit(others, own)
        groups = pd.Series(own[:, -1] - own[:, 0]).groupby(tree.apply(others))
        return export_text(tree, feature_names=list(others)), groups.agg(["size", "mean"])

    def clusters():
        return pd.Series(KMeans(3, n_init=4, random_state=0).fit_predict(shapes("f0")), X.index)

    def support():
        others, own = X.drop(columns="f0"), X["f0"]
        forest = ExtraTreesRegressor(30, min_samples_leaf=40, random_state=0)
        trees = forest.fit(others[:5000], own.rank()[:5000]).apply(others).T
        low, high = (
            np.median([own.groupby(leaves).transform(end) for leaves in trees], axis=0)[:, None]
            for end in ("min", "max")
        )
        return (low <= grids["f0"]) & (grids["f0"] <= high)

    def outcomes():
        table = pd.DataFrame({"actual": y, "predicted": predict(X)})
        return table.groupby(pd.qcut(X["f0"], 10), observed=True).agg(["mean", "sem"])

    def long_table():
        wide = (pd.DataFrame(values[name], columns=grids[name]) for name in X)
        long = (one.melt(ignore_index=False).assign(feature=name) for one, name in zip(wide, X))
        return pd.concat(long)

    def saved(save):
        save(file := BytesIO())
        return file.getvalue()

    yield "summarize_features", partial(sklearn_ice.summarize_features, result), summary
    yield "find_subgroups", partial(sklearn_ice.find_subgroups, result, "f0"), subgroups
    yield "cluster_curves", partial(sklearn_ice.cluster_curves, result, "f0", 3), clusters
    yield "estimate_support", partial(sklearn_ice.estimate_support, result, "f0"), support
    yield "compare_outcomes", partial(sklearn_ice.compare_outcomes, result, "f0"), outcomes
    yield "to_frame", result.to_frame, long_table
    arrays = values | {f"grid of {name}": grid for name, grid in grids.items()}
    savez = partial(np.savez_compressed, X=X, **arrays)
    yield "save", partial(saved, result.save), partial(saved, savez)
    ours, theirs = saved(result.save), saved(savez)
    load = sklearn_ice.ICEResult.load
    yield "load", lambda: load(BytesIO(ours)), lambda: dict(np.load(BytesIO(theirs)))


def calls(model, X, y):
    if model is None:
        fitted = predict = formula
    else:
        fitted = clone(model).fit(X[:N_FITTED], y[:N_FITTED])
        predict = fitted.predict
    yield from on_model(fitted, predict, X)
    if model is not None:
        yield from on_refits(model, X, y)
    yield from on_result(ice(fitted, X, y=y), predict, X, y)


def run():
    load_tree_kernels()
    for shape in [(150, 5), (20_000, 8)]:
        rng = np.random.default_rng(7)
        X = pd.DataFrame(rng.lognormal(0, 0.5, shape).round(3)).add_prefix("f")
        y = formula(X) + rng.normal(size=len(X))
        lines = {}
        for column, model in MODELS.items():
            for name, *both in calls(model, X, y):
                ours, loop = (warm(call, budget=0.6)[0] for call in both)
                line = lines.setdefault(name, {"call": name, "rows": f"{len(X):,}"})
                line[column] = times(loop / ours)
        yield from lines.values()
