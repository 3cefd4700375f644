"""The algorithms that the SAR paper compares NRBO-XGBoost with, as its Table 4 sets them, on its four features.

The paper gives no layer sizes, epochs or scaling. Inputs are standardised, and each network has 64 units a layer and
keeps the weights of the best of 100 epochs, judged on a tenth of its training points.
"""

import copy
import importlib.util
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost
lazy import torch
lazy from sklearn.svm import SVR

from labctl.predict.features import Table, Values

Regressor = Callable[[Table], Values]
Rival = Callable[[Table, Values, int], Regressor]

_STOCK = {"learning_rate": 0.1, "max_depth": 4, "subsample": 0.8, "colsample_bytree": 0.8}
_STOCK |= {"gamma": 0.1, "min_child_weight": 5}
_UNITS, _EPOCHS, _BATCH, _TIME_STEPS, _DROPOUT, _LEARNING_RATE = 64, 100, 24, 3, 0.1, 1e-3


def stock_xgboost(x: Table, qf: Values, seed: int) -> Regressor:
    booster = xgboost.train(_STOCK | {"seed": seed, "nthread": 1}, xgboost.DMatrix(x, qf, nthread=1), 100)
    return lambda new: booster.inplace_predict(new).astype(float)


def svr(x: Table, qf: Values, seed: int) -> Regressor:
    scale = _standardising(x)
    model = SVR(kernel="rbf", C=1.0, gamma="auto", tol=1e-3).fit(scale(x), qf)
    return lambda new: model.predict(scale(new))


def dnn(x: Table, qf: Values, seed: int) -> Regressor:
    def layers(nn: Any) -> Any:
        hidden = [(nn.Linear(size, _UNITS), nn.ReLU(), nn.Dropout(_DROPOUT)) for size in (x.shape[1], _UNITS, _UNITS)]
        return nn.Sequential(*(part for layer in hidden for part in layer), nn.Linear(_UNITS, 1))

    return _network(layers, lambda model, inputs: model(inputs), x, qf, seed)


def lstm(x: Table, qf: Values, seed: int) -> Regressor:
    """Points have no order in time, so each step is given the point's own inputs."""
    return _network(
        lambda nn: nn.ModuleList([nn.LSTM(x.shape[1], _UNITS), nn.Linear(_UNITS, 1)]),
        lambda model, inputs: model[1](model[0](inputs.expand(_TIME_STEPS, -1, -1))[0][-1]),
        x,
        qf,
        seed,
    )


RIVALS: dict[str, Rival] = {"DNN": dnn, "LSTM": lstm, "SVR": svr, "XGBoost": stock_xgboost}


def unavailable() -> dict[str, str]:
    """The rivals that cannot run here, and why."""
    reason = "it needs PyTorch: pip install 'sar-labctl[compare]' where labctl's service runs"
    return {} if importlib.util.find_spec("torch") else dict.fromkeys(("DNN", "LSTM"), reason)


def _standardising(x: Table) -> Callable[[Table], Table]:
    mean, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    return lambda new: (new - mean) / spread


def _network(
    build: Callable[[Any], Any], apply: Callable[[Any, Any], Any], x: Table, qf: Values, seed: int
) -> Regressor:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    model, scale, order = build(torch.nn), _standardising(x), torch.randperm(len(x))
    inputs, wanted = torch.tensor(scale(x)).float(), torch.tensor(qf).float()[:, None]
    checked, taught = order.tensor_split([max(2, len(x) // 10)])
    optimiser, best = torch.optim.Adam(model.parameters(), _LEARNING_RATE, fused=True), (math.inf, model)

    def loss(rows: Any) -> Any:
        return torch.nn.functional.mse_loss(apply(model, inputs[rows]), wanted[rows])

    for _ in range(_EPOCHS):
        model.train()
        for rows in taught[torch.randperm(len(taught))].split(_BATCH):
            optimiser.zero_grad()
            loss(rows).backward()
            optimiser.step()
        model.eval()
        if (error := loss(checked).item()) < best[0]:
            best = error, copy.deepcopy(model)
    return lambda new: np.array(apply(best[1], torch.tensor(scale(new)).float())[:, 0].tolist())
