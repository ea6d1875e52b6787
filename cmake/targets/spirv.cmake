# SPIR-V, which the driver compiles at run time: the CPU, Intel's GPUs and all emulation.
set(libraries ${JM_LIBRARIES_spirv})
if(NOT "$ENV{CXXFLAGS}" MATCHES "-fsycl-targets")
  list(APPEND libraries ${JM_LIBRARIES_spirv_jit})
endif()
foreach(name IN LISTS libraries)
  jm_add_kernel_library(${name} "SHELL:$ENV{CXXFLAGS}")
endforeach()
