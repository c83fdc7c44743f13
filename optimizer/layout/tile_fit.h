#pragma once

#include <span>

#include "core/base/geometry.h"
#include "optimizer/layout/view.h"

namespace cuboid {

// The bytes of the blocks that begin in the fullest tile.
double FullestTileBytes(std::span<const LocatedSlice> blocks, Blocking tile);

// A tile holds the whole of every block that it touches, however little of it it reads: a column of
// a wide matrix holds all of the matrix. This halves the sides of `tile` until no window of `view`
// of that shape touches blocks of more than `most_bytes`, or none touches more than it must.
Blocking FitTile(Blocking tile, const View& view, Slots slots, double most_bytes);

// The largest power of two of the view's rows that touch blocks of at most `most_bytes`; or the
// rows of one block, if those take more.
int64_t MostWholeRows(const View& view, Slots slots, double most_bytes);

// Whether the view shows only a small part of the blocks that it touches, which take more than
// `most_bytes`. Where tiles cannot be made to fit it, they had better read a copy.
bool IsSliver(const View& view, Slots slots, double most_bytes);

}  // namespace cuboid
