"""The same baskets in each layout and format, and what reading costs beside the libraries' own readers."""

from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.commands import cli, saved, spark_submit
from benchmarks.data import generators
from benchmarks.data.cases import Case
from benchmarks.data.forms import WRITERS, saved_as
from benchmarks.sheet import INTERFACES, Sheet
from benchmarks.tasks import local, spark

READERS = {
    "threads": ("PyArrow's read", local.read_with_arrow),
    "spark": ("Spark's read", spark.read_with_spark),
}


def prepare(bench: Bench) -> None:
    for name, case in _forms(bench) + [("long.csv", case) for case in bench.data.grown_retail(3_000_000)]:
        saved_as(case.input, name)
        bench.expected(case)


def run(bench: Bench, sheet: Sheet) -> None:
    for name, case in _forms(bench):
        path, expect, work = saved_as(case.input, name), bench.expected(case), f"mine {name}"
        engines = ["threads"] if bench.quick and name not in ("baskets.csv", "onehot.csv") else INTERFACES
        for engine in engines:
            label, timed = (work, INTERFACES[engine], str(case)), {"slow": 0.5 if engine == "threads" else 0}
            ours = bench.time(
                engine, local.mine_files, path, min_count=case.min_count, engine=engine, **timed
            )
            if name in ("onehot.csv", "onehot.parquet"):
                peer, reader = READERS[engine]
                theirs = bench.time(engine, reader, path, cap=bench.cap(ours, 1, at_least=2), **timed)
                sheet.within(label, ours, expect, peer, theirs, 2)
            else:
                sheet.alone(label, ours, expect)
        options = {"min_count": case.min_count, "output": "out"}
        if name.endswith(".csv"):
            ours = bench.command(cli("mine", path, engine="threads", **options), saved("itemsets"))
            sheet.alone((work, "command line, threads", str(case)), ours, expect)
        if name == "long.csv" and not bench.quick:
            ours = bench.command(spark_submit(path, **options), saved("itemsets"))
            sheet.alone((work, "spark-submit", str(case)), ours, expect)
        if name.endswith(".parquet"):
            for library in ("pandas", "Arrow"):
                ours = bench.time(
                    "threads", local.mine_frame, path, library, min_count=case.min_count, slow=0.5
                )
                label = (f"mine {name.partition('.')[0]} in {library}", INTERFACES["threads"], str(case))
                sheet.alone(label, ours, expect)

    for case in bench.data.grown_retail(3_000_000):
        path = saved_as(case.input, "long.csv")
        mining = bench.time("spark", spark.mine_frame, case)
        bench.time("spark", spark.drop_cache, slow=0)
        ours = bench.time("spark", local.mine_files, path, min_count=case.min_count, engine="spark")
        grouping = bench.time(
            "spark", spark.read_with_spark, path, group=True, cap=bench.cap(ours, 0.7, at_least=2)
        )
        theirs = replace(grouping, seconds=grouping.seconds + mining.seconds) if mining.done else mining
        label = ("mine long.csv", INTERFACES["spark"], str(case))
        sheet.within(
            label, ours, bench.expected(case), "Spark's read and collect_set, plus mining", theirs, 1.5
        )


def _forms(bench: Bench) -> list[tuple[str, Case]]:
    shop = bench.data.synthetic("shop", generators.shop, 100_000, 0.005)
    survey = bench.data.synthetic("survey", generators.survey, 100_000, 0.02)
    return [(name, survey if name.startswith("table") else shop) for name in ("baskets.parquet", *WRITERS)]
