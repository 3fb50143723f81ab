import pytest

import fewmark
from tests.transfer.sites import site


@pytest.fixture(scope="package")
def default():
    return fewmark.discover(*site("home"), "label", panel_size=20, jobs=1).model


@pytest.fixture(scope="package")
def portable_results():
    return fewmark.discover(*site("home"), "label", recipe="portable", panel_size=40, jobs=1)


@pytest.fixture(scope="package")
def portable(portable_results):
    return portable_results.model
