#pragma once

#include <chrono>
#include <stop_token>

#include "server/catalog/integrity_check.h"
#include "server/catalog/matrix_store.h"

namespace cuboid {

// Checks the whole database again and again, in short steps between long pauses. It keeps no
// version alive during a pause. For one thread.
class Scrubber {
 public:
  using Seconds = std::chrono::duration<double>;

  // The references must outlive it.
  Scrubber(Membership& membership, const MatrixStore& store, const Catalog& catalog,
           CheckTotals& totals)
      : membership_(membership), store_(store), catalog_(catalog), totals_(totals) {}

  // Begins a pass once in each `interval`, or else when the last has ended, until `stop`.
  void Serve(Seconds interval, const std::stop_token& stop);

 private:
  void Pass(const std::stop_token& stop);

  Membership& membership_;
  const MatrixStore& store_;
  const Catalog& catalog_;
  CheckTotals& totals_;
};

}  // namespace cuboid
