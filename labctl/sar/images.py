"""Users' image files (PNG, JPEG, TIFF, NPY) as amplitude."""

import io
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from labctl.domain.choices import Scale
from labctl.domain.errors import InputError

Pixels = NDArray[Any]

MAX_PIXELS = 500_000_000  # a whole Sentinel-1 ground-range product has about 430 million
_NO_DATA_BELOW = -900  # -999, -9999, -32768 and the lowest float all mark missing pixels
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_NPY_MAGIC, _TIFF_MAGICS = b"\x93NUMPY", (b"II", b"MM")
_PICTURES = ["PNG", "JPEG", "BMP", "TIFF"]
_STRIP_PIXELS = 2**21
_ALPHAS = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
_PLAIN_TIFFS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE, tifffile.PHOTOMETRIC.RGB)
Image.MAX_IMAGE_PIXELS = None  # the size is checked here, before any pixel is read


def read_pixels(path: Path, name: str) -> Pixels:
    """One band, upright, in the type that it was stored in where that is possible.

    Colour becomes grey, and complex values or a pair of I and Q bands become magnitude. Other bands and pages are
    left out. Pixels that are transparent or marked as missing become 0 in an 8-bit image, and otherwise NaN.
    """
    with path.open("rb") as file:
        magic = file.read(6)
    reader = _read_npy if magic == _NPY_MAGIC else _read_tiff if magic[:2] in _TIFF_MAGICS else _read_picture
    try:
        pixels = reader(path, name)
    except UnidentifiedImageError:
        raise InputError(f"{name}: is not a PNG, JPEG, TIFF or NPY image") from None
    except InputError:
        raise
    except Exception as error:  # the decoders raise a dozen kinds
        raise InputError(f"{name}: cannot be read; it may be damaged or cut short ({error})") from None
    if pixels.ndim != 2 or pixels.dtype.kind not in "buifc" or not pixels.size:
        raise InputError(f"{name}: must be rows x columns of numbers; it is {pixels.dtype} {pixels.shape}")
    return np.abs(pixels) if pixels.dtype.kind == "c" else pixels


def stated_values(path: Path) -> int:
    """How many numbers the image's header states, over all its bands. 0 for a file that `read_pixels` refuses."""
    try:
        with path.open("rb") as file:
            magic = file.read(6)
        if magic == _NPY_MAGIC:
            return read_npy(path, "").size
        if magic[:2] in _TIFF_MAGICS:
            with tifffile.TiffFile(path) as tiff:
                return math.prod(tiff.pages.first.shape)
        with Image.open(path, formats=_PICTURES) as picture:
            return math.prod(picture.size) * len(picture.getbands())
    except Exception:  # the decoders raise a dozen kinds
        return 0


