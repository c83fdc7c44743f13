#pragma once

#include <exception>
#include <new>
#include <string_view>

#include "core/base/error.h"
#include "formats/arrow/plugin.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Loads it on the first call. Throws, naming `file`, if it is not installed. Thread-safe.
const ArrowPlugin& LoadArrowPlugin(const DataFile& file);

Error ArrowError(const DataFile& file, std::string_view action, const std::exception& failure);

// Runs `body`, and gives the plug-in's failures the name of the file. `action` is "read", say.
template <typename Body>
decltype(auto) CallingArrow(const DataFile& file, std::string_view action, const Body& body) {
  try {
    return body();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& failure) {
    throw ArrowError(file, action, failure);
  }
}

}  // namespace cuboid::formats
