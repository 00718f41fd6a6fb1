"""The reference cases beside MLlib: one warm session, a cached DataFrame in, the number of itemsets out."""

from apriori_spark.settings import ALGORITHMS
from benchmarks.bench import Bench
from benchmarks.sheet import INTERFACES, Row, Sheet
from benchmarks.tasks import spark

PEER = "MLlib FPGrowth"
SLOW_SECONDS = 10


def run(bench: Bench, sheet: Sheet) -> None:
    rows: dict[str, list[Row]] = {algorithm: [] for algorithm in ALGORITHMS}
    for case in bench.data.reference():
        expect = bench.expected(case)
        ours = {"apriori": bench.time("spark", spark.mine_frame, case, slow=SLOW_SECONDS)}
        ours |= {
            name: bench.time("spark", spark.mine_frame, case, algorithm=name, slow=3)
            for name in ALGORITHMS[1:]
        }
        theirs = bench.time("spark", spark.fit, case, "MLlib", cap=bench.pick(300, 5), slow=SLOW_SECONDS)
        for algorithm, timing in ours.items():
            goal = 20 if case.large and algorithm == "apriori" else 1
            label = (algorithm, INTERFACES["spark"], str(case))
            rows[algorithm].append(sheet.faster(label, timing, expect, PEER, theirs, goal))
    for algorithm, found in rows.items():
        sheet.mean(
            (algorithm, INTERFACES["spark"], "cases"), found, PEER, 10 if algorithm == "apriori" else None
        )
