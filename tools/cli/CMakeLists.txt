if(EXISTS ${PROJECT_SOURCE_DIR}/tools/client/client.c)
  troupe_library(cli client tap)
  troupe_program(bin/troupe cli)
endif()
