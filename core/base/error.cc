#include "core/base/error.h"

#include <filesystem>
#include <new>

namespace cuboid {

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::kLimit, "the machine is out of memory"};
  } catch (const std::filesystem::filesystem_error& error) {
    return {ErrorCode::kStorage, error.path1().string() + ": " + error.code().message()};
  } catch (const std::exception& error) {
    return {ErrorCode::kInternal, std::string("internal error: ") + error.what()};
  }
}

}  // namespace cuboid
