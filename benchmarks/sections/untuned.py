"""Inputs that nothing was tuned to, beside MLlib in a warm session and beside PyFIM from Python lists."""

from benchmarks.bench import Bench
from benchmarks.sections import lists, reference
from benchmarks.sheet import INTERFACES, Sheet
from benchmarks.tasks import local, spark


def run(bench: Bench, sheet: Sheet) -> None:
    rows = []
    for case in bench.data.untuned():
        expect = bench.expected(case)
        ours = bench.time("spark", spark.mine_frame, case)
        theirs = bench.time("spark", spark.fit, case, "MLlib", cap=bench.cap(ours, 1.2, at_least=2))
        sheet.faster(("apriori", INTERFACES["spark"], str(case)), ours, expect, reference.PEER, theirs, 1)
    for case in bench.data.untuned():
        ours = bench.time("threads", local.mine_lists, case, False)
        label = ("apriori", lists.INTERFACE, str(case))
        rows.append(
            sheet.faster(label, ours, bench.expected(case), *lists.best_of_pyfim(bench, case, False, ours))
        )
    sheet.mean(("apriori", lists.INTERFACE, "cases"), rows, lists.PYFIM, 2)
