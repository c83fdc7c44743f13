#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/base/object.h"

namespace cuboid {

// The numbers are those of `cuboid.v1.Error.Code`.
enum class ErrorCode : uint8_t {
  kInternal = 0,
  kSyntax = 1,
  kName = 2,         // unknown, or already taken
  kShape = 3,        // shapes or labels that do not fit together
  kArgument = 4,     // a wrong value or type
  kFile = 5,         // a user's file cannot be read or written
  kLimit = 6,        // too large for the memory budget or for a stated limit
  kStorage = 7,      // a data folder is locked, damaged or of a newer format
  kUnavailable = 8,  // a worker or the server cannot be reached
  kCancelled = 9,
  kConflict = 10,    // another connection changed the same matrix first
  kRaised = 11,      // by RAISE EXCEPTION
  kPermission = 12,  // the token is missing, wrong or read-only
};

// What ends a statement. `what()` names the cause: lower case, no final full stop.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, std::string hint = {})
      : std::runtime_error(message), code_(code), hint_(std::move(hint)) {}

  // This error, pointing at a byte of the statement's text unless it already points somewhere.
  Error At(size_t position) const {
    Error error = *this;
    error.position_ = position_.value_or(position);
    return error;
  }

  // This error, as the fault of a worker or a link, so that another attempt may succeed.
  // `bad_copy` is what turned out to be missing or damaged.
  Error Transient(std::optional<ObjectRef> bad_copy = {}) const {
    Error error = *this;
    error.transient_ = true;
    error.bad_copy_ = bad_copy;
    return error;
  }

  ErrorCode code() const { return code_; }
  const std::string& hint() const { return hint_; }
  std::optional<size_t> position() const { return position_; }
  bool transient() const { return transient_; }
  const std::optional<ObjectRef>& bad_copy() const { return bad_copy_; }

 private:
  ErrorCode code_;
  std::string hint_;
  std::optional<size_t> position_;
  bool transient_ = false;
  std::optional<ObjectRef> bad_copy_;
};

// The exception being handled, as an `Error`. Call it only inside a catch block.
Error CurrentError();

// Runs `body`, and points any `Error` that it throws at `position`.
template <typename Body>
decltype(auto) PointingAt(size_t position, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw error.At(position);
  }
}

}  // namespace cuboid
