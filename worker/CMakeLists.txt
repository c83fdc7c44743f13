cuboid_library(worker
  SOURCES
    batch_check.cc executor.cc gpus.cc heartbeat.cc importer.cc job_runner.cc relay_station.cc
    shuffle_writer.cc sink_kernels.cc tile_program.cc worker.cc
  PUBLIC cuboid_cpu cuboid_formats cuboid_gpu cuboid_net cuboid_storage)
