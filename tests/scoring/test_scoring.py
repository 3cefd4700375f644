import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from labctl.domain.errors import InputError
from labctl.sar import scenes
from labctl.scoring.grey import GreyScale
from labctl.scoring.metrics import Metrics, compare
from labctl.scoring.quality import DEFAULT_PROFILE, Scorer, ScoringProfile


def assert_matches_the_libraries(reference, image):
    metrics, x, y = compare(reference, image), reference.ravel().astype(float), image.ravel().astype(float)
    ssim = structural_similarity(reference, image, gaussian_weights=True, sigma=1.5, use_sample_covariance=False)
    c1, c2 = 2.55**2, 7.65**2
    whole = (2 * x.mean() * y.mean() + c1) * (2 * np.cov(x, y, bias=True)[0, 1] + c2)
    whole /= (x.mean() ** 2 + y.mean() ** 2 + c1) * (x.var() + y.var() + c2)
    assert metrics.ssim == pytest.approx(ssim, abs=1e-4)
    assert metrics.ssim_global == pytest.approx(whole, abs=1e-9)
    assert metrics.pcc == pytest.approx(pearsonr(x, y).statistic, abs=1e-9)
    assert metrics.psnr_db == pytest.approx(peak_signal_noise_ratio(reference, image), abs=1e-9)


@given(st.integers(11, 150), st.integers(11, 150), st.integers(0, 255), st.integers(0, 255), st.floats(1.5, 90))
def test_metrics_match_scikit_image_and_scipy(rows, columns, level, other_level, spread):
    noise = np.random.default_rng(rows).normal(0, spread, (2, rows, columns))
    pair = np.clip([level + noise[0], other_level + noise[0] + noise[1]], 0, 255).astype(np.uint8)
    assert_matches_the_libraries(*pair)


@pytest.mark.parametrize("noise", [0.01, 0.2, 3])
def test_metrics_of_full_size_images_match_them_too(noise):
    scene = scenes.built_in("harbour", (500, 500))
    grey = GreyScale.of(scene)
    assert_matches_the_libraries(grey(scene), grey(scene + np.random.default_rng(0).rayleigh(noise, scene.shape)))


SCENE = scenes.built_in("farmland", (64, 64))


def test_an_unharmed_image_scores_one():
    metrics = Scorer(SCENE)(SCENE).metrics
    assert (metrics.pcc, metrics.ssim, metrics.psnr_db, DEFAULT_PROFILE.qf(metrics)) == (1, 1, 100, 1)


def test_a_blank_image_has_no_correlation():
    assert Scorer(SCENE)(np.zeros_like(SCENE)).metrics.pcc == 0


def test_a_loss_of_gain_lowers_the_score_but_a_common_gain_does_not():
    assert DEFAULT_PROFILE.qf(Scorer(SCENE)(SCENE / 2).metrics) < 0.7
    assert Scorer(SCENE * 2**-20)(SCENE * 2**-21) == Scorer(SCENE)(SCENE / 2)


def test_grey_is_linear_with_white_at_the_references_percentile():
    grey = GreyScale.of(np.arange(1001.0))
    assert grey(np.array([0, 995 / 3, 993.5, 995, 2000])).tolist() == [0, 85, 255, 255, 255]


def test_eight_bit_images_are_used_as_they_are():
    dim = (SCENE * 50).astype(np.uint8)
    assert np.array_equal(GreyScale.of(dim)(dim), dim)


def test_the_default_profile_has_fixed_bounds():
    assert DEFAULT_PROFILE.qf(Metrics(0.9, 0.3, 0, 26)) == pytest.approx((0.9 + 0.3 + 0.6) / 3)
    assert DEFAULT_PROFILE.qf(Metrics(-0.2, -0.1, 0, 3)) == 0


def test_the_papers_profile_scales_by_the_sample_and_records_its_bounds():
    sample = [Metrics(0.2, 9, 0.1, 10), Metrics(0.4, 9, 0.5, 25), Metrics(1, 9, 0.9, 30)]
    profile = ScoringProfile.paper(list(map(vars, sample)))
    assert [profile.qf(metrics) for metrics in sample] == pytest.approx([0, 0.5, 1])
    assert profile.name == "paper pcc=0.2..1 ssim_global=0.1..0.9 psnr_db=10..30"


@pytest.mark.parametrize(
    ("reference", "image", "cause"),
    [(SCENE, SCENE[1:], "must match"), (SCENE[:5], SCENE[:5], "11 pixels"), (SCENE * 0, SCENE, "blank")],
)
def test_images_that_cannot_be_compared_are_refused(reference, image, cause):
    with pytest.raises(InputError, match=cause):
        Scorer(reference)(image)
