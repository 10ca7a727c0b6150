troupe_tests(web_test)

# Each NAME.test.mjs is the test browser/NAME.
file(GLOB scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.test.mjs)
list(TRANSFORM scripts REPLACE "(.*)\\.test\\.mjs" "SCRIPT(\\1)")
list(JOIN scripts " " scripts)
target_compile_definitions(web_test PRIVATE "SCRIPTS=${scripts}")

get_property(programs GLOBAL PROPERTY TROUPE_PROGRAMS)
add_dependencies(web_test ${programs})
