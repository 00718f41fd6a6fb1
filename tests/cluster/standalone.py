"""A standalone master and two workers on loopback, and the environment that executors are sent."""

import os
import re
import shutil
import subprocess
import sys
import time
import venv
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil
import venv_pack
from pyspark.find_spark_home import _find_spark_home

import apriori_spark

ROOT = Path(__file__).parents[2]
SPARK_BIN = Path(_find_spark_home(), "bin")
# Executors get PySpark from Spark itself, and the other dependencies serve only the driver.
ON_EXECUTORS = ["llvmlite", "numba", "numpy", "pandas", "pyarrow", "python-dateutil", "pytz", "six"]
PATIENCE_SECONDS = 600
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def pack_environment(folder):
    """As in docs/cluster.md, but filled from what is installed here, which needs no network."""
    venv.create(prefix := folder / "environment", symlinks=True)
    packages = next(prefix.glob("lib/python*/site-packages"))
    for name in ON_EXECUTORS:
        with suppress(metadata.PackageNotFoundError):  # pandas 3 needs no pytz
            for top in {file.parts[0] for file in metadata.files(name)} - {"..", "__pycache__"}:
                _copy(metadata.distribution(name).locate_file(top), packages / top, "tests", "include")
    _copy(Path(apriori_spark.__file__).parent, packages / "apriori_spark", "__pycache__")
    venv_pack.pack(str(prefix), str(folder / "environment.tar.gz"), compress_level=0)
    shutil.rmtree(prefix)


def _copy(source, target, *left_out):
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(*left_out, "*.nb[ci]"))
    else:
        shutil.copy(source, target)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        for process in [parent := psutil.Process(pid), *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Cluster:
    def __init__(self, folder):
        self.folder, self.share, self._started = folder, folder / "share", []
        self.share.mkdir()
        unwanted = ("PYTHONPATH", "PYSPARK_", "NUMBA_CACHE_DIR", "SPARK_CONF_DIR", "HADOOP_", "YARN_")
        self._environment = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
        self._environment |= {
            "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
            "SPARK_HOME": str(SPARK_BIN.parent),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder / "scratch"),
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_START} -Dspark.master.rest.enabled=false",
        }

    def start(self):
        master = self._daemon("master", "master.Master")
        pack_environment(self.folder)
        self.url = self._logged(master, "master", r"Starting Spark master at (spark://\S+)")[1]
        size = ["--cores", "2", "--memory", "2g"]
        workers = {
            name: self._daemon(name, "worker.Worker", *size, "--work-dir", self.folder / name, self.url)
            for name in ("worker-1", "worker-2")
        }
        for name, worker in workers.items():
            self._logged(worker, name, "Successfully registered with master")
        self.workers = [worker.pid for worker in workers.values()]

    def stop(self):
        for process in reversed(self._started):
            if process.poll() is None:
                kill_tree(process.pid)
            process.wait()
        for bulky in ("scratch", "worker-1", "worker-2"):
            shutil.rmtree(self.folder / bulky, ignore_errors=True)
        (self.folder / "environment.tar.gz").unlink(missing_ok=True)

    def conf(self, more=()):
        """`--conf` flags. Under viewfs://shop/data, Hadoop finds the folder `share`."""
        conf = {
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.driver.extraJavaOptions": QUICK_START,
            "spark.executor.extraJavaOptions": QUICK_START,
            "spark.hadoop.fs.viewfs.mounttable.shop.link./data": self.share.as_uri(),
            **dict(more),
        }
        return [part for key, value in conf.items() for part in ("--conf", f"{key}={value}")]

    def submit(self, *arguments, conf=()):
        spark = ["--properties-file", ROOT / "conf/standalone.properties", "--master", self.url]
        return self.run(SPARK_BIN / "spark-submit", *spark, *self.conf(conf), *arguments)

    def run(self, *command, output=subprocess.PIPE):
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self._environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._started.append(process)
        return process

    def executor_logs(self, application):
        return [log.read_text() for log in self.folder.glob(f"worker-*/{application}/*/stderr")]

    def _daemon(self, name, kind, *arguments):
        places = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
        with open(self.folder / f"{name}.log", "w") as log:
            return self.run(
                SPARK_BIN / "spark-class", f"org.apache.spark.deploy.{kind}", *places, *arguments, output=log
            )

    def _logged(self, process, name, pattern):
        def found():
            log = (self.folder / f"{name}.log").read_text()
            assert process.poll() is None, log
            return re.search(pattern, log)

        return wait_for(found)
