// Tiles and a team's pieces are the units of parallel work, so OpenBLAS stays on the thread that
// calls it.
//
// It must know that before it is initialized, or it starts a thread for each core, and maps a
// buffer for each. Only a program's pre-initialization functions run so early.

#include <cblas.h>

namespace cuboid {

// The build names it to the linker, since no code refers to it.
extern "C" [[gnu::section(".preinit_array")]] void (*const kUseOneBlasThread)() = [] {
  openblas_set_num_threads(1);
};

}  // namespace cuboid
