"""From the same Python lists to a complete result in each library's own form. Ours is `to_arrow()`."""

from apriori_spark.settings import ALGORITHMS
from benchmarks.bench import Bench
from benchmarks.data.cases import Case
from benchmarks.sheet import Row, Sheet
from benchmarks.tasks import local
from benchmarks.timing import Timing

INTERFACE = "Python lists, threads"
PYFIM = "PyFIM's best"


def run(bench: Bench, sheet: Sheet) -> None:
    cases = bench.data.reference() or bench.data.untuned()[:1]
    mlxtend_rows: list[Row] = []
    for kind, strings in (("integers", False), ("strings", True)):
        rows = []
        for case in cases:
            expect, on = bench.expected(case), f"{case}, {kind}"
            ours = {
                name: bench.time("threads", local.mine_lists, case, strings, algorithm=name)
                for name in ALGORITHMS
            }
            default, label = ours["apriori"], ("apriori", INTERFACE, on)
            peer = best_of_pyfim(bench, case, strings, default)
            rows.append(sheet.faster(label, default, expect, *peer))
            best = min(ours, key=lambda name: ours[name].seconds)
            for name, timing in ours.items():
                if timing.answer != expect and name != "apriori":
                    sheet.alone((name, INTERFACE, on), timing, expect)
            sheet.faster((f"our best: {best}", INTERFACE, on), ours[best], expect, *peer, goal=1)
            if strings:  # these two are slow whatever the items' type
                theirs = bench.time(
                    "threads", local.mlxtend, case, True, cap=bench.cap(default, 20, at_least=2)
                )
                mlxtend_rows.append(sheet.faster(label, default, expect, "mlxtend", theirs, goal=20))
                cap = bench.cap(default, 2, at_least=1)
                theirs = bench.time("threads", local.efficient_apriori, case, True, cap=cap)
                sheet.faster(label, default, expect, "Efficient-Apriori", theirs)
        sheet.mean(("apriori", INTERFACE, f"cases, {kind}"), rows, PYFIM, 2)
    sheet.mean(("apriori", INTERFACE, "cases, strings"), mlxtend_rows, "mlxtend", 20)


def best_of_pyfim(bench: Bench, case: Case, strings: bool, ours: Timing) -> tuple[str, Timing]:
    """Each of its algorithms is stopped once it is behind the best so far."""
    cap, timings = bench.cap(ours, 6, at_least=3), {}
    for algorithm in ("fpgrowth", "eclat", "apriori"):
        timing = timings[algorithm] = bench.time("threads", local.pyfim, case, strings, algorithm, cap=cap)
        if timing.done:
            cap = min(cap, timing.seconds * 1.2)
    best = min(
        timings, key=lambda name: (not timings[name].done, not timings[name].timed, timings[name].seconds)
    )
    return f"PyFIM {best}" if timings[best].done else PYFIM, timings[best]
