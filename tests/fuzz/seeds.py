"""Small valid inputs for each fuzzer to start from, and words for it to try."""

import bz2
import gzip
import io
import itertools
import zipfile

import numpy as np
import scipy.sparse as sp

TEXTS = [
    "a,b,c\n10,x,1.5\n2,y,0\n10,y,-3\n",
    "Title;;\n\nname;a;b\nOslo;0,75;1\nLima;;2\n",
    '"a" "b"\n"r 1" 1.5 2\n"r ""2""\nmore" NA 1.0D+00\n',
    "sep=|\r\n# note\r\n1|2|3|\r\n4|5|6|\r\n",
    "1::007::7::99\n2::'=x::8::99\n",
    "#nodes 3\n0\t1\n1\t2\n2\t0\n",
    'a,b,c,d\n1,2024-02-29T23:59:00.25Z,TRUE,""\n,2024-01-31,false,x\n"","","",""\n',
    "row,col,value\ré,1,true\r",
    "".join(f"{n * 7 % 9 + 1},{n * 5 % 9 + 1},{n}\n" for n in range(60)),
]
BANNERS = [
    "matrix coordinate real general\n% note\n3 4 3\n3 1 0\n1 4 1.5e3\n1 4 2\n",
    "matrix coordinate integer skew-symmetric\n3 3 2\n2 1 5\n3 1 -7\n",
    "matrix coordinate pattern symmetric\r\n123456789012 123456789012 1\r\n123456789012 1\r\n",
    "matrix array real symmetric\n2 2\n1\n2\n3\n",
    "matrix array integer general\n2 1\n1\n9007199254740993\n",
    "vector coordinate real general\n4 1\n3 7\n",
    "matrix coordinate real general\n9 9 60\n" + TEXTS[-1].replace(",", " "),
]
WORDS = [
    *("::", '""', "sep=", "NA", "#N/A", "nan", "inf", "true", "1e999", "D+", "# ", "%%", "\r\n"),
    *("9223372036854775807", "4611686018427387904", "4294967296", "2147483648"),
    *("array", "pattern", "skew-symmetric", "hermitian", "complex", "True", "False"),
    *("<f2", ">f4", "<i8", "|b1", "|S3", "<U3", "csr", "csc", "coo", "@@coords\n"),
]


def saved(save, value):
    file = io.BytesIO()
    save(file, value)
    return file.getvalue()


def packed(data):
    return [data, gzip.compress(data), bz2.compress(data)]


def delimited():
    for text, layout, use in itertools.product(TEXTS, range(14), (0, 2, 3)):
        yield bytes([layout, 0, use]) + text.encode()
    for data in *packed(TEXTS[0].encode()), TEXTS[-2].encode("utf-16"), TEXTS[-2].encode("cp1252"):
        yield bytes([2, 0, 0]) + data


def matrix_market():
    for text in BANNERS:
        yield from (b"\0" + data for data in packed(f"%%MatrixMarket {text}".encode()))


def npy():
    for dtype, shape in itertools.product(("<f8", ">f2", "i1", ">u8", "?"), ((6,), (2, 3))):
        yield from packed(saved(np.save, np.arange(6).reshape(shape).astype(dtype, order="F")))


def npz():
    matrix = sp.coo_array(np.arange(12.0).reshape(3, 4) % 5)
    for array in matrix, matrix.tocsr(), matrix.tocsc().astype("i1"), matrix.reshape(12):
        yield (data := saved(sp.save_npz, array))
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            yield b"".join(f"@@{name[:-4]}\n".encode() + archive.read(name) for name in names)


SEEDS = {"delimited": delimited, "matrix_market": matrix_market, "npy": npy, "npz": npz}
