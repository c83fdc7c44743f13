"""PACKAGE V W H ITERATIONS: multiplicative updates on one JVM, in memory. The result is W.

PACKAGE is the folder of PyPI's `systemds`. This calls its jars as it does, but keeps the matrices
in the JVM between runs.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from py4j.java_gateway import JavaGateway

from bench.cache import load
from bench.peers.java_arrays import JVM_OPTIONS, from_java, to_java
from bench.peers.serving import serve

SCRIPT = f"""
V = read("V", data_type="matrix");
W = read("W", data_type="matrix");
H = read("H", data_type="matrix");
for (i in 1:{sys.argv[5]}) {{
  W = W * (V %*% t(H)) / (W %*% (H %*% t(H)) + 1e-12);
  H = H * (t(W) %*% V) / ((t(W) %*% W) %*% H + 1e-12);
}}
write(W, "W2"); write(H, "H2");
"""

package = Path(sys.argv[1])
gateway = JavaGateway.launch_gateway(
    classpath=":".join(map(str, package.rglob("*.jar"))),
    javaopts=["-Xmx10g", "-Xms4g", "--add-modules=jdk.incubator.vector", *JVM_OPTIONS],
    redirect_stdout=sys.stderr,
    redirect_stderr=sys.stderr,
    die_on_exit=True,
)
sysds = gateway.jvm.org.apache.sysds


def array_of(kind: Any, *items: Any) -> Any:
    array = gateway.new_array(kind, len(items))
    for n, item in enumerate(items):
        array[n] = item
    return array


def to_block(matrix: Any) -> Any:
    if isinstance(matrix, np.ndarray):
        block = sysds.runtime.matrix.data.MatrixBlock(*matrix.shape, to_java(gateway, matrix))
        block.recomputeNonZeros()
        return block
    arrays = (to_java(gateway, array) for array in (matrix.indptr, matrix.indices, matrix.data))
    rows = sysds.runtime.data.SparseBlockCSR(*arrays, matrix.nnz)
    return sysds.runtime.matrix.data.MatrixBlock(*matrix.shape, matrix.nnz, rows)


blocks = {name: to_block(load(file)) for name, file in zip("VWH", sys.argv[2:5], strict=True)}
option = getattr(sysds.conf, "CompilerConfig$ConfigType")
options = option.PARALLEL_CP_MATRIX_OPERATIONS, option.ALLOW_DYN_RECOMPILATION
connection = sysds.api.jmlc.Connection(array_of(option, *options))
text = gateway.jvm.String
script = connection.prepareScript(SCRIPT, array_of(text, *"VWH"), array_of(text, *"WH"))


def run() -> None:
    for name, block in blocks.items():
        script.setMatrix(name, block, False)
    results = script.executeScript()
    blocks.update({name: results.getMatrixBlock(name) for name in "WH"})


def result() -> Any:
    values = from_java(gateway, blocks["W"].getDenseBlockValues())
    return values.reshape(blocks["W"].getNumRows(), -1)


serve(f"Apache {package.name.replace('systemds-', 'SystemDS ')}", run, result)
