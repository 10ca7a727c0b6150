troupe_library(http base ${CMAKE_DL_LIBS})
target_include_directories(http PRIVATE ${CURL_INCLUDE_DIRS})
