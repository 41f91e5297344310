"""The short form of `benchmarks/faults.py`, whose own checks are the point."""

from benchmarks import faults


def test_every_job_of_a_cluster_ends_once_under_every_fault():
    counts = faults.through_a_cluster(jobs=42, workers=2)
    assert counts["accepted"] == 42 and counts["run again"] >= 3


def test_every_job_of_a_killed_server_ends_once_and_no_process_is_orphaned():
    counts = faults.through_serve(jobs=12, workers=1, kills=1)
    assert counts["accepted"] == 12
