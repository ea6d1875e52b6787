# Kernels lie in the shared libraries of sycl_src/instances/libraries.toml. The module loads one when
# a kernel of it is wanted, and a user's kernel the same way.
set(JM_DEVICE_CODE ${CMAKE_BINARY_DIR}/device_code)
set(JM_RUN_PYTHON ${CMAKE_COMMAND} -E env
    --modify LD_LIBRARY_PATH=path_list_prepend:${JM_RUNTIME_DIR} ${Python_EXECUTABLE})
set(JM_CATALOGUE_SCRIPT ${PROJECT_SOURCE_DIR}/build_support/catalogue.py)

option(JMBENCH_DEFER "Leave the kernels that this CPU does not run for their first use" OFF)

# This writes their units, and lists them by their kind of code in JM_LIBRARIES_<code>.
set(JM_UNITS ${CMAKE_BINARY_DIR}/units)
execute_process(
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/build_support/libraries.py ${JM_UNITS}
          ${CMAKE_BINARY_DIR}/toolchain.json ${JMBENCH_DEFER}
  COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sycl_src/instances/libraries.toml)
include(${JM_UNITS}/libraries.cmake)
foreach(name IN LISTS JM_LIBRARIES_deferred)
  install(FILES ${JM_UNITS}/${name}.cpp DESTINATION jmbench/device_code/include/units)
endforeach()

# Any further arguments are flags, for compiling and for linking.
function(jm_add_kernel_library name)
  set(saved ${CMAKE_BINARY_DIR}/saved_code/${name})
  set(description ${CMAKE_BINARY_DIR}/descriptions/${name}.json)

  add_library(${name} MODULE ${JM_UNITS}/${name}.cpp)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${JM_DEVICE_CODE})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/sycl_src)
  # The host's code only plans and submits, and optimising it fully adds a quarter to the build.
  # The emulator's messages name a file by its path from sycl_src.
  target_compile_options(${name} PRIVATE ${JM_KERNEL_FLAGS} ${ARGN} "SHELL:-Xarch_host -O1"
                         -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/sycl_src/=)
  target_link_options(${name} PRIVATE ${JM_KERNEL_FLAGS} ${ARGN} ${JM_SAVE_CODE}${saved} -s)
  add_custom_command(TARGET ${name} PRE_LINK
                     COMMAND ${CMAKE_COMMAND} -E rm -rf ${saved}
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${saved})
  add_custom_command(
    OUTPUT ${description}
    COMMAND ${JM_RUN_PYTHON} ${JM_CATALOGUE_SCRIPT} describe $<TARGET_FILE:_native>
            $<TARGET_FILE:${name}> ${saved} ${description}
    DEPENDS ${name} _native ${JM_CATALOGUE_SCRIPT}
    COMMENT "Describing ${name}")

  install(TARGETS ${name} DESTINATION jmbench/device_code)
  install(DIRECTORY ${JM_DEVICE_CODE}/${name} DESTINATION jmbench/device_code)
  set_property(GLOBAL APPEND PROPERTY JM_DESCRIPTIONS ${description})
endfunction()

function(jm_write_catalogue)
  get_property(descriptions GLOBAL PROPERTY JM_DESCRIPTIONS)
  if(NOT descriptions)
    message(FATAL_ERROR "JMBENCH_FAMILIES and JMBENCH_KERNELS leave no kernel to build")
  endif()
  list(JOIN JM_KERNEL_FLAGS " " flags)
  # It runs at every build, because the commit can change while no source does.
  add_custom_target(catalogue ALL
    COMMAND ${Python_EXECUTABLE} ${JM_CATALOGUE_SCRIPT} join ${JM_DEVICE_CODE}/catalogue.json
            ${CMAKE_BINARY_DIR}/toolchain.json "${flags}" ${JM_UNITS}/deferred.json ${descriptions}
    DEPENDS ${descriptions}
    VERBATIM)
  install(FILES ${JM_DEVICE_CODE}/catalogue.json DESTINATION jmbench/device_code)
endfunction()
