"""The bytes that each pass moved, from Spark's event log."""

import json
from collections import Counter, defaultdict


def bytes_per_pass(event_log, job_group):
    """By pass number: "broadcast" (with Spark's own task code), "shuffle", "driver" and "kept"."""
    passes, current, pending = defaultdict(Counter), None, Counter()
    for event in map(json.loads, event_log.read_text().splitlines()):
        match event["Event"].removeprefix("SparkListener"):
            case "JobStart":
                about = event["Properties"]
                step = about.get("spark.job.description", "").partition("Pass ")[2].partition(":")[0]
                current = int(step) if step and about.get("spark.jobGroup.id") == job_group else None
            case "BlockUpdated":
                block = event["Block Updated Info"]
                size = block["Memory Size"] + block["Disk Size"]
                if block["Block ID"].startswith("rdd_"):
                    pending["kept"] += size
                elif block["Block Manager ID"]["Executor ID"] == "driver":
                    pending["broadcast"] += size
            case "TaskEnd" if metrics := event.get("Task Metrics"):
                pending["shuffle"] += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
                pending["driver"] += metrics["Result Size"]
            case "JobEnd":
                passes[current] += pending
                pending = Counter()
    return {number: sizes for number, sizes in passes.items() if number}
