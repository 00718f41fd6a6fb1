import os
from pathlib import Path

import pytest

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")


@pytest.fixture(scope="session")
def spark():
    from apriori_spark.engines.spark.session import start_session
    from apriori_spark.settings import EngineOptions

    conf = {"spark.driver.memory": "2g", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    session = start_session(EngineOptions(cores=2, conf=conf))
    yield session
    session.stop()


@pytest.fixture(params=["threads", "spark"])
def engine_name(request):
    """Runs a test on each engine: pass it as `engine=`."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets with known answers, which holds `fimi/` and `real/`."""
    if not (folder := os.environ.get("APRIORI_SPARK_DATA")):
        pytest.skip("APRIORI_SPARK_DATA does not name a folder of public data sets")
    return Path(folder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that use Spark, so that `-m` can pick them or leave them out."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "spark" in item.fixturenames or parameters.get("engine_name") == "spark":
            item.add_marker(pytest.mark.spark)
