#pragma once

#include <chrono>
#include <span>

#include "net/address.h"
#include "net/credentials.h"

namespace cuboid {

inline constexpr std::chrono::seconds kLongestTakeover(15);

// The coordinator for a client to connect to. Of several it asks all at once, so that a frozen one
// costs nothing, and while any stands by it waits as long as a takeover may last. Throws an `Error`
// that says what each answered.
Address FindLeader(std::span<const Address> coordinators, const Credentials& credentials);

}  // namespace cuboid
