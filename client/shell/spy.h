#pragma once

#include <string>

#include "client/shell/screen.h"
#include "core/exchange/picture.h"

// A matrix's picture in characters.
namespace cuboid::client {

// How many pixels fit. A character holds two, one above the other.
Shape FrameOn(const Screen& screen);

// With a border, and a line that gives the matrix's shape, its density, and the meaning of the
// shades.
std::string FormatPicture(const Picture& picture, Shape matrix, const Screen& screen);

}  // namespace cuboid::client
