dray_module(cel
  PUBLIC dray_base
  PRIVATE Boost::headers ${re2_archive} Threads::Threads)
