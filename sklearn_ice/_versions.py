"""Our version, and where releases of scikit-learn differ in something that we must match."""

import sklearn

__version__ = "0.4.0"

_IS_1_10_OR_LATER = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)

# The plotting position of the quantiles behind its grids: Cunnane's, and later NumPy's.
QUANTILE_POSITION = 1.0 if _IS_1_10_OR_LATER else 0.4
# Whether CalibratedClassifierCV prefers probabilities to scores, and takes their logit.
CALIBRATES_LOGITS = _IS_1_10_OR_LATER
