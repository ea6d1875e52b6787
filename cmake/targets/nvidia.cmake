# PTX, which the cuda backend hands to NVIDIA's driver.
if(NOT JM_LIBRARIES_sm_80 AND NOT JM_LIBRARIES_sm_90a)
  return()
endif()

set(cuda_path ${CMAKE_BINARY_DIR}/cuda)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m jmbench.toolchain.cuda ${cuda_path}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE flags_template OUTPUT_STRIP_TRAILING_WHITESPACE
  RESULT_VARIABLE status)
if(status EQUAL 3)  # offline, and the script has said so
  return()
elseif(NOT status EQUAL 0)
  message(FATAL_ERROR "The CUDA tools are missing")
endif()

foreach(architecture sm_80 sm_90a)
  string(CONFIGURE "${flags_template}" flags @ONLY)
  foreach(name IN LISTS JM_LIBRARIES_${architecture})
    jm_add_kernel_library(${name} "SHELL:${flags}")
  endforeach()
endforeach()
