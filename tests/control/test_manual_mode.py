import pytest

from labctl.domain.errors import ConflictError, InputError
from labctl.domain.requests import ManualCommand
from tests.rig import CW, NOISE, converse, eventually, write_campaign


def test_manual_mode_holds_nudges_captures_and_annotates(sim, client, tmp_path):
    run = client.start_manual(NOISE, write_campaign(tmp_path))
    assert client.command(run.id, ManualCommand()).input_dbm == -50 and sim.source.rf_on
    state = client.command(run.id, ManualCommand(nudge={"isr_db": 7, "frequency": "-50 MHz"}, capture=True, note="a"))
    assert (state.point, sim.source.frequency_hz, sim.source.rf_on) == (0, 9.05e9, True)
    with pytest.raises(InputError, match=r"limits\.radar_input"):
        client.command(run.id, ManualCommand(set={"isr_db": 70}))
    assert client.command(run.id, ManualCommand()).setting["isr_db"] == 7
    assert client.bench.state().holding == "100 MHz noise at 9.05 GHz, ISR 7 dB"
    with pytest.raises(ConflictError, match="busy"):
        client.start_manual(CW)
    sim.source.power_cycle()
    client.command(run.id, ManualCommand())
    assert (sim.source.frequency_hz, sim.source.rf_on) == (9.05e9, True)
    client.command(run.id, ManualCommand(end=True))
    assert client.wait(run).status == "finished"
    point = client.annotate(run.id, 0, "=b")
    swept = client.wait(client.submit(write_campaign(tmp_path, NOISE | {"isr_db": 7, "frequency": 9.05e9})))
    assert (point.note, point.qf) == ("a; =b", pytest.approx(client.points(swept.id)[0].qf, abs=1e-3))


def test_manual_mode_times_out_to_rf_off(sim, client, tmp_path):
    run = client.start_manual(CW, write_campaign(tmp_path), timeout_s=0.5)
    eventually(lambda: sim.source.rf_on)
    assert "after 0.5 s with no command" in client.wait(run).message
    with pytest.raises(ConflictError, match="is finished"):
        client.command(run.id, ManualCommand(capture=True))


def test_the_manual_prompt_obeys_typed_commands_and_goes_on_after_a_bad_one(sim, home, client, tmp_path):
    typed = "isr up 3\nsignal noise 50 MHz\nisr loud\ncapture faint\nnote snow\n"
    options = "--frequency", "9 GHz", "--isr-db", 0, "--campaign", write_campaign(tmp_path)
    run, errors = converse(home, typed, "manual", *options)
    [point] = client.points(run["id"])
    assert (point.signal, point.isr_db, point.note) == ("noise", 3, "faint; snow")
    assert "error: setting: isr_db" in errors
