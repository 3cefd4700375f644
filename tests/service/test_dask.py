"""Work that needs no hardware, on a real scheduler and worker processes."""

import contextlib
import pickle
import shutil
import signal
import socket
import subprocess
import sys

import distributed
import numpy as np
import psutil
import pytest

from benchmarks.cluster import Cluster
from benchmarks.harness import daemon, finished
from labctl import cluster as seam
from labctl.bench.bench import Bench
from labctl.bench.rig import Rig
from labctl.campaigns import remote_bench
from labctl.campaigns.runner import sweep
from labctl.campaigns.set_up import set_up
from labctl.campaigns.spreading import may_spread
from labctl.cluster import ClusterError, connection, dask_map
from labctl.domain.errors import BenchError
from labctl.domain.requests import TrainingRequest
from labctl.operations.results import sar_points
from tests.rig import CW, LFM, NOISE, ROOT, eventually, fields, queue_run, results, run_here

GRID = {"frequency": {"start": "8.6 GHz", "stop": "9.4 GHz", "step": "100 MHz"}, "isr_db": [-10, 0, 5, 10, 20, 30]}
CAMPAIGN = fields(CW | GRID, NOISE | GRID, LFM | GRID, references={"every": 20})
POINTS = 162


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        for _ in range(2):
            cluster.add_worker()
        yield cluster


@pytest.fixture(scope="module")
def onlooker(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, 60)
        yield client


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    with daemon(tmp_path_factory.mktemp("here"), "--sim") as (_, client):
        yield client


@pytest.fixture(scope="module")
def there(cluster, here, onlooker, tmp_path_factory):
    with daemon(tmp_path_factory.mktemp("there"), "--sim", "--dask", cluster.address) as (_, client):
        yield client


@pytest.fixture(scope="module")
def local_run(here):
    return here.wait(here.submit(CAMPAIGN))


@pytest.fixture
def spare(tmp_path, monkeypatch):
    """A scheduler with no workers, which this process is set to use."""
    with Cluster(tmp_path / "spare") as cluster:
        monkeypatch.setenv("LABCTL_DASK", cluster.address)
        yield cluster


def tasks_so_far(onlooker):
    return onlooker.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def simulators(*workers):
    return [child for worker in workers for child in psutil.Process(worker.pid).children()]


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextlib.contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


def references(client, run):
    return [reference.model_dump(exclude={"id", "captured_at"}) for reference in client.references(run.id)]


def test_a_campaign_is_paused_stopped_and_cancelled_while_no_worker_answers_and_then_resumed(
    cluster, here, there, local_run
):
    def stop(run_id):
        there.bench.stop()
        eventually(lambda: not there.run(run_id).status.active, 10)
        there.bench.rearm()
        return there.run(run_id)

    with frozen(*cluster.workers):
        run = there.submit(CAMPAIGN)
        for count, (halt, status) in enumerate(
            [(there.pause, "paused"), (stop, "stopped"), (there.cancel, "cancelled")]
        ):
            eventually(lambda count=count: len(there.references(run.id)) >= 4 + count)
            halted = halt(run.id)
            assert (halted.status, halted.points_done) == (status, 0)
            there.resume(run.id)
    assert results(finished(there, run)) == results(here.points(local_run.id))
    eventually(lambda: not simulators(*cluster.workers), 10)


def test_nrbos_candidates_give_the_same_model(here, there, local_run, onlooker):
    run = there.runs()[0] if there.runs() else there.wait(there.submit(CAMPAIGN))
    before, request = tasks_so_far(onlooker), TrainingRequest(population=3, iterations=1)
    jobs = [(c, c.train(request.model_copy(update={"runs": [r.id]}))) for c, r in ((here, local_run), (there, run))]
    ours, theirs = (client.model(client.wait(job).model) for client, job in jobs)
    assert (theirs.hyperparameters, theirs.convergence, theirs.rmse) == (
        ours.hyperparameters,
        ours.convergence,
        ours.rmse,
    )
    assert tasks_so_far(onlooker) >= before + 6


@pytest.mark.parametrize("job", ["sweeps", "cuts", "import"])
def test_rcs_aspects_give_the_same_points(here, there, onlooker, tmp_path, job):
    def begin(client):
        if job == "import":
            return client.rcs.import_sweeps(tmp_path / "range.csv", retrain=False)
        frequency = {"start": 9e9, "stop": 10e9, "step": 5e7} if job == "sweeps" else 9e9
        aspects = {"theta": [80, 90], "phi": {"start": 0, "stop": 17, "step": 1}, "polarization": "HH,VV"}
        return client.rcs.solve("plate", frequency=frequency, retrain=False, **aspects)

    phi_deg, hz = (axis.ravel() for axis in np.meshgrid(range(14), np.linspace(8e9, 10e9, 41), indexing="ij"))
    value = np.exp(-2e-8j * hz) + 0.5 * np.exp(3e-8j * hz * np.cos(np.radians(phi_deg)))
    table, header = np.c_[hz, phi_deg, value.real, value.imag], "frequency_hz,phi_deg,real,imag"
    np.savetxt(tmp_path / "range.csv", table, delimiter=",", header=header, comments="")
    before, found = tasks_so_far(onlooker), []
    for client, run in [(client, begin(client)) for client in (here, there)]:
        assert client.wait(run).status == "finished", client.run(run.id).message
        client.save_export(run.id, tmp_path / "samples.csv")
        found.append((results(client.rcs.points(run.id)), (tmp_path / "samples.csv").read_text()))
    assert found[0] == found[1] and len(found[0][0]) == {"sweeps": 72, "cuts": 4, "import": 14}[job]
    assert tasks_so_far(onlooker) >= before + 4


