import threading
import time

from labctl.bench.rig import Rig
from tests.rig import rf_off


def test_a_slow_stop_from_another_thread_leaves_a_single_session_instrument_free(sim, bench_file):
    sim.faults.add("source:single-session")
    rig, begun = Rig(bench_file), threading.Event()
    rig.identify()
    rig.emitters.on("source")
    force_off = rig.emitters.force_off

    def late_at_first(role):
        if not begun.is_set():
            begun.set()
            time.sleep(0.2)
        force_off(role)

    rig.emitters.force_off = late_at_first
    (halt := threading.Thread(target=rig.release)).start()
    begun.wait()
    assert rig.close() == {} and rf_off(sim)
    halt.join()
    assert rig.close() == {}
    assert (following := Rig(bench_file)).identify() == "simulated"
    assert following.close() == {}
