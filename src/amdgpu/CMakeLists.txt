dray_module(amdgpu PUBLIC dray_gpu dray_os)
