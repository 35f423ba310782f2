dray_module(kube
  SOURCES client.cpp clock.cpp config.cpp credentials.cpp election.cpp event_stream.cpp host.cpp http.cpp read.cpp url.cpp watch.cpp
          write.cpp
  PUBLIC dray_plan Threads::Threads
  PRIVATE CURL::libcurl)
