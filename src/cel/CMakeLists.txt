dray_module(cel
  SOURCES checker.cpp evaluator.cpp inference.cpp lexer.cpp lib_addresses.cpp lib_conversions.cpp lib_format.cpp
          lib_lists.cpp lib_named_formats.cpp lib_operators.cpp lib_optionals.cpp lib_quantity.cpp lib_regex.cpp
          lib_semver.cpp lib_strings.cpp lib_times.cpp lib_urls.cpp library.cpp macros.cpp parser.cpp program.cpp
          type.cpp value.cpp
  PUBLIC dray_base
  PRIVATE Boost::headers ${re2_archive} Threads::Threads)
