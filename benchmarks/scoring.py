"""PCC, SSIM and PSNR against scikit-image and SciPy."""

import numpy as np
from scipy.stats import pearsonr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from skimage.registration import phase_cross_correlation

from benchmarks.harness import seconds
from labctl.scoring.grey import Grey
from labctl.scoring.metrics import compare
from labctl.scoring.quality import Scorer


def _peer(reference: Grey, image: Grey) -> None:
    pearsonr(reference.ravel().astype(float), image.ravel().astype(float))
    structural_similarity(reference, image, gaussian_weights=True, use_sample_covariance=False)
    peak_signal_noise_ratio(reference, image)


def measure() -> dict[str, float]:
    return _at_size(500, 31) | _at_size(3000, 3)


def _at_size(size: int, repeats: int) -> dict[str, float]:
    reference, image = np.random.default_rng(0).integers(256, size=(2, size, size), dtype=np.uint8)
    ours, peer = seconds(lambda: compare(reference, image), repeats), seconds(lambda: _peer(reference, image), repeats)
    scorer = Scorer(reference)
    whole = seconds(lambda: scorer(image), repeats)
    whole_peer = peer + seconds(lambda: phase_cross_correlation(reference, image), repeats)
    figures = {"s": ours, "peer_s": peer, "speedup": peer / ours}
    figures |= {"registered_s": whole, "registered_peer_s": whole_peer, "registered_speedup": whole_peer / whole}
    return {f"score_{size}_{name}": value for name, value in figures.items()}
