cmake_minimum_required(VERSION 3.24)

include(cmake/toolchain.cmake)
project(jmbench LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# The linker would list the SYCL driver's temporary files, and so relink at every build.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
# Which libsycl is loaded is decided at run time, in jmbench/backends/runtime.py.
set(CMAKE_SKIP_RPATH ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# icpx defaults to fast maths, which may drop NaN. Below -O3, accumulators land in private memory.
set(JM_KERNEL_FLAGS -fsycl -std=c++20 -O3 -ffp-model=precise -ffp-contract=fast
                    -Wno-overriding-option -Wno-psabi -fsycl-device-code-split=per_kernel)

pybind11_add_module(_native NO_EXTRAS sycl_src/binding/module.cpp)
target_include_directories(_native PRIVATE sycl_src)
target_compile_options(_native PRIVATE -fsycl -O1)
target_link_options(_native PRIVATE -fsycl)
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS _native DESTINATION jmbench)

# For the kernels that are compiled on demand.
install(DIRECTORY sycl_src/ DESTINATION jmbench/device_code/include PATTERN binding EXCLUDE)

include(cmake/kernel_library.cmake)

# Each file here says how one kind of device code is built.
file(GLOB targets CONFIGURE_DEPENDS cmake/targets/*.cmake)
foreach(target IN LISTS targets)
  include(${target})
endforeach()

jm_write_catalogue()
