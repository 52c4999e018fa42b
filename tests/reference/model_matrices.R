# R's model.matrix for each formula in a folder. Run by `python -m tests.formulas`.
suppressPackageStartupMessages({library(fpp3); library(jsonlite)})
folder <- commandArgs(TRUE)[1]
data <- read.csv(file.path(folder, "data.csv"), check.names = FALSE, encoding = "UTF-8") |>
  mutate(day = as.Date(day), b = b == "True", ord = factor(ord, c("lo", "mid", "hi")))
answer <- function(text) {
  formula <- as.formula(paste0("(", text, ")") |> str2lang() |> eval())
  columns <- model.matrix(formula, model.frame(formula, data, na.action = na.pass))
  columns[is.na(columns)] <- -7
  list(formula = unbox(text), names = as.character(colnames(columns)),
       sums = unname(c(colSums(columns), sin(seq_len(nrow(columns))) %*% columns)))
}
answers <- lapply(fromJSON(file.path(folder, "formulas.json")), \(text) tryCatch(answer(text), error = \(e) NULL))
write_json(Filter(Negate(is.null), answers), file.path(folder, "answers.json"), digits = I(11))
