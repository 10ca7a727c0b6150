troupe_library(http base ${CMAKE_DL_LIBS})
target_include_directories(http PUBLIC ${CURL_INCLUDE_DIRS})
target_compile_definitions(http PRIVATE LIBCURL_OLDEST="${LIBCURL_OLDEST}")
