#pragma once

#include <cstdint>

#include "cpu/strided.h"
#include "cpu/team.h"

namespace cuboid {

// An orthogonal matrix Q, as the product of Householder reflectors, in float or double. Their
// vectors lie below the diagonal of a matrix that must outlive it, as LAPACK leaves them.
template <typename T>
class Reflectors {
 public:
  // Factors `a`, which goes by columns, as Q R, and leaves R in its upper triangle.
  static Reflectors OfQr(Strided<T> a, Team& team);
  // One for each column of `vectors`, with LAPACK's factors `taus`.
  static Reflectors Of(Strided<T> vectors, const T* taus, Team& team);

  // c = Q c. It takes less work if c is upper `triangular`.
  void Apply(Strided<T> c, Team& team, bool triangular = false) const;

 private:
  Reflectors(Strided<T> vectors, Team& team);

  // The reflectors of a panel are together I - V T Vᵀ. V is its `Head` above its `Tail`.
  Strided<T> Head(Range panel) const { return heads_.Window({0, panel.size()}, panel); }
  Strided<T> Tail(Range panel) const { return vectors_.Window({panel.end, vectors_.rows}, panel); }
  Strided<T> TOf(Range panel) const { return ts_.Window({0, panel.size()}, panel); }
  void CopyHead(Range panel) const;
  // w = Vᵀ [top; bottom]
  void Project(Range panel, Strided<T> top, Strided<T> bottom, Strided<T> w, Team& team) const;
  // c -= V t Vᵀ c
  void Reflect(Range panel, Strided<T> t, Strided<T> c, Team& team) const;

  Strided<T> vectors_;
  int64_t count_, width_;
  Scratch<T> heads_, ts_;
};

}  // namespace cuboid
