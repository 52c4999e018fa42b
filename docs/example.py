"""The README's example: one model for each of 152 retail series."""

from tslm import TSLM, datasets, model

fit = model(datasets.load("aus_retail"), TSLM("log(Turnover) ~ trend() + fourier(K=2) + season()"))
print(fit.filter(State="Victoria", Industry="Liquor retailing").report())
print(fit.glance())
print(fit.augment())
print(fit.forecast(h="2 years").hilo(95))
