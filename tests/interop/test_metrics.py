"""Prometheus's own checker reads a real /metrics."""

import subprocess

from baton import serve


def test_promtool_accepts_the_metrics() -> None:
    with serve() as baton:
        baton.say("refund", "I was charged twice on INV-2001, please refund me")
        baton.say("person", "I want to talk to a person")
        text = baton.http.get("/metrics").raise_for_status().text
    for series in [
        "baton_routes_total{",
        "baton_tool_errors_total{",
        "baton_escalations_total{",
        "baton_turn_seconds_bucket{",
    ]:
        assert series in text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
