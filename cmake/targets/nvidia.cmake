# PTX, which the cuda backend hands to NVIDIA's driver.
jm_instances(sources nvidia*.cpp)
list(FILTER sources EXCLUDE REGEX "_emulated\\.cpp$")
if(NOT sources)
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

foreach(source IN LISTS sources)
  # sm_80's PTX runs on every later card, and sm_90a's on Hopper alone.
  set(architecture sm_80)
  if(source MATCHES "/nvidia_hopper[^/]*$")
    set(architecture sm_90a)
  endif()
  string(CONFIGURE "${flags_template}" flags @ONLY)
  jm_add_kernel_library(${source} "SHELL:${flags}")
endforeach()
