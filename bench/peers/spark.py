"""LEFT RIGHT: their product by MLlib's `BlockMatrix` on OpenBLAS, with the blocks in memory."""

import itertools
import os
import sys
from typing import Any

import numpy as np
import pyspark

from bench.peers.java_arrays import JVM_OPTIONS, from_java, to_java
from bench.peers.serving import CORES, serve

SIDE = 3000  # of a block, whose area a long inner side may fill

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "SPARK_LOCAL_IP": "127.0.0.1"}
native_blas = f"-Ddev.ludovic.netlib.blas.nativeLibPath={sys.prefix}/lib/libopenblas.so.0"
settings = {
    "spark.driver.memory": "8g",
    "spark.driver.maxResultSize": "0",
    "spark.driver.extraJavaOptions": " ".join([native_blas, "-XX:+UseParallelGC", *JVM_OPTIONS]),
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryoserializer.buffer.max": "1g",
    "spark.rpc.message.maxSize": "1024",
    "spark.shuffle.compress": "false",
    "spark.local.dir": "spark",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
context = pyspark.SparkContext(f"local[{CORES}]", conf=pyspark.SparkConf().setAll(settings.items()))
gateway, jvm = context._gateway, context._jvm
linalg = jvm.org.apache.spark.mllib.linalg
if "JNI" not in jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getName():
    sys.exit("Spark has not found OpenBLAS")


def distribute(matrix: Any, height: int, width: int) -> Any:
    blocks = jvm.java.util.ArrayList()
    for top, left in itertools.product(*map(range, (0, 0), matrix.shape, (height, width))):
        cells = matrix[top : top + height, left : left + width]
        values = to_java(gateway, np.ascontiguousarray(cells))
        block = linalg.DenseMatrix(*cells.shape, values, True)
        blocks.add(jvm.scala.Tuple2(jvm.scala.Tuple2(top // height, left // width), block))
    # Without the checkpoint, each task would carry its blocks from the driver again.
    rdd = context._jsc.parallelize(blocks, len(blocks)).rdd().localCheckpoint()
    rdd.count()
    return linalg.distributed.BlockMatrix(rdd, height, width, *matrix.shape)


left, right = (np.load(name, mmap_mode="r") for name in sys.argv[1:])
height, width = min(SIDE, len(left)), min(SIDE, right.shape[1])
depth = min(len(right), SIDE**2 // max(height, width))
a, b = distribute(left, height, depth), distribute(right, depth, width)
inner_splits = CORES if (height, width) == (len(left), right.shape[1]) else 1
del left, right
products: list[Any] = []


def run() -> None:
    if products:
        products.pop().blocks().unpersist(True)
    products.append(a.multiply(b, inner_splits).cache())
    products[0].blocks().count()


def result() -> Any:
    whole = products[0].toLocalMatrix()
    return from_java(gateway, whole.values()).reshape(whole.numCols(), whole.numRows()).T


serve(f"Spark {pyspark.__version__}, {CORES} threads", run, result)
