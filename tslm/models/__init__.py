"""The families of models. Each meets `tslm.contract`, and nothing else in the package imports one."""
