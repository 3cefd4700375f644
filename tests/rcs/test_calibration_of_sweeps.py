from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import spherical_jn, spherical_yn

from labctl.domain.errors import InputError
from labctl.domain.rcs import Processing, ReadOptions
from labctl.rcs.calibration import counterparts, process
from labctl.rcs.mie import sphere_echo
from labctl.rcs.readers import read_sweeps
from labctl.rcs.sweep import Sweep

C = 299_792_458
HZ = np.linspace(8e9, 12e9, 401)
SPHERE = {"diameter": "15 cm", "range": 4, "target_range": 5}


def at(range_m, hz=HZ):
    return np.exp(-4j * np.pi * hz * range_m / C)


def sweep(value, hz=HZ, **labels):
    return replace(Sweep.at_aspect(hz, value + np.zeros(len(hz), complex), phi_deg=labels.pop("phi", np.nan)), **labels)


def unit_sphere(ka):
    """Over the square root of its silhouette."""
    return sphere_echo(np.atleast_1d(ka) * C / (2 * np.pi), 2.0) / np.sqrt(np.pi)


def test_the_sphere_has_its_textbook_values_and_limits():
    rayleigh, peak, dip, large = unit_sphere([0.001, 1.028, 1.744, 1e4])
    assert rayleigh == pytest.approx(3e-6, rel=1e-5)
    assert np.abs([peak, dip]) ** 2 == pytest.approx([3.655, 0.285], abs=5e-4)
    assert large == pytest.approx(-np.exp(2e4j) * (1 + 0.5j / 1e4), abs=1e-7)  # the near side, to order 1 / ka


@pytest.mark.parametrize("ka", [0.3, 2.5, 17, 100])
def test_the_sphere_agrees_with_the_series_in_bessel_functions(ka):
    n = np.arange(1, ka + 40).astype(int)
    j, dj = spherical_jn(n, ka), spherical_jn(n, ka, True)
    h, dh = j - 1j * spherical_yn(n, ka), dj - 1j * spherical_yn(n, ka, True)
    series = 1j / ka * np.sum((-1.0) ** n * (2 * n + 1) * ((j + ka * dj) / (h + ka * dh) - j / h))
    assert unit_sphere(ka)[0] == pytest.approx(series, abs=1e-9)


@settings(max_examples=20)
@given(st.floats(-0.3, 0.3), st.floats(0.8, 7), st.sampled_from([-1, 0, 0.5, 1]), st.floats(-20, 20))
def test_a_gate_keeps_even_the_edge_samples_beside_stronger_clutter(inside_m, outside_m, alpha, centre_m):
    wanted = (HZ / HZ[0]) ** alpha * at(centre_m + inside_m) + 0.3j * at(centre_m)
    clutter = 30 * at(centre_m + outside_m) + 10 * HZ / HZ[0] * at(centre_m - 1)
    gated = process(sweep(wanted + clutter), Processing(gate=(centre_m - 0.5, centre_m + 0.5)))
    assert np.abs(gated.value - wanted).max() < 0.01


def test_a_gate_does_not_droop_in_noise():
    noise = 0.03 * np.random.default_rng(0).normal(size=2 * len(HZ)).view(complex)
    gated = process(sweep(at(1) + 3 * at(4) + noise), Processing(gate="0.5 m:1.5 m"))
    assert np.abs(20 * np.log10(np.abs(gated.value))).max() < 0.5


def test_a_sphere_at_another_range_with_its_own_background_gives_the_true_rcs():
    system = 0.01 * (HZ / 1e10) ** -1.5 * at(1.7) * (1 + 0.2 * at(0.05))
    truth, ball = 0.5 * at(-0.2) + 0.2j * at(0.3), sphere_echo(HZ, 0.15)
    room, stand = 0.02 * at(0.1), 0.001 * at(5.7)
    target, sphere = sweep(system * truth * at(5) / 25 + room), sweep(system * ball * at(4) / 16 + room + stand)
    result = process(target, Processing(sphere=SPHERE), sweep(room), sphere, sweep(room + stand))
    assert result.calibrated and result.value == pytest.approx(truth)
    # Each also bounces off a wall, which no background holds.
    target, sphere = (replace(s, value=s.value + 5e-5 * at(9)) for s in (target, sphere))
    gated = process(target, Processing(sphere=SPHERE, gate=(-1, 1)), sweep(room), sphere, sweep(room + stand))
    assert gated.value == pytest.approx(truth, abs=0.003)


