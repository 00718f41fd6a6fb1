import uuid

import pytest

from apriori_spark.engines import open_engine
from apriori_spark.settings import EngineOptions


@pytest.fixture
def engine(spark):
    with open_engine(EngineOptions(engine="spark"), in_order=True) as engine:
        yield engine


@pytest.fixture
def remote(spark, tmp_path):
    """The URI under which Hadoop finds `tmp_path`, on a file system that Python can't open."""
    table = uuid.uuid4().hex
    configuration, key = spark._jsc.hadoopConfiguration(), f"fs.viewfs.mounttable.{table}.link./data"
    configuration.set(key, tmp_path.as_uri())
    yield f"viewfs://{table}/data"
    configuration.unset(key)