def read_npy(path: Path, name: str) -> Pixels:
    """The array, mapped and not yet read."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{name}: is not a whole NPY file of numbers ({error})") from None


def _read_npy(path: Path, name: str) -> Pixels:
    array = np.squeeze(read_npy(path, name))
    _check_size(array.shape, name)
    if array.ndim == 3:
        bands = np.moveaxis(array, 0, -1) if len(array) == 2 else array
        if bands.shape[2] in (2, 4) and _are_i_and_q(bands[..., 0], bands[..., 1]):
            return _magnitude(bands[..., 0], bands[..., 1])
        if array.shape[2] == 3:
            return _luma(array)
        if array.shape[2] == 4:
            return _without_transparent(_luma(array), array[..., 3])
    return np.array(array)


def _read_tiff(path: Path, name: str) -> Pixels:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        _check_size((page.imagelength, page.imagewidth), name)
        _check_segments(page, tiff.filehandle.size)
        if page.photometric not in _PLAIN_TIFFS:
            return _read_picture(path, name)
        pixels = _unpadded(page)
        bands = np.moveaxis(pixels, page.axes.index("S"), -1) if "S" in page.axes else pixels[..., None]
        no_data = float(page.tags.valueof("GDAL_NODATA", "nan"))
        first, second = bands[..., 0], _second_band(tiff, bands)
        if second is not None and _are_i_and_q(first, second):
            pixels = _without(_magnitude(first, second), (first == no_data) & (second == no_data))
        else:
            pixels = _luma(bands) if page.photometric == tifffile.PHOTOMETRIC.RGB else first
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
                pixels = ~pixels
            pixels = _without(pixels, pixels == no_data)
            for band, meaning in enumerate(page.extrasamples, bands.shape[-1] - len(page.extrasamples)):
                if meaning in _ALPHAS:
                    pixels = _without_transparent(pixels, bands[..., band])
        return _upright(pixels, int(page.tags.valueof("Orientation", 1)))


def _second_band(tiff: tifffile.TiffFile, bands: Pixels) -> Pixels | None:
    """What could be the Q of the first band: the next band, or else the next page if that is like the first."""
    page = tiff.pages.first
    if bands.shape[-1] > 1:
        return bands[..., 1] if bands.shape[-1] % 2 == 0 else None
    if not _swings_about_zero(bands[..., 0]) or len(tiff.pages) % 2:
        return None
    following = tiff.pages[1].aspage()
    if (following.shape, following.dtype) != (page.shape, page.dtype):
        return None
    _check_segments(following, tiff.filehandle.size)
    return _unpadded(following)


def _are_i_and_q(first: Pixels, second: Pixels) -> bool:
    return _swings_about_zero(first) and _swings_about_zero(second)


def _swings_about_zero(band: Pixels) -> bool:
    """As the parts of a complex image do. Amplitude is never negative, and backscatter in dB nearly always is."""
    if band.dtype.kind not in "if":
        return False
    negative = positive = 0
    for strip in strips(band):
        # The lowest value may be a mark for missing pixels, and parts of large values go below _NO_DATA_BELOW.
        negative += int(np.count_nonzero((strip < 0) & (strip != strip.min())))
        positive += int(np.count_nonzero(strip > 0))
    return 0 < negative <= 2 * positive and positive <= 2 * negative


def _magnitude(i: Pixels, q: Pixels) -> Pixels:
    magnitude: Pixels = np.hypot(i, q, dtype=np.result_type(i.dtype, np.float32))
    return magnitude


def _without(pixels: Pixels, missing: NDArray[np.bool_]) -> Pixels:
    if not missing.any():
        return pixels
    return np.where(missing, np.uint8(0) if pixels.dtype == np.uint8 else np.float32(np.nan), pixels)


def _without_transparent(pixels: Pixels, alpha: Pixels) -> Pixels:
    """What lies under a transparent pixel is arbitrary. An alpha that is zero throughout was never filled in."""
    return _without(pixels, alpha == 0) if alpha.any() else pixels


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    """By the tag Orientation of TIFF 6.0, which says which sides of the picture the first row and column are."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.T
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _check_segments(page: tifffile.TiffPage, file_bytes: int) -> None:
    """tifffile fills in the strips or tiles that a file lacks, so a half-written image would be scored."""
    offsets, sizes = page.dataoffsets, page.databytecounts
    if not (any(offsets) and any(sizes)):  # some may be empty, in a sparse file
        raise ValueError("it holds no pixels")
    if page.is_contiguous:  # tifffile itself refuses a short one
        return
    if (
        min(len(offsets), len(sizes)) < math.prod(page.chunked)
        or max(map(sum, zip(offsets, sizes, strict=False))) > file_bytes
    ):
        raise ValueError("some of its strips or tiles are missing")


def _unpadded(page: tifffile.TiffPage) -> Pixels:
    """tifffile also pads a strip or tile that decodes short. Only then does the value that it pads with matter."""
    pixels = page.asarray()
    if not page.is_contiguous and all(page.databytecounts):
        with_other_padding = page.asarray(fillvalue=0 if page.nodata else 1)
        if not np.array_equal(pixels, with_other_padding, equal_nan=True):
            raise ValueError("a strip or tile of it ends early")
    return pixels


def _read_picture(path: Path, name: str) -> Pixels:
    with Image.open(path, formats=_PICTURES) as picture:
        _check_size(picture.size, name)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode[0] in "IF":
            pixels = _in_strips(picture, lambda strip: strip)
            return _without(pixels, pixels == picture.info.get("transparency", np.nan))
        pixels = _in_strips(picture, lambda strip: strip.convert("L"))
        if picture.has_transparency_data:
            return _without_transparent(
                pixels, _in_strips(picture, lambda strip: strip.convert("RGBA").getchannel("A"))
            )
        return pixels


def _in_strips(picture: Image.Image, convert: Callable[[Image.Image], Image.Image]) -> Pixels:
    """Converting it all at once would hold several more copies."""
    (width, height), top = picture.size, 0
    pixels = np.empty((height, width), np.asarray(convert(picture.crop((0, 0, 1, 1)))).dtype)
    for strip in strips(pixels):
        strip[:] = np.asarray(convert(picture.crop((0, top, width, top + len(strip)))))
        top += len(strip)
    return pixels


