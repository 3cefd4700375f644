import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from labctl.sar import scenes
from labctl.scoring.autoscaling import is_autoscaled
from labctl.scoring.quality import DEFAULT_PROFILE, Scorer

GROUND = {name: scenes.built_in(name, (180, 171)) for name in scenes.BUILT_IN}
NAMES, SHIFTS = st.sampled_from(list(GROUND)), st.tuples(st.integers(-16, 16), st.integers(-16, 16))


def view(name, shift=(0, 0), noise=0.0, seed=0):
    """A window on the ground, so new ground comes in at the edges. `noise` is in units of the scene's RMS."""
    scene = GROUND[name][16 - shift[0] :, 16 - shift[1] :][:148, :139]
    rails = np.random.default_rng(seed).normal(0, noise * np.sqrt(np.mean(scene**2) / 2), (2, *scene.shape))
    return np.hypot(scene + rails[0], rails[1]).astype(np.float32)


@given(NAMES, SHIFTS, st.floats(0, 0.5))
def test_a_shift_is_found_as_scikit_image_finds_it_and_costs_nothing(name, shift, noise):
    scorer, moved = Scorer(view(name)), view(name, shift, noise)
    assert scorer(moved).shift == shift == tuple(-phase_cross_correlation(view(name), moved)[0])
    if not noise:
        assert DEFAULT_PROFILE.qf(scorer(moved).metrics) == 1


def test_one_pixel_alone_would_ruin_the_score():
    unregistered = Scorer(view("farmland"), register=False)(view("farmland", (0, 1)))
    assert DEFAULT_PROFILE.qf(unregistered.metrics) < 0.6


@given(NAMES, st.floats(0, 100), st.integers(0, 1000), st.floats(0, 20), st.floats(0, 3))
def test_interference_alone_never_gives_a_shift_or_an_autoscale_flag(name, noise, seed, stripes, slope):
    rows, columns = np.indices((148, 139))
    image = view(name, noise=noise, seed=seed)
    image += np.float32(stripes * view(name).mean()) * np.sin(rows + slope * columns, dtype=np.float32) ** 2
    compared = Scorer(view(name))(image)
    assert compared.shift in ((0, 0), None) and not compared.autoscaled


def test_two_rival_matches_leave_the_image_as_it_came():
    assert Scorer(view("farmland"))(view("farmland", (3, 0)) + view("farmland", (-4, 5))).shift is None


def test_a_smooth_image_is_registered_too():
    ground = ndimage.gaussian_filter(np.random.default_rng(0).random((220, 220)), 1.5)
    assert Scorer(ground[10:210, 10:210])(ground[12:212, 9:209]).shift == (-2, 1)


@pytest.mark.parametrize("level", [np.max, np.mean, lambda image: np.percentile(image, 99)])
@pytest.mark.parametrize("name", ["harbour", "farmland"])
def test_an_image_scaled_by_its_own_level_is_flagged(name, level):
    reference, image = view(name), view(name, noise=6)
    assert is_autoscaled(reference / level(reference), image / level(image))
    eight_bit = [
        np.clip(255 * pixels / np.percentile(pixels, 99), 0, 255).astype("u1") for pixels in (reference, image)
    ]
    assert is_autoscaled(*eight_bit)


@pytest.mark.parametrize("noise", [0.5, 2, 6, 100])
def test_saturation_at_a_fixed_gain_and_a_plain_loss_of_gain_are_not(noise):
    reference, white = view("harbour"), np.percentile(view("harbour"), 99)
    eight_bit = [
        np.clip(255 * pixels / white, 0, 255).astype("u1") for pixels in (reference, view("harbour", noise=noise))
    ]
    assert not is_autoscaled(*eight_bit)
    assert not is_autoscaled(reference, reference / (1 + noise))
