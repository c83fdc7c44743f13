"""Compares random expressions with the reference evaluator.

A failure prints statements that reproduce it. CUBOID_SEED draws other expressions.
"""

import itertools
import os
import random

import numpy as np
import pytest

from tests.harness import METHODS, ROUTED_METHODS
from tests.property import reference
from tests.property.generator import BLOCK, SIZES, Generator

SEED = os.environ.get("CUBOID_SEED", "0")

# name: workers, settings, number of random expressions
CONFIGURATIONS = {
    "embedded": (0, "", 600),
    "optimizer_off": (0, "SET optimizer = off;", 300),
    "gpu": (0, "SET device = 'gpu';", 300),
    "gpu_workers": (2, "SET device = 'gpu';", 100),
    **{method: (3, f"SET multiply_method = '{method}';", 100) for method in METHODS},
    **{method: (3, f"SET multiply_method = '{method}';", 40) for method in ROUTED_METHODS},
}


def compare(term, shown, description=None):
    tolerance = 1e-5 if term.type == "float32" else 1e-12
    if term.shape == ():
        actual = np.float64(shown.rows[0][0])
    else:
        actual = shown.values
        [facts] = description.records
        assert (facts["kind"], facts["type"]) == ("sparse" if term.sparse else "dense", term.type)
        if term.sparse:
            assert facts["cells"] == np.count_nonzero(term.stored)
    np.testing.assert_allclose(actual, term.values, rtol=tolerance, atol=tolerance, strict=True)


@pytest.fixture
def check(cuboid, request, configuration):
    """Fails unless Cuboid gives a term the reference's value, kind and type."""
    workers, settings, _ = CONFIGURATIONS[configuration]
    if "gpu" in settings:
        request.getfixturevalue("gpu")
    flags = ["--workers", str(workers)] if workers else []
    shell = cuboid.shell(*flags)

    def run(generator, term):
        script = (
            f"SET block_size = {BLOCK}; {settings}\n{generator.definitions(term)}"
            f"LET result = {term.text};\nSELECT result;\n"
        )
        # A number has nothing to describe.
        script += "DESCRIBE result;" if term.shape != () else ""
        try:
            compare(term, *shell.query(script))
        except AssertionError as error:
            error.add_note(f"To reproduce, pipe this to `cuboid {' '.join(flags)}`:\n{script}")
            raise

    return run


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_random_expressions(check, configuration):
    for index in range(CONFIGURATIONS[configuration][2]):
        generator = Generator(f"{SEED} {configuration} {index}")
        check(generator, generator.expression())


@pytest.mark.parametrize("configuration", ["embedded", "gpu", *METHODS, *ROUTED_METHODS])
def test_products_of_every_shape_and_form(check, configuration):
    """A form says of each side whether it is sparse and whether it is transposed."""
    forms = list(itertools.product([False, True], repeat=4))
    choose = random.Random(f"{SEED} {configuration}").choice
    cases = [(sizes, choose(forms)) for sizes in itertools.product(SIZES, repeat=3)]
    cases += [((2 * BLOCK + 1, 3 * BLOCK - 1, 3 * BLOCK + 1), form) for form in forms]
    for (m, k, n), form in cases:
        generator = Generator(f"{SEED} {m} {k} {n} {form}")
        left, right = generator.factor((m, k), *form[:2]), generator.factor((k, n), *form[2:])
        check(generator, reference.product(left, right))