def strips(pixels: Pixels) -> Iterator[Pixels]:
    """Views of a few rows at a time, so that work on a large image takes little more memory than the image."""
    rows = max(1, _STRIP_PIXELS // max(1, pixels.shape[1]))
    return (pixels[top : top + rows] for top in range(0, len(pixels), rows))


def _luma(bands: Pixels) -> Pixels:
    greys = (strip[..., :3] @ _LUMA for strip in strips(bands))
    return np.concatenate([np.rint(grey).astype(bands.dtype) if bands.dtype.kind in "ui" else grey for grey in greys])


def _check_size(shape: tuple[int, ...], name: str) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise InputError(f"{name}: has {math.prod(shape):,} pixels, past the limit of {MAX_PIXELS:,}; crop it")


def _valid(pixels: Pixels) -> NDArray[np.bool_]:
    return np.isfinite(pixels) & (pixels > np.float32(_NO_DATA_BELOW))


def _count(pixels: Pixels, test: Callable[[Pixels], NDArray[np.bool_]]) -> int:
    return sum(int(np.count_nonzero(test(strip))) for strip in strips(pixels))


def resolve_scale(pixels: Pixels, scale: Scale, name: str) -> Scale:
    """Settle "auto". Amplitude is never negative, and calibrated backscatter in dB nearly always is."""
    if scale != "auto":
        return scale
    # Products in dB often have a border of zeros, which says nothing either way.
    negative = _count(pixels, lambda strip: _valid(strip) & (strip < 0))
    positive = _count(pixels, lambda strip: _valid(strip) & (strip > 0))
    if not negative:
        return "amplitude"
    if negative > 2 * positive:
        return "db"
    raise InputError(
        f"{name}: {negative:,} pixels are negative and {positive:,} positive, so it may be in dB or not; "
        'state its scale as "db", "amplitude" or "intensity"'
    )


def to_amplitude(pixels: Pixels, scale: Scale, name: str) -> NDArray[np.float32]:
    """Linear amplitude, with 0 for missing pixels."""
    convert = amplitude_conversion(pixels, scale, name)
    return np.concatenate([convert(strip) for strip in strips(pixels)])


def amplitude_conversion(pixels: Pixels, scale: Scale, name: str) -> Callable[[Pixels], NDArray[np.float32]]:
    """What turns any part of this image into amplitude, by a scale and a border that are judged from all of it."""
    scale = resolve_scale(pixels, scale, name)
    if (highest := max(float(_levels(strip).max()) for strip in strips(pixels))) == -np.inf:
        raise InputError(f"{name}: is blank: every pixel is NaN, infinite or marked as missing")
    if scale == "db" and highest > 200:
        raise InputError(f"{name}: reaches {highest:g}, which cannot be decibels")
    negative = 0 if scale == "db" else _count(pixels, lambda strip: _valid(strip) & (strip < 0))
    if negative and negative > 2 * _count(pixels, lambda strip: _levels(strip, highest) > 0):
        raise InputError(f"{name}: is mostly negative, so it cannot be {scale}; is it in dB?")
    zero_is_missing = scale == "db" and _has_border_of_zeros(pixels)

    def convert(part: Pixels) -> NDArray[np.float32]:
        values = _levels(part, highest)
        if zero_is_missing:
            values[values == 0] = -np.inf
        if scale == "db":
            return np.power(np.float32(10), values / 20)
        np.maximum(values, 0, out=values)
        return np.sqrt(values) if scale == "intensity" else values

    return convert


def _levels(pixels: Pixels, highest: float = -np.inf) -> NDArray[np.float32]:
    """With -inf for missing pixels. An overflow is not missing, but as bright as the `highest` pixel."""
    values = np.where(_valid(pixels), pixels, np.float32(-np.inf)).astype(np.float32, copy=False)
    values[pixels == np.inf] = highest
    return values


def _has_border_of_zeros(decibels: Pixels) -> bool:
    """Rather than a frame of bright targets, which it could be if most of the rest were near 0 dB too."""
    edges = np.concatenate([decibels[0], decibels[-1], decibels[:, 0], decibels[:, -1]])
    if np.count_nonzero(edges == 0) <= edges.size / 10:
        return False
    return 2 * _count(decibels, lambda strip: _levels(strip) < -3) > _count(decibels, lambda strip: strip != 0)


class ImageSet:
    """Brings the images of one radar to amplitude alike. 8-bit ones stay as they are."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale

    def amplitude(self, pixels: Pixels, name: str) -> Pixels:
        """Interference can lift an image in dB above 0, so the first, a clean one, decides the scale for all."""
        if pixels.dtype == np.uint8:
            return pixels
        if not np.isfinite(pixels).any():
            return np.zeros(pixels.shape, np.float32)
        self._scale = resolve_scale(pixels, self._scale, name)
        return to_amplitude(pixels, self._scale, name)


def png_bytes(grey: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(grey).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
