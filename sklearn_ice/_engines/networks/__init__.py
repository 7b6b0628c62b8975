"""Neural networks."""

from sklearn_ice._engines.base import Engine, Job, StepAside

MODELS: set[str] = set()


def build(job: Job) -> Engine:
    raise StepAside("no network is read yet")
