cmake_minimum_required(VERSION 3.22)
project(troupe VERSION 0.1.0 LANGUAGES C)

option(TROUPE_TESTS "Build the tests, which need Criterion" OFF)
option(TROUPE_SANITIZE "Build with ASan and UBSan" OFF)
option(TROUPE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# CMake's own release flags would turn assertions off.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE TROUPE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    $<$<BOOL:${TROUPE_WERROR}>:-Werror> -ffunction-sections -fdata-sections)
# The codecs read every list through one type.
add_compile_options(-fno-strict-aliasing)
# Each process loads only the libraries that it calls.
add_link_options(LINKER:--as-needed)
# The codecs' tables are pointers, whose relocations would otherwise be a fifth of each program.
add_link_options(LINKER:-z,pack-relative-relocs)
if(TROUPE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
  # The tests start thousands of processes. Linked so, each has far fewer pages to relocate, and to
  # search for leaks.
  add_link_options(-no-pie "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(CheckIncludeFile)
check_include_file(sys/pidfd.h HAS_PIDFD)
if(NOT HAS_PIDFD)
  unset(HAS_PIDFD CACHE)
  execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc OUTPUT_STRIP_TRAILING_WHITESPACE)
  message(FATAL_ERROR "troupe needs glibc 2.36 or later; the C library here is \"${libc}\"")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(LIBCURL_OLDEST 7.87) # for CURLOPT_QUICK_EXIT; it is checked again when it is loaded
pkg_check_modules(BASE REQUIRED IMPORTED_TARGET json-c>=0.14 libsodium libutf8proc)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libczmq>=4.2 libzmq>=4.3)
pkg_check_modules(LMDB REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(PCRE REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=${LIBCURL_OLDEST})
# Not by pkg-config: the module was renamed, and on Debian 13 its file has relative paths.
find_library(MSGPACK_LIBRARY NAMES msgpack-c msgpackc REQUIRED)
find_path(MSGPACK_INCLUDE_DIR msgpack.h REQUIRED)

# A library of this folder's C files, less main.c, that may call only the libraries named after it.
# It takes in each subfolder that has no CMakeLists.txt.
function(troupe_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  file(GLOB lists */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    file(GLOB theirs ${folder}/*.c)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# A library of the C files in the subfolder of this name, with the same rule on what it may call.
function(troupe_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c ${name}/*/*.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# A program from this folder's main.c, at this path under the build or install prefix.
function(troupe_program path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  add_executable(${name}_main main.c)
  set_target_properties(${name}_main PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_link_libraries(${name}_main PRIVATE ${ARGN})
  target_link_options(${name}_main PRIVATE LINKER:--gc-sections)
  install(TARGETS ${name}_main DESTINATION ${folder})
  set_property(GLOBAL APPEND PROPERTY TROUPE_PROGRAMS ${name}_main)
endfunction()

# Adds every folder in this one that has a CMakeLists.txt.
function(troupe_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Builds a file of text into a library, as the string `name`.
function(troupe_embed library name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${name}.c CONTENT "const char @name@[] = {@bytes@ 0};\n" @ONLY)
  target_sources(${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

# Installed folders are open to all, whatever the umask of whoever installs.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

add_subdirectory(proto)
add_subdirectory(store)
add_subdirectory(broker)
add_subdirectory(actors)
add_subdirectory(tools)
if(TROUPE_TESTS)
  add_subdirectory(tests)
else()
  add_subdirectory(tests/bench) # which needs no Criterion
endif()
