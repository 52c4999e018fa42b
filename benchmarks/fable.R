# Times one task in fable. Prints the seconds, then the numbers that the result is checked by.
suppressPackageStartupMessages(library(fpp3))
arguments <- commandArgs(TRUE)
task <- arguments[1]
formula <- str2lang(arguments[4])
h <- as.integer(arguments[5])
keys <- arguments[-(1:5)]

read <- function(name) {
  path <- file.path(arguments[2], paste0(name, ".csv"))
  if (!file.exists(path)) return(NULL)
  as_time <- switch(arguments[3], QS = yearquarter, MS = yearmonth, identity)
  read.csv(path) |> mutate(time = if (arguments[3] == "30min") ymd_hms(time) else as_time(as.Date(time)))
}
indexed <- function(rows) as_tsibble(rows, index = time, key = all_of(keys))
data <- read("data")
future <- read("future")

intervals <- function(rows, spec) {
  fit <- model(indexed(rows), spec)
  hilo(if (is.null(future)) forecast(fit, h = h) else forecast(fit, indexed(future)), 95)
}

run <- switch(task,
  forecast = function() intervals(data, TSLM(!!formula)),
  arima = function() {
    each <- group_split(data, !!!syms(keys))
    parallel::mclapply(each, intervals, ARIMA(!!formula), mc.cores = parallel::detectCores())
  },
  backtest = function() {
    whole <- indexed(data)
    stretch_tsibble(whole, .init = 60) |> model(TSLM(!!formula)) |> forecast(h = h) |> accuracy(whole)
  },
  fits = function() {
    whole <- indexed(data)
    for (each in seq_len(h)) measures <- glance(model(whole, TSLM(!!formula)))
    measures
  })

times <- c()
while (sum(times) < 2 || (length(times) < 2 && sum(times) < 60)) {
  start <- Sys.time()
  result <- suppressWarnings(run())
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
checked <- switch(task, forecast = median(result$y), backtest = result$RMSE, fits = result$AICc,
                  arima = median(result[[1]]$y))
cat(min(times), format(checked, digits = 15))