def test_a_band_takes_its_part_of_a_wider_background():
    result = process(sweep(at(1) + at(2)), Processing(band=["9 GHz", "10 GHz"]), sweep(at(2)))
    assert result.value == pytest.approx(at(1)[100:201]) and not result.calibrated
    assert result.unambiguous_range_m == pytest.approx(14.99, abs=0.001)


def test_a_cut_is_calibrated_by_a_sweep_that_holds_its_frequency():
    cut = Sweep(np.full(3, 9e9), np.array([1, 2, 3j]), np.full(3, 90.0), np.arange(3.0))
    result = process(cut, Processing(sphere={"diameter": 0.3}), sphere=sweep(2 * sphere_echo(HZ, 0.3)))
    assert result.value == pytest.approx([0.5, 1, 1.5j])


@pytest.mark.parametrize(
    ("labels", "fields", "others", "cause"),
    [
        ({}, {}, {"background": sweep(1, HZ + 1e6)}, "background has 401 points from 8.001 GHz"),
        ({}, {}, {"background": sweep(1, HZ[:200])}, "measure both alike"),
        ({"has_phase": False}, {}, {"background": sweep(1)}, "needs phase"),
        ({"calibrated": True}, {}, {"background": sweep(1)}, "only one of the two"),
        ({"polarization": "HV"}, {"sphere": SPHERE}, {"sphere": sweep(1)}, "no cross-polar echo"),
        ({}, {"sphere": SPHERE}, {"sphere": sweep(1), "background": sweep(1)}, "no echo at 8 GHz"),
        ({"origin": "measured"}, {}, {"background": sweep(1, origin="simulated")}, "some are simulated"),
        ({}, {}, {"sphere": sweep(1)}, "its diameter"),
        ({}, {"band": (1e9, 2e9)}, {}, "holds none"),
        ({}, {"gate": (0, 20)}, {}, "14.99 m .the unambiguous range"),
        ({}, {"gate": (0, 0.05)}, {}, "4 range cells"),
        ({"has_phase": False}, {"gate": (0, 1)}, {}, "needs phase"),
    ],
)
def test_what_cannot_be_processed_is_refused(labels, fields, others, cause):
    with pytest.raises(InputError, match=cause):
        process(sweep(at(1), **labels), Processing(**fields), **others)


def test_each_target_gets_the_background_of_its_polarisation_trace_and_aspect():
    def values(targets, candidates):
        return [found.value[0] for found in counterparts(targets, candidates, "background")]

    targets = [sweep(0, polarization=pol, phi=phi, trace="S21") for pol in ("HH", "VV") for phi in (0, 5)]
    assert values(targets, [sweep(1, phi=9)]) == [1, 1, 1, 1]
    assert values(targets, [sweep(1, trace="S11"), sweep(2, trace="Trc1 S21")]) == [2, 2, 2, 2]
    each = [sweep(1, polarization="VV"), sweep(2, polarization="HH", phi=5), sweep(3, polarization="HH", phi=0)]
    assert values(targets, each) == [3, 2, 1, 1]
    for wrong in (each[:1], [sweep(1, trace="S11")], [sweep(1, phi=1), sweep(1, phi=5)], [sweep(1), sweep(2)]):
        with pytest.raises(InputError, match="sweeps for HH S21 phi 0"):
            values(targets, wrong)


@pytest.mark.parametrize(("name", "range_m"), [("vna_20.S2P", 0.411), ("vna_40.S2P", 0.609)])
def test_measured_targets_are_at_their_ranges_once_the_background_is_gone(reference_data, name, range_m):
    [target], [empty] = (
        read_sweeps(reference_data / "rcs" / n, n, ReadOptions(trace="S21")) for n in (name, "vna_MC.S2P")
    )
    result = process(target, Processing(band=("2.055 GHz", "6.5 GHz"), gate=(0, 1)), empty)
    ranges_m = np.arange(0, 1, 0.004)
    peak = np.abs(at(-ranges_m[:, None], result.frequency_hz) @ result.value).argmax()
    assert ranges_m[peak] == pytest.approx(range_m, abs=0.005)
