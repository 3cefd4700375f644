"""The service's state, for Prometheus."""

import contextlib
import shutil
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import OperationalError

from labctl.operations.service import Service
from labctl.processes import in_background
from labctl.store.store import Store

_DATABASE_WITHIN_S = 3


def _stored(store: Store) -> Iterator[Metric]:
    for name, jobs in (("runs", store.runs), ("trainings", store.trainings)):
        family = GaugeMetricFamily(f"labctl_{name}", f"The {name} in each state", labels=["status"])
        for status, count in jobs.counts().items():
            family.add_metric([status], count)
        yield family
    yield GaugeMetricFamily("labctl_points", "Points with a Qf, over all runs", store.runs.points_done())


class _State(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        store, bench = self._service.store, self._service.bench
        if self._service.feed.database_answers():  # in an outage the state of the RF is still wanted
            with contextlib.suppress(TimeoutError, OperationalError):
                yield from in_background(lambda: list(_stored(store))).result(_DATABASE_WITHIN_S)
        gauges = {"disk_free_bytes": ("Room on the home's disk", shutil.disk_usage(store.home.path).free)}
        if state := bench and self._service.bench_state():
            gauges |= {
                "rf_live": ("1 while a task may have RF on", state.rf == "live"),
                "rf_unconfirmed": ("1 while an emitter is not confirmed off", bool(state.problems)),
                "alarm": ("1 while an alarm holds the queue", bool(state.alarm)),
                "stopped": ("1 while an emergency stop is latched", bool(state.stopped_at)),
                "queue_held": ("1 while no queued run may start", bool(state.held)),
            }
        yield from (GaugeMetricFamily(f"labctl_{name}", text, value) for name, (text, value) in gauges.items())


def exposition(service: Service) -> bytes:
    registry = CollectorRegistry()
    registry.register(_State(service))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
