"""What the tests of files share."""

import scipy.sparse as sp


def create(path, options=""):
    return f"CREATE OR REPLACE MATRIX A FROM '{path}' {f'WITH ({options})' if options else ''};"


def load(cuboid, path, options=""):
    return cuboid.query(f"{create(path, options)} SELECT A;")[-1]


def convert(cuboid, source, target, options=""):
    """Passes a file through the database, and returns what the user is told."""
    outcome = cuboid.run(f"{create(source, options)} COPY A TO '{target}';")
    assert outcome.status == 0, outcome.stderr
    return outcome.stderr


def stored_cells(matrix):
    matrix = sp.coo_array(matrix, copy=True)
    matrix.sum_duplicates()
    return sorted(zip(matrix.row, matrix.col, matrix.data, strict=True))
