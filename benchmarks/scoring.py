"""PCC, SSIM and PSNR against scikit-image and SciPy."""

import numpy as np
from scipy.stats import pearsonr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from benchmarks.harness import seconds
from labctl.scoring.grey import Grey
from labctl.scoring.metrics import compare


def _peer(reference: Grey, image: Grey) -> None:
    pearsonr(reference.ravel().astype(float), image.ravel().astype(float))
    structural_similarity(reference, image, gaussian_weights=True, use_sample_covariance=False)
    peak_signal_noise_ratio(reference, image)


def measure() -> dict[str, float]:
    return _at_size(500, 31) | _at_size(3000, 3)


def _at_size(size: int, repeats: int) -> dict[str, float]:
    reference, image = np.random.default_rng(0).integers(256, size=(2, size, size), dtype=np.uint8)
    ours, peer = seconds(lambda: compare(reference, image), repeats), seconds(lambda: _peer(reference, image), repeats)
    return {f"score_{size}_s": ours, f"score_{size}_peer_s": peer, f"score_{size}_speedup": peer / ours}