def test_a_killed_workers_points_go_to_another_and_its_simulator_ends(cluster, here, there, local_run):
    run, victim = there.submit(CAMPAIGN), cluster.workers.pop()
    try:
        eventually(lambda: simulators(victim) and there.run(run.id).points_done)
        with frozen(victim):
            [simulator] = simulators(victim)
            assert there.run(run.id).points_done < POINTS
            victim.kill()
    finally:
        victim.kill()
        victim.wait()
    assert results(finished(there, run)) == results(here.points(local_run.id))
    assert references(there, run) == references(here, local_run)
    eventually(lambda: is_gone(simulator), 10)


def test_unfit_clusters_are_refused_by_name(spare, tmp_path, monkeypatch):
    def use():
        with dask_map() as spread:
            return list(spread(abs, [-1]))

    with monkeypatch.context() as patch, pytest.raises(ClusterError, match="has no workers; start some"):
        patch.setattr(connection, "_FIRST_WORKER_S", 0)
        use()

    monkeypatch.setattr(connection, "_FIRST_WORKER_S", 60)
    shutil.copytree(ROOT / "labctl", other := tmp_path / "other" / "labctl")
    (other / "newer.py").write_text("NEWER = True")
    worker = spare.add_worker(PYTHONPATH=str(other.parent))
    with pytest.raises(ClusterError, match=r"worker tcp://127\S+ has labctl \S+, and this computer has"):
        use()

    worker.kill()
    (other / "cluster" / "worker.py").unlink()
    spare.add_worker(PYTHONPATH=str(other.parent))
    with pytest.raises(ClusterError, match="a Dask worker lacks this labctl"):
        use()

    with pytest.raises(ClusterError, match="has stopped answering"), dask_map() as spread:
        spare.scheduler.kill()
        list(spread(abs, [-1]))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(connection, "_CONNECTING_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("LABCTL_DASK", address := f"tcp://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(ClusterError, match=f"no Dask scheduler answers at {address}"), dask_map():
            pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setenv("LABCTL_DASK", "tcp://127.0.0.1:1")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ClusterError, match="extra `dask`"):
        seam.scheduler_address()


def test_the_local_path_never_imports_dask():
    modules = "labctl.campaigns.worker, labctl.operations.trainer, labctl.operations.imports.sweeps"
    script = (
        f"import sys, {modules}, labctl.operations.imports.solving; print({{'dask', 'distributed'}} & {{*sys.modules}})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_only_a_grid_on_the_own_simulator_is_spread(store, bench_file, monkeypatch):
    def spread(own_simulator=True, **others):
        return may_spread(store.runs.detail(queue_run(store, bench_file, CW | GRID, **others)), own_simulator)

    assert not spread()
    monkeypatch.setenv("LABCTL_DASK", "tcp://127.0.0.1:1")
    assert spread()
    assert not (spread(own_simulator=False) or spread(planner="adaptive") or spread(dwell="1 s"))


def spread_run(store, bench_file, spread, *sweeps):
    run_id = queue_run(store, bench_file, *sweeps)
    with contextlib.closing(Rig(bench_file)) as rig:
        sweep(store, bench := Bench(rig), run_id, set_up(store, bench, store.runs.detail(run_id), "here"), spread)
    return list(sar_points(store, run_id))


def test_workers_get_no_address_and_the_runs_own_bench_takes_what_they_cannot(store, bench_file):
    sent = []

    def giving_up(work, tasks):
        sent.append(pickle.dumps(work))
        return ([None] * len(points) for points in tasks)

    found = spread_run(store, bench_file, giving_up, CW, NOISE)
    assert results(found) == results(run_here(store, bench_file, CW, NOISE))
    assert not any(word in sent[0] for word in (b"127.0.0.1", b"TCPIP", bytes(store.home.path)))


def test_a_worker_whose_clean_image_differs_gives_no_points(store, sim, bench_file, tmp_path, monkeypatch):
    def in_this_process(work, tasks):
        with contextlib.closing(work):
            yield from map(work, tasks)

    monkeypatch.setattr(remote_bench, "own_folder", lambda: tmp_path)
    monkeypatch.setattr(sim.radar._faults, "gain", lambda signals: 1.001)
    with pytest.raises(BenchError, match="differs from the run's first reference"):
        spread_run(store, bench_file, in_this_process, CW)
    assert store.runs.get(1).points_done == 0
