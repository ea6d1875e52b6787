# AMD's assembly, which is only inspected: there is no backend to launch it. The library is there
# so that its kernels can describe themselves, and the assembly takes the place of its SPIR-V.
if(NOT JM_LIBRARIES_gfx90a)
  return()
endif()

# Without a link nothing resolves SYCL's built-ins, and a link needs ROCm.
set(builtins remangled-l64-signed_char.libspirv-amdgcn-amd-amdhsa.bc)
file(GLOB builtins ${JM_RUNTIME_DIR}/clc/${builtins} ${JM_RUNTIME_DIR}/../share/clc/${builtins}
     ${JM_RUNTIME_DIR}/clang/*/lib/libclc/${builtins})
if(NOT builtins)
  message(STATUS "Leaving cdna out: this compiler was built without AMD's GPUs")
  return()
endif()
list(GET builtins 0 builtins)

separate_arguments(compiler_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
foreach(name IN LISTS JM_LIBRARIES_gfx90a)
  jm_add_kernel_library(${name})
  set(saved ${CMAKE_BINARY_DIR}/saved_code/${name})
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${saved}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${saved}
    COMMAND ${CMAKE_CXX_COMPILER} ${compiler_flags} ${JM_KERNEL_FLAGS}
            -I${PROJECT_SOURCE_DIR}/sycl_src -fsycl-targets=amdgcn-amd-amdhsa
            -Xsycl-target-backend --offload-arch=gfx90a -nogpulib
            -Xclang -mlink-builtin-bitcode -Xclang ${builtins} -mllvm -enable-global-offset=false
            -fsycl-device-only -fsycl-device-obj=asm -S -Wno-unused-command-line-argument
            ${JM_UNITS}/${name}.cpp -o ${saved}/kernels.amdgcn
    VERBATIM)
endforeach()
