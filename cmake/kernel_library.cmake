# Every instance file becomes a shared library of its own, which the module loads when one of its
# kernels is wanted. Changing a kernel so relinks one small library, and a user's kernel is loaded
# the same way as ours.
set(JM_DEVICE_CODE ${CMAKE_BINARY_DIR}/device_code)
set(JM_RUN_PYTHON ${CMAKE_COMMAND} -E env
    --modify LD_LIBRARY_PATH=path_list_prepend:${JM_RUNTIME_DIR} ${Python_EXECUTABLE})
set(JM_CATALOGUE_SCRIPT ${PROJECT_SOURCE_DIR}/build_support/catalogue.py)

# The instance files that match a pattern, less those that JMBENCH_FAMILIES and JMBENCH_KERNELS leave
# out. A file's family is the first word of its name, and its "// Kernels:" lines name its kernels.
function(jm_instances result pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sycl_src/instances/${pattern})
  if(NOT "$ENV{JMBENCH_FAMILIES}" STREQUAL "")
    string(REGEX REPLACE "[, ]+" "|" families "$ENV{JMBENCH_FAMILIES}")
    list(FILTER sources INCLUDE REGEX "/(${families})(_[^/]*)?\\.cpp$")
  endif()
  if(NOT "$ENV{JMBENCH_KERNELS}" STREQUAL "")
    string(REGEX REPLACE "[, ]+" "|" names "$ENV{JMBENCH_KERNELS}")
    string(REPLACE "*" "[^ ]*" names "${names}")
    foreach(source IN LISTS sources)
      file(STRINGS ${source} offered REGEX "^// Kernels:")
      list(JOIN offered " " offered)
      if(NOT "${offered} " MATCHES " (${names}) ")
        list(REMOVE_ITEM sources ${source})
      endif()
    endforeach()
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Any further arguments are flags, for compiling and for linking.
function(jm_add_kernel_library source)
  cmake_path(GET source STEM name)
  set(saved ${CMAKE_BINARY_DIR}/saved_code/${name})
  set(description ${CMAKE_BINARY_DIR}/descriptions/${name}.json)

  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${JM_DEVICE_CODE})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/sycl_src)
  target_compile_options(${name} PRIVATE ${JM_KERNEL_FLAGS} ${ARGN})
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
            ${CMAKE_BINARY_DIR}/toolchain.json "${flags}" ${descriptions}
    DEPENDS ${descriptions}
    VERBATIM)
  install(FILES ${JM_DEVICE_CODE}/catalogue.json DESTINATION jmbench/device_code)
endfunction()
