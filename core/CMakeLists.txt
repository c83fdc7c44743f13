cuboid_library(core
  SOURCES block.cc block_check.cc check.cc cuboid_split.cc cutting.cc data_folder_guard.cc
          error.cc file_list.cc format.cc gpu_programs.cc labels.cc log.cc matrix.cc memory_pool.cc picture.cc
          plugin_file.cc progress.cc routine.cc subcuboid_split.cc task_cuboid.cc
          temporary_folder.cc text.cc thread_pool.cc
  PUBLIC Threads::Threads)
