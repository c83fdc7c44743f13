#include "cpu/householder.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>

#include "cpu/lapack.h"
#include "cpu/right_looking.h"
#include "cpu/team_blas.h"

namespace cuboid {

template <typename T>
Reflectors<T>::Reflectors(Strided<T> vectors, Team& team)
    : vectors_(vectors),
      count_(std::min(vectors.rows, vectors.cols)),
      width_(std::min(count_, PanelWidthFor(count_))),
      heads_({width_, count_}, team.pool()),
      ts_({width_, count_}, team.pool()) {
  SetToZero(ts_, team);
}

template <typename T>
Reflectors<T> Reflectors<T>::OfQr(Strided<T> a, Team& team) {
  const Reflectors q(a, team);
  const auto factor = [&](Range panel) {
    const LapackOnTeam sharing(team);
    ForType<T>(LAPACKE_sgeqrt3_work, LAPACKE_dgeqrt3_work)(
        LAPACK_COL_MAJOR, a.rows - panel.begin, panel.size(), a.Window(panel, panel).data, a.stride,
        q.TOf(panel).data, q.ts_.stride);
    q.CopyHead(panel);
  };
  FactorRightLooking(q.count_, a.cols, team, factor, [&](Range panel, Range strip) {
    q.Reflect(panel, q.TOf(panel).Transposed(), a.Cols(strip), team);
  });
  return q;
}

// Column j of T is -τⱼ T Vᵀ vⱼ above τⱼ.
template <typename T>
Reflectors<T> Reflectors<T>::Of(Strided<T> vectors, const T* taus, Team& team) {
  const Reflectors q(vectors, team);
  team.ForEachRange(q.count_, q.width_, [&](Range panel) {
    const Strided<T> t = q.TOf(panel);
    q.CopyHead(panel);
    q.Project(panel, q.Head(panel), q.Tail(panel), t, team);
    for (int64_t j = 0; j < t.cols; ++j) {
      const T tau = taus[panel.begin + j];
      ForType<T>(cblas_strmv, cblas_dtrmv)(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, j,
                                           t.data, t.stride, &t(0, j), 1);
      for (int64_t i = 0; i < t.rows; ++i) t(i, j) = i < j ? -tau * t(i, j) : 0;
      t(j, j) = tau;
    }
  });
  return q;
}

template <typename T>
void Reflectors<T>::Apply(Strided<T> c, Team& team, bool triangular) const {
  for (int64_t end = count_; end > 0;) {
    const Range panel{(end - 1) / width_ * width_, end};
    Reflect(panel, TOf(panel), triangular ? c.Cols({panel.begin, c.cols}) : c, team);
    end = panel.begin;
  }
}

template <typename T>
void Reflectors<T>::CopyHead(Range panel) const {
  const Strided<T> head = Head(panel);
  const Strided<T> corner = vectors_.Window(panel, panel);
  for (int64_t j = 0; j < head.cols; ++j) {
    for (int64_t i = 0; i < head.rows; ++i) head(i, j) = i > j ? corner(i, j) : 0;
    head(j, j) = 1;
  }
}

template <typename T>
void Reflectors<T>::Project(Range panel, Strided<T> top, Strided<T> bottom, Strided<T> w,
                            Team& team) const {
  MultiplyAdd<T>(1, Head(panel).Transposed(), top, 0, w, team);
  MultiplyAdd<T>(1, Tail(panel).Transposed(), bottom, 1, w, team);
}

template <typename T>
void Reflectors<T>::Reflect(Range panel, Strided<T> t, Strided<T> c, Team& team) const {
  const Strided<T> top = c.Rows(panel);
  const Strided<T> bottom = c.Rows({panel.end, c.rows});
  const Scratch<T> w({panel.size(), c.cols}, team.pool());
  const Scratch<T> tw({panel.size(), c.cols}, team.pool());
  Project(panel, top, bottom, w, team);
  MultiplyAdd<T>(1, t, w, 0, tw, team);
  MultiplyAdd<T>(-1, Head(panel), tw, 1, top, team);
  MultiplyAdd<T>(-1, Tail(panel), tw, 1, bottom, team);
}

template class Reflectors<float>;
template class Reflectors<double>;

}  // namespace cuboid
