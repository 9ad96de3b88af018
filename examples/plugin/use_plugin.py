"""Calls the plug-in's operators. Run: python use_plugin.py build/libexample_ops.so"""

import sys

import numpy as np

import lanewise as lw

lw.load_library(sys.argv[1])

laplacian = lw.Primitive("Stencil3x3", {"weights": [0, 1, 0, 1, -4, 1, 0, 1, 0]})
print(laplacian.infer(lw.TensorDesc((None, 640), "float32")))
print(laplacian(np.eye(4, dtype=np.float32)))
print(lw.Primitive("PrefixSum")(np.float32([1, 2, 3, 4])))
