"""The positive control: known interference in the radar's band, which must harm the image.

Without it a loose cable, a frozen radar or a folder that lags would look like a radar that nothing disturbs.
"""

import contextlib
import math
from dataclasses import dataclass, replace

from labctl.bench.bench import Bench
from labctl.bench.stimulus import Stimulus
from labctl.campaigns.baseline import Baseline
from labctl.campaigns.plan import Plan
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference, tag_of
from labctl.sar.geometry import Capture

_BELOW_THE_SCENE_DB = 5  # in the focused image: plain to see, and far from overloading the receiver
_STEP_DB, _STEPS = 3, 10  # by which it is weakened until the bench's limits allow it
_DECISIVE_STEPS = 2
_NARROWINGS = (1, 1 / 4, 1 / 16)  # of the chirp's bandwidth, for a source or a band that cannot take it all
NOT_ALLOWED = "the bench's limits allow no interference at the radar's carrier"


@dataclass(frozen=True)
class Control:
    stimulus: Stimulus
    decisive: bool  # strong enough that a sound bench must show harm

    def capture(self, bench: Bench, baseline: Baseline, seed: int, number: int) -> float:
        """Its Qf. `number` tells it from the run's other controls."""
        return baseline.qf_of(bench.capture_point(self.stimulus, tag_of(seed, "control", number)).image)

    def unanswered(self, qf: float) -> str:
        """What to tell the user when it has left this Qf."""
        found = f"the control ({self.stimulus.setting}) left a Qf of {qf:.3f}"
        if not self.decisive:
            return f"{found}, but the bench's limits allow none that is strong enough to tell"
        return (
            f"{found}, so the interference does not reach the images. Check the interference cable, that the radar "
            "makes a new image each time, and a folder's option skip; or raise references.control_isr_db"
        )


def harmful_isr_db(capture: Capture) -> float:
    """Focusing gathers the echo into the image's pixels, and spreads in-band noise over all of the capture's cells."""
    profile, (pulses, samples) = capture.profile, capture.shape
    cells = pulses * samples * profile.bandwidth_hz / profile.sample_rate_hz
    return round(10 * math.log10(cells / (profile.image_rows * profile.image_columns)) - _BELOW_THE_SCENE_DB)


def choose_control(plan: Plan) -> Control | None:
    """Noise across the chirp, which no filter can remove, or the nearest thing that the bench allows."""
    radar, stated_db = plan.campaign.radar, plan.campaign.references.control_isr_db
    wanted_db = harmful_isr_db(plan.capture) if stated_db is None else stated_db
    for step in range(_STEPS):
        isr_db = wanted_db - step * _STEP_DB
        noises = [Interference("noise", radar.carrier_hz, isr_db, share * radar.bandwidth_hz) for share in _NARROWINGS]
        for setting in (*noises, Interference("cw", radar.carrier_hz, isr_db)):
            with contextlib.suppress(InputError):
                decisive = step <= _DECISIVE_STEPS and setting.signal == "noise"
                return Control(replace(plan.stimulus(setting), dwell_s=0.0), decisive)
    return None
