# Chooses the compiler. This must happen before project().
if(NOT Python_EXECUTABLE)
  find_program(Python_EXECUTABLE NAMES python3 python REQUIRED)
endif()

execute_process(
  COMMAND ${Python_EXECUTABLE} -m jmbench.toolchain.compiler
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  OUTPUT_VARIABLE JM_TOOLCHAIN
  COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT toolchain.json CONTENT "${JM_TOOLCHAIN}" @ONLY)

string(JSON CMAKE_CXX_COMPILER GET "${JM_TOOLCHAIN}" compiler)
string(JSON JM_SYCL_LIBRARY GET "${JM_TOOLCHAIN}" sycl_library)
string(JSON CMAKE_CXX_FLAGS GET "${JM_TOOLCHAIN}" flags)
string(JSON JM_SAVE_CODE GET "${JM_TOOLCHAIN}" save_code_option)
cmake_path(GET JM_SYCL_LIBRARY PARENT_PATH JM_RUNTIME_DIR)
