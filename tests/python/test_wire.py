"""The client's own coding of cells agrees with protobuf's library."""

import numpy as np
import pytest
from google.protobuf.message import DecodeError

from cuboiddb import _proto as pb
from cuboiddb._wire import decode_response, encode_cells

# An integer, and bytes, in fields that a later release might add.
UNKNOWN_FIELDS = b"\x28\x01", b"\x32\x01x"


@pytest.mark.parametrize("length", [0, 1, 127, 128, 16383, 16384, 2**21])
def test_lengths_at_which_the_coding_changes(rng, length):
    values, cols = rng.integers(256, size=length, dtype="u1"), np.array([[1], [2]], "<u4")
    packed = pb.PackedCells(values=values.tobytes(), cols=cols.tobytes())
    assert pb.Request.FromString(encode_cells(values=values, cols=cols)).cells == packed
    decoded = decode_response(pb.Response(packed_cells=packed).SerializeToString())
    assert list(map(bytes, decoded)) == [packed.values, packed.cols, b"", b""]


@pytest.mark.parametrize("unknown", UNKNOWN_FIELDS)
def test_unknown_fields_are_passed_over(unknown):
    packed = pb.PackedCells.FromString(pb.PackedCells(values=b"1234").SerializeToString() + unknown)
    assert decode_response(pb.Response(packed_cells=packed).SerializeToString()).values == b"1234"


def test_a_message_that_is_cut_short_is_refused():
    whole = pb.Response(packed_cells=pb.PackedCells(values=bytes(200))).SerializeToString()
    for length in 1, 2, 3, 5, len(whole) - 1:
        with pytest.raises(DecodeError):
            decode_response(whole[:length])
