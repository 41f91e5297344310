"""Prometheus metrics. They need no key, so no label names a workspace or a job."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from service.watcher import Watcher
from store import counts, jobs
from store.database import Database

_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics(Collector):
    """Requests are this gateway's. Jobs are counted in the database, so all gateways agree."""

    def __init__(self, database: Database, watcher: Watcher) -> None:
        self._database, self._watcher = database, watcher
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._requests = Counter(
            "htafit_http_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self._seconds = Histogram(
            "htafit_http_request_seconds",
            "Time to answer, a long poll's wait included.",
            ["method", "route"],
            registry=self.registry,
            buckets=_SECONDS,
        )

    def note_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        yield Gauge("htafit_long_polls", "Requests that wait for a job.", self._watcher.waiting)
        try:
            with self._database.read() as connection:
                found = counts.by_status(connection), counts.longest_wait(connection)
        except SQLAlchemyError:
            found = None
        yield Gauge("htafit_database_up", "1 if the database answers.", int(found is not None))
        if found is None:
            return
        by_status, longest_wait = found
        stored = Gauge("htafit_jobs", "Stored jobs.", labels=["status"])
        for status in get_args(jobs.Status.__value__):
            stored.add_metric([status], by_status.get(status, 0))
        yield stored
        yield Gauge("htafit_queue_age_seconds", "Age of the oldest queued job.", longest_wait)
