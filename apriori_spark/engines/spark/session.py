"""Starting Spark. Our defaults give way to `spark-submit`, to Spark's own settings files and to the user."""

import os
import shutil
import sys
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import SparkSession

from apriori_spark.engines import is_submitted
from apriori_spark.errors import InputError
from apriori_spark.progress import log
from apriori_spark.settings import EngineOptions

_PACKAGE = Path(__file__).parents[2]
CONF = next((folder for folder in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if folder.is_dir()), _PACKAGE)
"""`conf/` sits inside an installed package, and beside a checked-out one."""

NO_CONNECT = (
    "Spark Connect has no broadcast or reduceByKey, which the miner is built on. Use a classic session "
    "(spark-submit, or dedicated compute on Databricks), or mine df.toPandas() in this process."
)


def start_session(options: EngineOptions) -> SparkSession:
    start_context(options)
    return SparkSession.builder.getOrCreate()


def running_context() -> SparkContext | None:
    return SparkContext._active_spark_context


def start_context(options: EngineOptions) -> SparkContext:
    """The running context, left as it is, or else a new one."""
    if context := running_context():
        if options.master not in (None, context.master):
            raise InputError(f"Spark already runs on {context.master}. Stop it first, or drop --master.")
        return context
    if (options.master or "").startswith("sc://") or "SPARK_CONNECT_MODE_ENABLED" in os.environ:
        raise InputError(NO_CONNECT)
    check_java()
    log.info("Starting Spark")
    try:
        context = SparkContext(conf=_configure(options))
    except Exception as error:
        cause = getattr(error, "java_exception", None) or "the JVM exited"
        raise InputError(
            f"Spark did not start: {cause}. Check --master, --conf and that Java is version 17 or 21, "
            "or use --engine threads."
        ) from error
    if not _has_own_logging(context.getConf()):
        context.setLogLevel("OFF")  # every failure reaches the user as an exception
    return context


def check_java() -> None:
    if SparkContext._gateway or is_submitted():
        return
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is none on the PATH"
        raise InputError(
            f"Spark needs Java, but {where}. Install Java 17, or use --engine threads, which needs none."
        )


def planned_master(options: EngineOptions) -> str:
    """The master that Spark runs on or will run on, found without starting it."""
    if context := running_context():
        return context.master
    local = f"local[{options.cores or '*'}]"
    master = options.master or options.conf.get("spark.master") or _decided().get("spark.master", local)
    return local if master == "local[*]" else master  # spark-submit fills this in when given nothing


def is_local(master: str) -> bool:
    return master == "local" or master.startswith("local[")


def read_properties(path: Path) -> dict[str, str]:
    lines = map(str.strip, path.read_text().splitlines() if path.is_file() else [])
    pairs = (line.replace("=", " =", 1).split(None, 1) for line in lines if line and line[0] != "#")
    return {pair[0]: pair[-1].replace(" =", "=", 1).removeprefix("=").strip() for pair in pairs}


def _decided() -> dict[str, str]:
    """What `spark-submit` or `spark-defaults.conf` has set."""
    if is_submitted():
        SparkContext._ensure_initialized()
        return dict(SparkConf().getAll())
    return read_properties(_spark_conf_folder() / "spark-defaults.conf")


def _spark_conf_folder() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or Path(_find_spark_home(), "conf"))


def _configure(options: EngineOptions) -> SparkConf:
    master, decided = planned_master(options), _decided()
    defaults = read_properties(CONF / ("local.properties" if is_local(master) else "cluster.properties"))
    if is_local(master):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # the workers need this very environment
    elif options.cores:
        defaults["spark.cores.max"] = str(options.cores)
    if not is_submitted():
        defaults["spark.app.name"] = "apriori-spark"
        if "SPARK_DRIVER_MEMORY" not in os.environ:
            defaults["spark.driver.memory"] = _driver_heap()
        if not _has_own_logging({**decided, **options.conf}):
            logging = (CONF / "log4j2.properties").as_uri()
            defaults["spark.driver.defaultJavaOptions"] = f"-Dlog4j2.configurationFile={logging}"
    ours = {key: value for key, value in defaults.items() if key not in decided}
    return SparkConf().setAll([*ours.items(), *options.conf.items(), ("spark.master", master)])


def _has_own_logging(conf: SparkConf | dict[str, str]) -> bool:
    java_options = conf.get("spark.driver.extraJavaOptions") or ""
    in_folder = (_spark_conf_folder() / "log4j2.properties").exists()
    return in_folder or "log4j" in java_options or bool(conf.get("spark.log.level"))


def _driver_heap() -> str:
    """A quarter of the memory, from 1 to 4 GB. Blocks spill to disk, and the kernels run outside the heap."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 8 << 30
    return f"{min(max(memory >> 22, 1024), 4096)}m"
