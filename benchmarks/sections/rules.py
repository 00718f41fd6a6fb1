"""Rules, and what is done with them: filters, recommendations, saved runs and the report."""

from itertools import product
from pathlib import Path
from typing import Any

from apriori_spark.settings import FORMATS
from benchmarks.bench import Bench
from benchmarks.commands import cli, parquet_rows, printed_number, saved, script
from benchmarks.data.cases import Case
from benchmarks.sheet import INTERFACES, Sheet
from benchmarks.tasks import local, spark

PYTHON, ML, CLI = INTERFACES["threads"], "Spark ML", "command line"
CONFIDENCE = 0.6
"""Below every support that chess is mined at here, so that no rule hangs on a peer's rounding."""
FILTERS: dict[str, Any] = {"min_lift": 1.01, "non_redundant": True, "significance": 0.05, "measures": "all"}


def run(bench: Bench, sheet: Sheet) -> None:
    for case in bench.data.fimi("chess", bench.pick(2490, 2850)):  # a million rules
        _beside_mlxtend(bench, sheet, case)
        _saved_runs(bench, sheet, case, *bench.data.fimi("chess", bench.pick(2200, 2700)))
    for case in bench.pick(bench.data.fimi("chess", 2850), []):  # warms both sides up
        for side, task in product(spark.ESTIMATORS, (spark.model_rules, spark.transform)):
            bench.time("spark", task, case, side, CONFIDENCE, slow=0)
    for case in bench.data.fimi("chess", bench.pick(2020, 2850)):  # a million with one item as consequent
        _beside_mllib(bench, sheet, case)
    for case in bench.data.fimi(*bench.pick(("T10I4D100K", 150), ("chess", 2850))):  # 50,000 of those
        _recommendations(bench, sheet, case)


def _beside_mlxtend(bench: Bench, sheet: Sheet, case: Case) -> None:
    expect = bench.expected(case, min_confidence=CONFIDENCE)
    ours = bench.time("threads", local.make_rules, case, min_confidence=CONFIDENCE)
    theirs = bench.time(
        "threads", local.mlxtend_rules, case, CONFIDENCE, cap=bench.cap(ours, 20, at_least=15)
    )
    sheet.faster((f"{expect:,} rules", PYTHON, str(case)), ours, expect, "mlxtend", theirs, 20)
    for name, value in FILTERS.items():
        options = {"min_confidence": CONFIDENCE, name: value}
        filtered = bench.time("threads", local.make_rules, case, slow=0, **options)
        label = (f"rules, {name}={value}", PYTHON, str(case))
        sheet.within(label, filtered, bench.expected(case, **options), "plain rules", ours, None)


def _beside_mllib(bench: Bench, sheet: Sheet, case: Case) -> None:
    options = {"min_confidence": CONFIDENCE, "max_consequent_length": 1}
    expect = bench.expected(case, **options)
    ours = {
        PYTHON: bench.time("threads", local.make_rules, case, **options),
        ML: bench.time("spark", spark.model_rules, case, "ours", CONFIDENCE),
    }
    theirs = bench.time(
        "spark", spark.model_rules, case, "MLlib", CONFIDENCE, cap=bench.cap(ours[ML], 5, at_least=15)
    )
    for interface, timing in ours.items():
        sheet.faster((f"{expect:,} rules", interface, str(case)), timing, expect, "MLlib", theirs, 5)


def _recommendations(bench: Bench, sheet: Sheet, case: Case) -> None:
    options = {"min_confidence": 0.5, "max_consequent_length": 1}
    on = f"{case}, {bench.expected(case, **options):,} rules"
    predicted = bench.time("threads", local.recommend_all, case, None, slow=0, **options)
    ours = bench.time("spark", spark.transform, case, "ours", 0.5, slow=0)
    theirs = bench.time("spark", spark.transform, case, "MLlib", 0.5, cap=bench.cap(ours, 10), slow=0)
    sheet.faster(("transform", ML, on), ours, predicted.answer, "MLlib", theirs, 10)

    local_top = bench.time("threads", local.recommend_all, case, 5, slow=0, **options)
    spark_top = bench.time("spark", spark.recommend_all, case, 5, slow=0, **options)
    sheet.alone(("recommend for all", PYTHON, on), local_top, spark_top.answer)
    sheet.alone(("recommend for all", INTERFACES["spark"], on), spark_top, local_top.answer)
    each = bench.time("threads", local.recommend_each, case, 1000, slow=0, **options)
    sheet.alone(("recommend for 1,000, one by one", PYTHON, on), each, True)
    words = cli("recommend", _saved(bench, case, **options), case.path, engine="threads", output="out")
    sheet.alone(
        ("recommend for all", f"{CLI}, threads", on), bench.command(words, parquet_rows), local_top.answer
    )
    ours = bench.time("spark", spark.save_and_load_model, case, bench.scratch, slow=0)
    sheet.alone(("save and load", ML, str(case)), ours, bench.expected(case))


def _saved_runs(bench: Bench, sheet: Sheet, case: Case, tenfold: Case) -> None:
    expect, run = (
        bench.expected(case, min_confidence=CONFIDENCE),
        _saved(bench, case, min_confidence=CONFIDENCE),
    )
    on = f"{case}, {expect:,} rules"
    for format in FORMATS:
        ours = bench.time(
            "threads", local.save_run, case, bench.scratch, format, min_confidence=CONFIDENCE, slow=0
        )
        sheet.alone((f"save as {format}", PYTHON, on), ours, expect)
    sheet.alone(("load", PYTHON, on), bench.time("threads", local.load_run, run), expect)

    written = []
    for source, folder in ((case, run), (tenfold, _saved(bench, tenfold))):
        rules = bench.expected(source, min_confidence=CONFIDENCE)
        written.append(
            bench.command(cli("rules", folder, min_confidence=CONFIDENCE, output="out"), saved("rules"))
        )
        sheet.alone((f"write {rules:,} rules", CLI, str(source)), written[-1], rules)
    # "No more" allows a tenth for the sampler's noise, and for the larger set of itemsets.
    sheet.memory(
        ("peak memory of writing them", CLI, str(tenfold)), written[1], "the fewer rules", written[0], 1.1
    )

    sizes = []

    def has_the_rules(folder: Path, _: str) -> bool:
        page = (folder / "report.html").read_bytes()
        sizes.append(len(page) / 1e6)
        return f"{expect:,}".encode() in page

    ours = bench.command(cli("report", run, output="report.html"), has_the_rules, runs=3)
    floor = bench.command(script("load_rules", run), printed_number, runs=3)
    sheet.within(("report", CLI, on), ours, True, "loading the rules and importing Plotly", floor, 3)
    sheet.amount(("size of the report", CLI, on), max(sizes, default=None), "MB", 10)


def _saved(bench: Bench, case: Case, **options: Any) -> Path:
    folder = bench.scratch / f"run-{case.input.name}-{case.min_count}"
    bench.time(
        "threads",
        local.mine_files,
        case.path,
        min_count=case.min_count,
        output=folder,
        overwrite=True,
        slow=0,
        **options,
    )
    return folder
