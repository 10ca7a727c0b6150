# A library for each layer, which may call only those that it names. `proto` is all but HTTP.
troupe_layer(base PkgConfig::BASE PkgConfig::ZMQ ${MSGPACK_LIBRARY} m)
target_include_directories(base SYSTEM PUBLIC ${MSGPACK_INCLUDE_DIR})
troupe_layer(os base)
troupe_layer(codec base)
troupe_layer(wire codec)
add_library(destination STATIC net/address.c net/destination.c net/host_pattern.c)
target_link_libraries(destination PUBLIC base ${CMAKE_DL_LIBS})
troupe_layer(session wire destination PkgConfig::PCRE)
troupe_layer(bus session os)
add_subdirectory(policy)

# Two, since the simulation and the fuzz targets stand in for HTTP and use the real parsers.
add_library(framing STATIC net/sse.c net/jsonrpc.c net/rope.c)
target_link_libraries(framing PUBLIC base)
add_library(http STATIC net/http.c)
target_link_libraries(http PUBLIC os framing curl_loader)
add_library(curl_loader STATIC net/libcurl.c)
target_link_libraries(curl_loader PUBLIC base ${CMAKE_DL_LIBS})
target_include_directories(curl_loader PUBLIC ${CURL_INCLUDE_DIRS})
target_compile_definitions(curl_loader PRIVATE LIBCURL_OLDEST="${LIBCURL_OLDEST}")

add_library(proto INTERFACE)
target_link_libraries(proto INTERFACE bus framing)
