"""Alphalens's figures for signal.parquet and closes.parquet, written to alphalens.json."""

import json
import time
from pathlib import Path

import pandas as pd
from alphalens import performance, utils

signal, closes = pd.read_parquet("signal.parquet").stack().dropna(), pd.read_parquet("closes.parquet")


def cleaned(bars: int) -> pd.DataFrame:
    return utils.get_clean_factor_and_forward_returns(signal, closes, periods=(bars,), filter_zscore=None)


start = time.perf_counter()
data = cleaned(1)
figures = {
    "rank_ic": performance.factor_information_coefficient(data).mean().iloc[0],
    "quantile_returns": performance.mean_return_by_quantile(data, demeaned=False)[0].iloc[:, 0].tolist(),
    "quantile_turnover": [performance.quantile_turnover(data["factor_quantile"], q).mean() for q in range(1, 6)],
    "persistence": performance.factor_rank_autocorrelation(data).mean(),
}
figures["seconds"] = time.perf_counter() - start
figures["rank_ic_21"] = performance.factor_information_coefficient(cleaned(21)).mean().iloc[0]
Path("alphalens.json").write_text(json.dumps(figures))
