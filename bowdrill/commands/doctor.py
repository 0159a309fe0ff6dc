"""Examine Python, the compilers, threads, cache and GPU, and say how to mend each fault."""

import argparse
import json
import sys
from typing import Any

import bowdrill

Row = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gpu", action="store_true",
        help="also test and time the GPU, for at most five minutes; having none is then a fault",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def _proof() -> list[Row]:
    from bowdrill.benchmarks import proof
    from bowdrill.checking.doctor import card

    device, finding = card()
    rows = [{"name": "card", **finding._asdict()}]
    if finding.status == "ok":
        print(f"Testing the {finding.detail}. This takes up to five minutes.", file=sys.stderr)
        rows += proof.prove(device)
    return rows


def _show(finding: Row) -> None:
    print(f"{finding['status']:7}{finding['name']:22}{finding['detail']}")
    if finding["advice"]:
        print(f"{'':29}{finding['advice']}")
    if timed := [row for row in finding.get("rows", ()) if "peer" in row]:
        from bowdrill.benchmarks import report

        print(report.HEADING, *map(report.line, timed), sep="\n")


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking.doctor import examine

    findings = [{"name": name, **finding._asdict()} for name, finding in examine().items()]
    findings += _proof() if arguments.gpu else []
    if arguments.json:
        whole = {"version": 1, "bowdrill": bowdrill.__version__, "findings": findings}
        print(json.dumps(whole, indent=2))
    else:
        for finding in findings:
            _show(finding)
    return int(any(finding["status"] == "fault" for finding in findings))
