"""Qf, with its interval: the physical part's, and the trees' correction to it."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import xgboost

from labctl.predict.features import (
    BANDWIDTH,
    DELTA_F,
    ISR,
    OVERLAP,
    PAPER_FEATURES,
    SIGNAL,
    Inputs,
    Rows,
    Table,
    Values,
    tones,
)
from labctl.predict.response import Response

_FEATURES = (*Inputs._fields, "abs_delta_f_hz", "in_band_share", "in_band_isr_db", "effective_isr_db", "physical_qf")
_LEAST_SHARE = 1e-3
_SWEPT_LEVELS = 3


class Prepared(NamedTuple):
    features: Table
    base: Values  # the Qf that the trees add to
    spread: Values  # in proportion to the error to expect
    swept: Rows  # the trees have seen this signal at other levels


@dataclass(frozen=True)
class Front:
    """All that comes before the trees. With no response, that is the paper's four inputs as they are."""

    response: Response | None
    swept: frozenset[tuple[float, ...]]

    @classmethod
    def of(cls, response: Response | None, table: Table) -> Self:
        levels = Counter(map(tuple, tones(np.unique(table, axis=0)).tolist()))
        return cls(response, frozenset(tone for tone, count in levels.items() if count >= _SWEPT_LEVELS))

    @property
    def names(self) -> list[str]:
        return list(_FEATURES if self.response else PAPER_FEATURES)

    def __call__(self, table: Table) -> Prepared:
        swept = np.array([tuple(tone) in self.swept for tone in tones(table).tolist()], bool)
        if not self.response:
            return Prepared(table[:, : len(PAPER_FEATURES)], np.zeros(len(table)), np.ones(len(table)), swept)
        draws, effective_db = self.response(table)
        delta_f_hz, width_hz, (low_hz, high_hz) = table[:, DELTA_F], table[:, BANDWIDTH], self.response.band
        inside = 1.0 * ((low_hz <= delta_f_hz) & (delta_f_hz <= high_hz))
        share = np.divide(table[:, OVERLAP], width_hz, out=inside, where=width_hz > 0)
        in_band_db = table[:, ISR] + 10 * np.log10(np.maximum(share, _LEAST_SHARE))
        features = np.column_stack([table, np.abs(delta_f_hz), share, in_band_db, effective_db, draws[:, 0]])
        variance = np.mean((draws[:, 1:] - draws[:, :1]) ** 2, axis=1)
        return Prepared(features, draws[:, 0], np.sqrt(variance + self.response.noise**2), swept)


class Predicted(NamedTuple):
    qf: Values
    low: Values
    high: Values
    features: Table


@dataclass(frozen=True)
class Predictor:
    front: Front
    booster: xgboost.Booster
    widths: Table  # of half the interval, in spreads: by the signal's code, at other frequencies and at swept ones

    def __call__(self, table: Table) -> Predicted:
        features, base, spread, swept = self.front(table)
        qf = np.clip(base + self.booster.inplace_predict(features, validate_features=False), 0, 1)
        margin = spread * self.widths[np.minimum(table[:, SIGNAL], len(self.widths) - 1).astype(int), swept.astype(int)]
        return Predicted(qf, np.maximum(0, qf - margin), np.minimum(1, qf + margin), features)

    def to_bytes(self, form: str = "ubj") -> bytes:
        """XGBoost's own format, "ubj" or "json", with the rest as an attribute."""
        booster, response = self.booster.copy(), self.front.response
        rest = {
            "response": response and response.fields(),
            "swept": sorted(self.front.swept),
            "widths": self.widths.tolist(),
        }
        booster.set_attr(labctl=json.dumps(rest))
        booster.feature_names = self.front.names
        return bytes(booster.save_raw(form))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(content))
        rest = json.loads(booster.attr("labctl") or "")
        response = rest["response"] and Response.from_fields(rest["response"])
        return cls(Front(response, frozenset(map(tuple, rest["swept"]))), booster, np.atleast_2d(rest["widths"]))
