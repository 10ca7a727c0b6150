add_executable(warden main.c ../support/family.c)
target_link_libraries(warden PRIVATE os)
