"""The Lark grammar of R expressions, installed as the package `tslm_grammar`."""
