import pytest


@pytest.fixture(autouse=True)
def compiled(no_job_is_small):
    pass
