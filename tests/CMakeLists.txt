# Tests are found by their file names:
#
#   unit/NAME_test.c, sim/NAME_test.c   cmocka programs
#   fuzz/NAME_fuzz.c                    libFuzzer targets, seeded by fuzz/seeds/NAME.py
#   system/test_NAME.py                 pytest files
#   system/tools/NAME.c                 programs that those drive, built as build/bin/NAME
#   lint/test_NAME.py                   linters, and the rules of the source tree
#
# Any other C file in unit/ or sim/ is support that every C test may use.

set(python /usr/bin/python3 -B)
set(environment URMQTT_BUILD=${PROJECT_BINARY_DIR} URMQTT_CACHE=${URMQTT_CACHE})

get_property(libraries GLOBAL PROPERTY URMQTT_CHECKED_LIBRARIES)
file(GLOB support CONFIGURE_DEPENDS unit/*.c sim/*.c)
list(FILTER support EXCLUDE REGEX "_test\\.c$")
urmqtt_library(test-support FLAVOURS checked SOURCES ${support} LINKS ${libraries} cmocka)

# C tests find the certificates of pki_fixtures.py in the folder TEST_PKI.
set(test_pki ${PROJECT_BINARY_DIR}/test-pki)
add_custom_command(OUTPUT ${test_pki}/ca.der DEPENDS pki.py pki_fixtures.py
    COMMAND ${python} -m tests.pki_fixtures ${test_pki} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_custom_target(test-pki DEPENDS ${test_pki}/ca.der)
add_dependencies(test-support.checked test-pki)
set_source_files_properties(unit/fixture.c PROPERTIES COMPILE_DEFINITIONS TEST_PKI="${test_pki}")

# lint/test_layers.py reads these archives' symbols.
list(TRANSFORM libraries REPLACE "checked$" host OUTPUT_VARIABLE host_libraries)
add_dependencies(test-programs ${host_libraries})

function(add_test_program name source)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE test-support.checked)
    urmqtt_own_source(${name} checked)
    add_dependencies(test-programs ${name})
endfunction()

function(add_labelled_test label name)
    add_test(NAME ${label}/${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${label}/${name} PROPERTIES
        LABELS ${label} TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    */*_test.c fuzz/*_fuzz.c */test_*.py system/tools/*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM program)
    if(source MATCHES "^(.+)/(.+)_test\\.c$")
        add_test_program(${program} ${source})
        add_labelled_test(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} ${program})
    elseif(source MATCHES "^fuzz/(.+)_fuzz\\.c$")
        add_test_program(${program} ${source})
        target_link_options(${program} PRIVATE -fsanitize=fuzzer)
        add_labelled_test(fuzz ${CMAKE_MATCH_1} ${python} -m tests.fuzz.run ${CMAKE_MATCH_1})
    elseif(source MATCHES "^(.+)/test_(.+)\\.py$")
        add_labelled_test(${CMAKE_MATCH_1} ${CMAKE_MATCH_2}
            ${python} -m pytest -q -rs -p no:cacheprovider tests/${source})
    else()
        add_test_program(${program} ${source})
    endif()
endforeach()

urmqtt_library(hostile-program FLAVOURS ${KERNEL_FLAVOURS} SOURCES kernel/program/*.c)
foreach(flavour IN LISTS KERNEL_FLAVOURS)
    urmqtt_kernel(test-kernel ${flavour}
        "kernel/disks.c;kernel/edition.c;kernel/faults.c;kernel/trial.c;kernel/${flavour}.c" "")
    target_sources(test-kernel-${flavour} PRIVATE
        kernel/console_turns.c kernel/dawdler.c unit/agreement.c)
    target_link_options(test-kernel-${flavour} PRIVATE
        LINKER:--wrap=client_receive,--wrap=console_write_line)
    urmqtt_embed(hostile-program ${flavour} hostile_program)
    target_link_libraries(test-kernel-${flavour} PRIVATE hostile-program-image.${flavour})
    add_dependencies(test-programs test-kernel-${flavour})
endforeach()
get_target_property(in_hosted urmqtt-hosted.checked SOURCES)
add_test_program(urmqtt-hosted.dawdler "kernel/dawdler.c;${in_hosted}")
target_link_options(urmqtt-hosted.dawdler PRIVATE LINKER:--wrap=client_receive)
# Pinned to the public key whose seed is all zeros.
urmqtt_kernel(pinned-kernel x86_64 ../kernel/main/release.c
    3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29)
add_dependencies(test-programs pinned-kernel-x86_64)
target_sources(process_sandbox_test PRIVATE
    ../kernel/sandbox/process_child.c ../kernel/sandbox/process_sandbox.c)
target_compile_definitions(p256_test PRIVATE RING_FOLDER="${rust-ring_DIR}")
target_link_libraries(stack_test PRIVATE -lssl -lcrypto)
target_compile_definitions(startup_test PRIVATE TEMPLATE="${PROJECT_BINARY_DIR}/template.iso")
# Any file will do for its kernels, and a small one is quick to hash.
set(small_template ${CMAKE_CURRENT_BINARY_DIR}/small-template.iso)
set(no_kernel ${PROJECT_SOURCE_DIR}/LICENSE-MIT)
add_custom_command(OUTPUT ${small_template} DEPENDS ${PROJECT_BINARY_DIR}/template.iso template
    COMMAND urmqtt-master.host --kernel ${no_kernel} --aarch64-kernel ${no_kernel}
        --out ${small_template})
target_sources(push_power_test PRIVATE ${small_template})
target_compile_definitions(push_power_test PRIVATE SMALL_TEMPLATE="${small_template}")
target_link_libraries(promises_test PRIVATE -lssl -lcrypto)
target_link_libraries(steady_test PRIVATE -lssl -lcrypto)
target_link_options(steady_test PRIVATE LINKER:--wrap=heap_allocate)
target_link_libraries(overload_test PRIVATE -lssl -lcrypto -lm)
target_link_options(overload_test PRIVATE
    LINKER:--wrap=tls_receive,--wrap=tls_seal,--wrap=tls_close,--wrap=password_check_step)

# The simulator of large fleets. Not under the sanitizers, whose gaps would count as memory.
file(GLOB scale CONFIGURE_DEPENDS bench/simulator/*.c)
add_executable(scale_bench EXCLUDE_FROM_ALL ${scale} sim/frames.c)
urmqtt_own_source(scale_bench host)
target_link_libraries(scale_bench PRIVATE core.host -lcrypto)
target_link_options(scale_bench PRIVATE LINKER:--wrap=tls_receive)
add_dependencies(test-programs scale_bench)

# The benchmarks' load generator: optimised, and with nothing of the broker in it.
file(GLOB load CONFIGURE_DEPENDS bench/load/*.c)
add_executable(mqtt-load EXCLUDE_FROM_ALL ${load})
urmqtt_own_source(mqtt-load host)
target_link_libraries(mqtt-load PRIVATE flavour.host -lssl -lcrypto -lm)
add_dependencies(test-programs mqtt-load)

# ThreadSanitizer cannot share a program with AddressSanitizer.
add_executable(races_test EXCLUDE_FROM_ALL unit/threads_test.c unit/test_main.c
    ../kernel/base/heap.c ../kernel/base/pool.c ../kernel/base/ring.c)
urmqtt_own_source(races_test host)
target_compile_options(races_test PRIVATE -O1 -fsanitize=thread)
target_link_libraries(races_test PRIVATE -fsanitize=thread cmocka)
add_dependencies(test-programs races_test)
add_labelled_test(unit races races_test)

# urmqtt-hosted under ThreadSanitizer. What never sees another core's memory comes uninstrumented.
file(GLOB threaded CONFIGURE_DEPENDS ../kernel/access/*.c ../kernel/arch/hosted/*.c
    ../kernel/base/*.c ../kernel/broker/*.c ../kernel/mqtt/*.c ../kernel/net/*.c ../kernel/ops/*.c
    ../kernel/main/hosted*.c ../kernel/sandbox/process_*.c)
get_target_property(in_core core.host SOURCES)
add_executable(urmqtt-hosted.races EXCLUDE_FROM_ALL ${threaded} ${in_core})
urmqtt_own_source(urmqtt-hosted.races host)
urmqtt_cache_objects(urmqtt-hosted.races checked)
target_compile_options(urmqtt-hosted.races PRIVATE -fsanitize=thread)
target_link_libraries(urmqtt-hosted.races PRIVATE
    -fsanitize=thread core.host arch.host database-program.host)
add_dependencies(test-programs urmqtt-hosted.races)

# bench/journal.py builds it.
add_executable(journal_bench EXCLUDE_FROM_ALL bench/journal.c)
urmqtt_own_source(journal_bench host)
target_link_libraries(journal_bench PRIVATE store.host hosted.host)

# docs/crypto.md says how to run these.
foreach(name crypto timing)
    add_executable(${name}_bench EXCLUDE_FROM_ALL bench/${name}.c)
    urmqtt_own_source(${name}_bench host)
    target_link_libraries(${name}_bench PRIVATE crypto.host -lcrypto -lm)
endforeach()

# For bench/one_flow.py.
add_executable(path-relay EXCLUDE_FROM_ALL bench/relay.c)
urmqtt_own_source(path-relay host)
target_link_libraries(path-relay PRIVATE flavour.host)

# The longest tests start first, so that none is left to run alone at the end.
set_tests_properties(lint/tidy system/repro system/demo browser/page emulator/emulator
    system/refusals system/mirror_crashes system/upgrade system/diagnostics system/watchdog
    PROPERTIES COST 1000)
