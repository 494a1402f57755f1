"""Importing this loads the libraries and kernels, as a Python session that has used graphprobe already has them."""

import sys
from importlib import import_module

import graphprobe as gp
from graphprobe.compute.jit import load_kernels

for name in gp.__all__:
    getattr(gp, name)
for module in ("graphprobe.models.netinfof", "graphprobe.io.tables", "graphprobe.reporting.page"):
    import_module(module)
load_kernels(*(module for name, module in list(sys.modules.items()) if name.startswith("graphprobe.")))
