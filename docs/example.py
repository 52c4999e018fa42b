"""The README's example: one model for each of 152 retail series."""

from tslm import TSLM, datasets, model

fit = model(datasets.load("aus_retail"), TSLM("log(Turnover) ~ trend() + fourier(K=2) + season()"))
print(fit.filter(State="Victoria", Industry="Liquor retailing").report())
for table in (fit.glance(), fit.augment(), fit.forecast(h="2 years").hilo(95)):
    print(f"\nThe first 3 of {len(table):,} rows:")
    print(table.head(3).to_string(index=False, line_width=110, max_colwidth=24, float_format="{:.5g}".format))
