# SPIR-V, which the driver compiles at run time: the CPU, Intel's GPUs and all emulation.
jm_instances(sources *.cpp)
# It holds an instruction that the target of an ahead-of-time build may lack.
if("$ENV{CXXFLAGS}" MATCHES "-fsycl-targets")
  list(FILTER sources EXCLUDE REGEX "/simd_avx512_bf16\\.cpp$")
endif()
foreach(source IN LISTS sources)
  if(source MATCHES "_emulated\\.cpp$" OR NOT source MATCHES "/(nvidia|cdna)[^/]*$")
    jm_add_kernel_library(${source} "SHELL:$ENV{CXXFLAGS}")
  endif()
endforeach()
