# SPIR-V, which the driver compiles at run time: the CPU, Intel's GPUs and all emulation.
jm_instances(sources *.cpp)
foreach(source IN LISTS sources)
  if(source MATCHES "_emulated\\.cpp$" OR NOT source MATCHES "/(nvidia|cdna)[^/]*$")
    jm_add_kernel_library(${source} "SHELL:$ENV{CXXFLAGS}")
  endif()
endforeach()
