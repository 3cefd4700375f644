from labctl.domain.rcs_conditions import conditions_of
from labctl.domain.rcs_requests import RcsImport, RcsSolve


def test_what_decides_a_runs_numbers_is_listed():
    solved = RcsSolve(mesh="dihedral", size="200 mm", frequency="9 GHz")
    assert conditions_of(solved.model_dump()) == {"Size": "0.2 m"}
    processing = {"gate": "-1m:2m", "sphere": {"diameter": "150 mm", "range": 3, "target_range": 4}}
    options = {"gain": "11 dB", "conjugate": True}
    imported = RcsImport(files={}, file="a", sphere="s", options=options, processing=processing)
    assert conditions_of(imported.model_dump()) == {
        "Gain": "+11 dB",
        "Phase": "Conjugated",
        "Calibration sphere": "150 mm at 3 m, with the target at 4 m",
        "Gate": "-1 to 2 m",
    }
