dray_module(kube
  PUBLIC dray_api dray_os
  PRIVATE CURL::libcurl)
