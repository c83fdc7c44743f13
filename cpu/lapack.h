#pragma once

// LAPACK on a team. LAPACK does its work by calling BLAS, through the dynamic linker, which prefers
// a program's own functions to a library's. So the program has the few that take the time, and
// passes their work to the team of the calling thread. OpenBLAS's own threads would not do: their
// number holds for the whole process, and nothing stops them.

#include "cpu/team.h"

namespace cuboid {

// While it lives, LAPACK on this thread shares its work with the team, and throws if that is
// cancelled. The routines called must hold nothing that needs freeing: use LAPACKE's `_work` forms,
// by columns.
class LapackOnTeam {
 public:
  explicit LapackOnTeam(Team& team);
  LapackOnTeam(const LapackOnTeam&) = delete;
  LapackOnTeam& operator=(const LapackOnTeam&) = delete;
  ~LapackOnTeam();

 private:
  Team* outer_;
};

}  // namespace cuboid
