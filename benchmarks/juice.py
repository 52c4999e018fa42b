"""Ways to forecast many products, on 913 real series of weekly juice sales. They come from the R package bayesm."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd

import tslm
from benchmarks.timing import header, row

_EXPORT = """
data(orangeJuice, package = "bayesm"); x <- orangeJuice$yx
x$price <- as.matrix(x[paste0("price", 1:11)])[cbind(seq_len(nrow(x)), x$brand)]
x$units <- round(exp(x$logmove) / 64)
write.csv(x[c("store", "brand", "week", "units", "price", "deal", "feat")], stdout(), row.names = FALSE)
"""
_LAYOUT = {"index": "week", "key": ["brand", "store"]}
_ENDS, _WEEKS = (124, 136, 148), 12
_LOG = "log(units) ~ log(price) + deal + feat"
_CANDIDATES = {
    "level": tslm.TSLM("units ~ price + deal + feat"),
    "log": tslm.TSLM(_LOG),
    "last": tslm.NAIVE("units"),
    "mean": tslm.MEAN("units"),
}
_FOR_ALL = {
    "`TSLM` of the log, for all": _CANDIDATES["log"],
    "`AUTO` of that formula": tslm.AUTO(_LOG),
    "`TSGLM` of the units": tslm.TSGLM("units ~ log(price) + deal + feat"),
    "`ETS`, without the prices": tslm.ETS("units"),
}


def _sales() -> pd.DataFrame | None:
    found = shutil.which("Rscript") and subprocess.run(["Rscript", "-e", _EXPORT], capture_output=True, text=True)
    return pd.read_csv(io.StringIO(found.stdout)) if found and not found.returncode else None


def juice() -> None:
    """Three holdouts of twelve weeks, with the prices known."""
    if (sales := _sales()) is None:
        print("\nThe juice sales need Rscript on the path, with bayesm.")
        return
    wapes, coverages = {}, []
    for end in _ENDS:
        train, test = sales[sales["week"] <= end], sales[sales["week"].between(end + 1, end + _WEEKS)]
        backtest = tslm.cross_validate(train, **_CANDIDATES, origins=6, step=4, h=_WEEKS, **_LAYOUT)
        fits = {name: tslm.model(train, spec, **_LAYOUT) for name, spec in _FOR_ALL.items()}
        candidates = tslm.model(train, **_CANDIDATES, **_LAYOUT)
        fits["each product's best of four, by backtest"] = candidates.best("RMSE", backtest.accuracy(train))
        for name, fit in fits.items():
            table = fit.forecast(test).to_frame().merge(test[["brand", "store", "week", "units"]])
            wapes.setdefault(name, []).append(
                100 * (table["units"] - table[".mean"]).abs().sum() / table["units"].sum()
            )
        forecast = candidates["log"].forecast(test)
        levels = (each for one in (forecast, forecast.calibrate(backtest)) for each in (one, one.aggregate("brand")))
        coverages.append([each.accuracy(sales, "coverage_95", pool=True)["coverage_95"].item() for each in levels])
    header("Forecast", "WAPE")
    for name, values in wapes.items():
        row(name, f"{np.mean(values):.1f}%")
    header("Products", "Brands", "Products, calibrated", "Brands")
    row(*(f"{each:.0f}%" for each in np.mean(coverages, axis=0)))
