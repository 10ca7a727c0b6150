troupe_library(doctor client)
target_include_directories(doctor PRIVATE ${CURL_INCLUDE_DIRS})
