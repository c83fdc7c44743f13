cuboid_library(core
  SOURCES
    base/check.cc base/data_folder_guard.cc base/error.cc base/log.cc base/memory_pool.cc
    base/plugin_file.cc base/string_format.cc base/temporary_folder.cc base/text.cc
    base/thread_pool.cc
    data/block.cc data/block_check.cc data/cutting.cc data/labels.cc data/matrix.cc
    device/gpu_programs.cc device/subcuboid_split.cc device/task_cuboid.cc
    exchange/file_list.cc exchange/picture.cc exchange/progress.cc
    ops/cuboid_split.cc ops/routine.cc
  PUBLIC Threads::Threads)
