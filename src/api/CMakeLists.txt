dray_module(api
  SOURCES codec.cpp codec_claim.cpp codec_core.cpp codec_device_taint.cpp codec_inventory.cpp codec_slice.cpp
          codec_slice_patch.cpp codec_upgrade.cpp slice_patch.cpp device_taint.cpp dra.cpp dump.cpp json_stream.cpp
          json.cpp kind.cpp labels.cpp list_cuts.cpp manifest.cpp meta.cpp file_reader.cpp taint.cpp yaml_read.cpp yaml_write.cpp
  PUBLIC dray_base Boost::json
  PRIVATE ${yaml_archive})
